"""On-policy learning: PPO, with the demonstration term of DAPG."""
