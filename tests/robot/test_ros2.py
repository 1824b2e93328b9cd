def test_our_node_among_real_ros2_nodes(ros2):
    assert ros2("-m", "tests.robot.ros2_scenes").split() == [
        "every_type_both_ways",
        "late_publishers_of_any_quality",
        "events_come_once_even_if_latched_earlier",
        "goals",
        "a_hold_after_ctrl_c_is_delivered",
    ]
