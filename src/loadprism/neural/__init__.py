"""Shared encoders that feed differentiable physics. The only package that imports JAX."""
