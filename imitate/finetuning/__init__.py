"""Improving a cloned policy by reinforcement: a learned correction to each of its actions."""
