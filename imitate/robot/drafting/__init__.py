"""A first profile for a robot, from what it publishes."""
