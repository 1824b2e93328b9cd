"""Environments: batched MuJoCo tasks and the Gymnasium adapter."""
