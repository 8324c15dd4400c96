"""The array API, through which NumPy runs the physics and JAX differentiates it."""

from typing import Any

import numpy as np

type Array = Any
"""A NumPy or JAX array."""


def namespace(*arrays: Array) -> Any:
    """JAX's namespace if any argument is a JAX array, else NumPy."""
    spaces = (a.__array_namespace__() for a in arrays if hasattr(a, "__array_namespace__"))
    return next((space for space in spaces if space is not np), np)


def softplus(x: Array, width: float) -> Array:
    """max(x, 0) with its corner rounded over about `width`; the exact hinge at width 0."""
    xp = namespace(x)
    hinge = xp.maximum(x, 0.0)
    return hinge + width * xp.log1p(xp.exp(-xp.abs(x) / width)) if width else hinge
