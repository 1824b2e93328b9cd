"""The public functions, one for each command.

They import torch, MuJoCo and h5py only when called, so that `--help` answers at once.
"""
