"""Policies: normaliser → trunk → head → action chunk, and the file that holds them."""
