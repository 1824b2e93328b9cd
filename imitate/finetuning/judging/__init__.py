"""Which policy to hand back, decided on seeds that nothing learns from."""
