"""Compiled loops. Their constants are float32, or numba would widen them to float64 and halve their speed."""
