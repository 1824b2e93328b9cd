"""A client of the rosbridge v2 protocol, which reaches ROS 1 and ROS 2 with no ROS installed."""
