"""Pure functions of arrays, written once for NumPy and JAX."""
