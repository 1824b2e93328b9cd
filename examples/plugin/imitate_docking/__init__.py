"""Adds the task `docking` and the head `huber` to Imitate. See docs/extending.md there."""
