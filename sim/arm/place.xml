<mujoco>
  <include file="lift.xml"/>
  <worldbody>
    <!-- Its origin is the middle of its floor, which is 14 cm square. -->
    <body name="tray" pos="0.5 0.18 0.006">
      <geom type="box" size="0.07 0.07 0.003" pos="0 0 -0.003" rgba="0.45 0.68 0.95 1"/>
      <geom type="box" size="0.004 0.078 0.012" pos="0.074 0 0.006" rgba="0.15 0.4 0.8 1"/>
      <geom type="box" size="0.004 0.078 0.012" pos="-0.074 0 0.006" rgba="0.15 0.4 0.8 1"/>
      <geom type="box" size="0.07 0.004 0.012" pos="0 0.074 0.006" rgba="0.15 0.4 0.8 1"/>
      <geom type="box" size="0.07 0.004 0.012" pos="0 -0.074 0.006" rgba="0.15 0.4 0.8 1"/>
    </body>
  </worldbody>
</mujoco>
