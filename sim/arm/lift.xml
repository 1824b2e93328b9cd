<mujoco>
  <worldbody>
    <body name="cube" pos="0.5 0 0.02">
      <freejoint/>
      <geom type="box" size="0.02 0.02 0.02" rgba="0.9 0.2 0.15 1"/>
    </body>
  </worldbody>
</mujoco>
