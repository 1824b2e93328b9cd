<mujoco>
  <worldbody>
    <body name="target" pos="0.5 0 0.2">
      <geom type="box" size="0.012 0.012 0.012" rgba="0.1 0.75 0.3 1" contype="0" conaffinity="0"/>
    </body>
  </worldbody>
</mujoco>
