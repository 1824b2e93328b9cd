<!-- What every arm task shares. The table top is z = 0, and the arm stands at the origin. -->
<mujoco model="table">
  <option timestep="0.01" integrator="discrete"/>
  <statistic center="0.4 0 0.2" extent="1"/>

  <visual>
    <headlight ambient="0.42 0.42 0.42" diffuse="0.25 0.25 0.25" specular="0 0 0"/>
    <!-- The fewest stacks that give a cylinder its ends. -->
    <quality numslices="18" numstacks="2" numquads="1"/>
    <map znear="0.01" zfar="40"/>
  </visual>

  <worldbody>
    <light name="sun" directional="true" dir="-0.35 0.25 -1" diffuse="0.42 0.42 0.4" specular="0 0 0"/>
    <camera name="front" pos="1.2 0 0.72" xyaxes="0 1 0 -0.64 0 0.768" fovy="45"/>
    <geom name="table" type="plane" size="1 1 1" group="3"/>
    <geom name="table_top" type="box" size="0.62 0.6 0.02" pos="0.38 0 -0.02" rgba="0.8 0.72 0.6 1"
          contype="0" conaffinity="0"/>
    <geom name="floor" type="plane" size="30 30 60" pos="0 0 -0.7" rgba="0.4 0.45 0.52 1"
          contype="0" conaffinity="0"/>
  </worldbody>
</mujoco>
