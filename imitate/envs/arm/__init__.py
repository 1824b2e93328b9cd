"""Arms with a gripper: their control, their tasks and their experts."""
