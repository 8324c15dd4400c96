"""Small regressions whose coefficients change smoothly with the lead."""

import numpy as np

from loadprism.convex.nonnegative import nonnegative
from loadprism.network.arrays import Floats

_LEAD_WIDTH = 0.25
"""Days share their evidence with those whose leads differ by about this fraction."""
_NEGLIGIBLE = 1e-3


def regress_by_lead(
    features: np.ndarray,
    target: np.ndarray,
    weights: np.ndarray,
    lead_days: Floats,
    prior: Floats,
    prior_weight: float,
    *,
    non_negative: bool,
) -> Floats:
    """Coefficients (leads, features), from features (leads, features, cases) without NaN.

    `prior_weight` is the weight of the prior (leads, features) against that of all the cases.
    """
    weighted = features * weights[:, None]
    nearness = np.exp(-0.5 * (np.subtract.outer(*[np.log(lead_days)] * 2) / _LEAD_WIDTH) ** 2)
    grams = np.tensordot(nearness, weighted @ features.transpose(0, 2, 1), 1)
    moments = nearness @ (weighted @ target[..., None])[..., 0]
    size = np.sqrt(grams.diagonal(axis1=1, axis2=2))
    # A feature that has faded must not be revived by a huge coefficient.
    size = np.maximum(size, size.max(axis=0) / 3).clip(_NEGLIGIBLE * size.max() or 1.0)
    matrix = grams / size[:, :, None] / size[:, None, :] + prior_weight * np.eye(prior.shape[1])
    right = (moments / size + prior_weight * prior * size)[..., None]
    solved = nonnegative(matrix, right) if non_negative else np.linalg.solve(matrix, right)
    return np.asarray(solved[..., 0] / size)
