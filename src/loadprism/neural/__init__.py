"""The encoder model: learned corrections to the structural forecast.

`examples` and the modules under it leave JAX unimported, so the workers that run them start fast.
"""
