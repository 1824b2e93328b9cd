"""A camera's lens and pose, from pictures of a printed board."""
