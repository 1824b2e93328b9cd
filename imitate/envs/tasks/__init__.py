"""The rules and scripted experts of the built-in MuJoCo tasks."""
