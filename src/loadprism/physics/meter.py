"""What a meter shows of the flows behind it."""

from loadprism.physics.array import Array, namespace


def net(base: Array, heating: Array, cooling: Array, pv: Array, wind: Array) -> Array:
    """Net power, import positive."""
    return base + heating + cooling - pv - wind


def magnitude(active: Array, reactive: Array) -> Array:
    """The reading of an unsigned (MVA) meter, which reactive power keeps off zero."""
    return namespace(active, reactive).hypot(active, reactive)
