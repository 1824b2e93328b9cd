"""Many demonstrations from a few, by moving their parts to where the objects now are.

After MimicGen (Mandlekar et al., 2023), but in a closed loop, and with recoveries from mistakes.
"""
