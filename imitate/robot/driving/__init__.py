"""From actions to commands that keep a profile's limits, and holding the arms when in doubt."""
