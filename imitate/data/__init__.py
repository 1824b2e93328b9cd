"""Datasets: reading, checking and appending."""
