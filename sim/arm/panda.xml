<!-- Seven joints with the Franka Emika Panda's published kinematics, ranges and torque limits.
     The shapes and masses are our own. Servos and the force sensor are added when it is loaded. -->
<mujoco model="panda">
  <compiler angle="radian"/>

  <default>
    <default class="panda">
      <joint range="-2.8973 2.8973" actuatorfrcrange="-87 87" armature="0.1"/>
      <!-- Cylinders draw several times faster than capsules. -->
      <geom type="cylinder" rgba="0.95 0.95 0.96 1" density="300" contype="0" conaffinity="0"/>
      <default class="cap">
        <geom rgba="0.17 0.18 0.21 1" density="0"/>
      </default>
      <!-- Meets the table and the objects, but not the rest of the arm. -->
      <default class="solid">
        <geom contype="1"/>
        <default class="finger">
          <joint type="slide" axis="0 1 0" range="0 0.04" actuatorfrcrange="-20 20"/>
          <!-- Rubber pads: hard ones lose contact for an instant when shaken, and let go. -->
          <geom type="box" size="0.013 0.006 0.025" pos="0 0.006 0.029" rgba="0.17 0.18 0.21 1"
                priority="1" solimp="0.94 0.94 0.001"/>
        </default>
      </default>
    </default>
  </default>

  <worldbody>
    <body name="link0" childclass="panda">
      <geom class="cap" type="box" size="0.11 0.085 0.01" pos="-0.025 0 0.01"/>
      <geom size="0.07" fromto="0 0 0.02 0 0 0.14"/>
      <geom class="cap" size="0.064" fromto="0 0 0.14 0 0 0.155" rgba="0.15 0.5 0.85 1"/>
      <body name="link1" pos="0 0 0.333">
        <joint name="joint1"/>
        <geom size="0.058" fromto="0 0 -0.178 0 0 0"/>
        <body name="link2" quat="1 -1 0 0">
          <joint name="joint2" range="-1.7628 1.7628"/>
          <geom size="0.066" fromto="0 0 -0.075 0 0 0.075"/>
          <geom class="cap" size="0.05" fromto="0 0 -0.083 0 0 0.083"/>
          <geom size="0.052" fromto="0 0 0 0 -0.2 0"/>
          <body name="link3" pos="0 -0.316 0" quat="1 1 0 0">
            <joint name="joint3"/>
            <geom class="cap" size="0.054" fromto="0 0 -0.125 0 0 -0.095"/>
            <geom size="0.046" fromto="0 0 -0.11 0.0825 0 0"/>
            <body name="link4" pos="0.0825 0 0" quat="1 1 0 0">
              <joint name="joint4" range="-3.0718 -0.0698"/>
              <geom class="solid" size="0.058" fromto="0 0 -0.065 0 0 0.065"/>
              <geom class="cap" size="0.043" fromto="0 0 -0.073 0 0 0.073"/>
              <geom size="0.044" fromto="0 0 0 -0.0825 0.11 0"/>
              <body name="link5" pos="-0.0825 0.384 0" quat="1 -1 0 0">
                <joint name="joint5" actuatorfrcrange="-12 12"/>
                <geom class="cap" size="0.051" fromto="0 0 -0.29 0 0 -0.255"/>
                <geom class="solid" size="0.04" fromto="0 0 -0.255 0 0 0"/>
                <body name="link6" quat="1 1 0 0">
                  <joint name="joint6" range="-0.0175 3.7525" actuatorfrcrange="-12 12"/>
                  <geom size="0.048" fromto="0 0 -0.052 0 0 0.052"/>
                  <geom class="cap" size="0.035" fromto="0 0 -0.059 0 0 0.059"/>
                  <geom class="solid" size="0.044" fromto="0.088 0.045 0 0.088 -0.07 0"/>
                  <geom type="box" size="0.04 0.03 0.032" pos="0.044 0 0"/>
                  <body name="link7" pos="0.088 0 0" quat="1 1 0 0">
                    <joint name="joint7" actuatorfrcrange="-12 12"/>
                    <geom size="0.037" fromto="0 0 0.07 0 0 0.107" rgba="0.15 0.5 0.85 1"/>
                    <body name="hand" pos="0 0 0.107" euler="0 0 -0.7853981634">
                      <geom class="solid" type="box" size="0.025 0.085 0.031" pos="0 0 0.031"/>
                      <geom class="cap" type="box" size="0.027 0.022 0.011" pos="0.05 0 0.022"/>
                      <site name="grip" pos="0 0 0.1034" group="4"/>
                      <camera name="wrist" pos="0.066 0 0.036" xyaxes="0 1 0 0.966 0 0.259" fovy="80"/>
                      <body name="left_finger" pos="0 0 0.0584" childclass="finger">
                        <joint name="left_finger"/>
                        <geom/>
                      </body>
                      <body name="right_finger" pos="0 0 0.0584" quat="0 0 0 1" childclass="finger">
                        <joint name="right_finger"/>
                        <geom/>
                      </body>
                    </body>
                  </body>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>
    </body>
  </worldbody>

  <equality>
    <joint joint1="left_finger" joint2="right_finger" solimp="0.99 0.99 0.001"/>
  </equality>
</mujoco>
