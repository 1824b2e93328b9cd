"""From a robot's messages to observations: one listener for each type of message."""
