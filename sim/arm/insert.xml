<!-- A 20 mm square peg with a key, 8 mm wide and proud, on its +x side. The hole has the same
     outline, 1 mm larger on every side, so the peg enters one way round only. -->
<mujoco>
  <default>
    <geom type="box" friction="0.7"/>
    <default class="peg">
      <geom rgba="0.95 0.6 0.1 1" priority="1"/>
    </default>
    <default class="socket">
      <geom rgba="0.15 0.4 0.8 1"/>
    </default>
  </default>

  <worldbody>
    <!-- In the gripper's frame. Its origin is its tip. -->
    <body name="peg" pos="0 0 0.06" quat="0 1 0 0" childclass="peg">
      <geom size="0.01 0.01 0.04" pos="0 0 0.04"/>
      <geom size="0.012 0.004 0.02" pos="0.006 0 0.02"/>
    </body>

    <!-- Its origin is the bottom of the hole, which is 30 mm deep. The walls overlap, since a
         peg that is rammed in would slip through the seams of thin ones. -->
    <body name="socket" pos="0.5 0 0.001" childclass="socket">
      <geom size="0.0145 0.04 0.015" pos="-0.0255 0 0.015"/>
      <geom size="0.04 0.0145 0.015" pos="0 0.0255 0.015"/>
      <geom size="0.04 0.0145 0.015" pos="0 -0.0255 0.015"/>
      <geom size="0.0145 0.0175 0.015" pos="0.0255 0.0225 0.015"/>
      <geom size="0.0145 0.0175 0.015" pos="0.0255 -0.0225 0.015"/>
      <geom size="0.0108 0.0403 0.0153" pos="0.0298 0 0.015" rgba="0.45 0.68 0.95 1"/>
      <geom size="0.03 0.03 0.001" pos="0 0 -0.001" rgba="0.05 0.05 0.08 1" contype="0" conaffinity="0"/>
    </body>
  </worldbody>
</mujoco>
