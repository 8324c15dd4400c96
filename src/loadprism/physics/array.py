"""The array API, through which NumPy runs the physics and JAX differentiates it."""

from typing import Any

import numpy as np

type Array = Any
"""A NumPy or JAX array."""

_NEGLIGIBLE = 40.0  # exp(-40) is below the rounding of 1


def namespace(*arrays: Array) -> Any:
    """JAX's namespace if any argument is a JAX array, else NumPy."""
    spaces = (a.__array_namespace__() for a in arrays if hasattr(a, "__array_namespace__"))
    return next((space for space in spaces if space is not np), np)


def softplus(x: Array, width: float) -> Array:
    """max(x, 0) with its corner rounded over about `width`; the exact hinge at width 0."""
    xp = namespace(x)
    hinge = xp.maximum(x, 0.0)
    if not width:
        return hinge
    # Several times quicker than `log1p`, and than an exponential that underflows.
    return hinge + width * xp.log(1 + xp.exp(xp.maximum(xp.abs(x) / -width, -_NEGLIGIBLE)))
