"""Small regressions whose coefficients change smoothly with the lead."""

import numpy as np
from scipy.optimize import nnls

from loadprism.network.arrays import Floats

_LEAD_WIDTH = 0.25
"""Days share their evidence with those whose leads differ by about this fraction."""


def regress_by_lead(
    features: Floats,
    target: Floats,
    weights: Floats,
    lead_days: Floats,
    prior: Floats,
    doubt: float,
    *,
    non_negative: bool,
) -> Floats:
    """Coefficients (leads, features), from features (leads, features, cases) without NaN.

    `doubt` is the weight of the prior (leads, features) against that of all the cases.
    """
    weighted = features * weights[:, None]
    nearness = np.exp(-0.5 * (np.subtract.outer(*[np.log(lead_days)] * 2) / _LEAD_WIDTH) ** 2)
    grams = np.tensordot(nearness, weighted @ features.transpose(0, 2, 1), 1)
    moments = nearness @ (weighted @ target[..., None])[..., 0]
    size = np.sqrt(grams.diagonal(axis1=1, axis2=2))
    size = np.where(size > 0, size, 1.0)
    matrix = grams / size[:, :, None] / size[:, None, :] + doubt * np.eye(prior.shape[1])
    right = (moments / size + doubt * prior * size)[..., None]
    if not non_negative:
        return np.asarray(np.linalg.solve(matrix, right)[..., 0] / size)
    lower = np.linalg.cholesky(matrix)
    reduced = np.linalg.solve(lower, right)[..., 0]
    return np.asarray([nnls(root.T, z)[0] for root, z in zip(lower, reduced, strict=True)] / size)
