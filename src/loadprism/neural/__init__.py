"""The encoder model: one forward model of every meter in a network.

`examples` and the modules under it leave JAX unimported, so the workers that run them start fast.
"""
