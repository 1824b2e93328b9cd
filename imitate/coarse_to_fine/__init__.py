"""Coarse-to-fine imitation (Johns, 2021): find the object by sight, then replay what was shown."""
