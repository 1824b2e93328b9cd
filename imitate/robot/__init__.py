"""Real robots over ROS: transports, profiles, safety, and a simulated one to rehearse on."""
