<mujoco>
  <default>
    <geom type="box"/>
  </default>

  <worldbody>
    <!-- Its origin is where the handle is when the drawer is shut. -->
    <body name="cabinet" pos="0.55 0 0.035">
      <geom size="0.08 0.085 0.032" pos="0.125 0 -0.003" rgba="0.2 0.42 0.5 1"/>
      <body name="drawer">
        <joint name="slide" type="slide" axis="-1 0 0" range="0 0.12" damping="10" frictionloss="1"/>
        <geom size="0.004 0.08 0.026" pos="0.041 0 -0.001" rgba="0.93 0.93 0.9 1"/>
        <geom size="0.07 0.072 0.002" pos="0.115 0 -0.022" rgba="0.6 0.45 0.3 1" density="500"/>
        <geom size="0.07 0.003 0.021" pos="0.115 0.072 -0.003" rgba="0.72 0.56 0.38 1" density="500"/>
        <geom size="0.07 0.003 0.021" pos="0.115 -0.072 -0.003" rgba="0.72 0.56 0.38 1" density="500"/>
        <geom size="0.013 0.006 0.006" pos="0.025 0 0" rgba="0.17 0.18 0.21 1"/>
        <body name="handle">
          <geom size="0.012 0.02 0.012" rgba="0.95 0.6 0.1 1"/>
        </body>
      </body>
    </body>
  </worldbody>

  <contact>
    <exclude body1="cabinet" body2="drawer"/>
  </contact>
</mujoco>
