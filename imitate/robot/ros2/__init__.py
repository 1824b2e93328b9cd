"""A native ROS 2 node. Importing its modules needs a sourced ROS 2 workspace."""
