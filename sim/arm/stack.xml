<mujoco>
  <include file="lift.xml"/>
  <worldbody>
    <body name="base" pos="0.5 0.15 0.02">
      <freejoint/>
      <geom type="box" size="0.02 0.02 0.02" rgba="0.1 0.65 0.3 1"/>
    </body>
  </worldbody>
</mujoco>
