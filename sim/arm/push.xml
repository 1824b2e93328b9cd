<mujoco>
  <worldbody>
    <!-- Its own friction holds against the table and the fingers. Its contacts are soft, since
         hard ones make it hop as it slides. -->
    <body name="puck" pos="0.45 0 0.015">
      <freejoint/>
      <geom type="box" size="0.04 0.04 0.015" mass="1" friction="0.4" priority="2"
            solref="0.03 1" solimp="0.8 0.9 0.003" rgba="0.9 0.2 0.15 1"/>
    </body>
    <body name="goal" pos="0.65 0 0">
      <geom type="cylinder" size="0.07 0.0005" rgba="0.1 0.7 0.3 1" contype="0" conaffinity="0"/>
    </body>
  </worldbody>
</mujoco>
