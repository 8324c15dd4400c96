"""Sites' departures from their usual readings, as one Gaussian vector.

With precision matrix Q, site i is expected at x_i − (Qx)_i / Q_ii given all the others. Sites that
are missing together (m) are expected at −Q_mm⁻¹ Q_mo x_o given those observed (o), which is what
leaving them out of the regression would give.
"""

from typing import NamedTuple

import numpy as np

from loadprism.network.arrays import Floats, Ints, Mask

_RIDGE = 0.01
"""Of each variance. Set on weeks that were deleted from `ausgrid`."""
_PRIOR_PERIODS = 300
"""Two sites that overlap for less than this have half of their covariance believed."""
_OUTLIER_SDS = 4.0
_ROUNDS = 2


class Completed(NamedTuple):
    """Periods by sites."""

    values: np.ndarray
    """With every unknown replaced by its expectation."""
    variance: np.ndarray
    """Of each such expectation; zero where the value was known."""
    precision: Floats


def completed(anomalies: np.ndarray) -> Completed:
    """Fill the gaps from a first covariance, and again from that of the filled series."""
    known = ~np.isnan(anomalies)
    values = np.where(known, anomalies, 0)
    overlap = known.T.astype(np.float32) @ known.astype(np.float32)
    believed = overlap / (overlap + _PRIOR_PERIODS)
    np.fill_diagonal(believed, 1)
    patterns = _patterns(known)
    variance = np.zeros_like(values)
    for _ in range(_ROUNDS if patterns else 1):
        precision = precision_of(values, variance.mean(axis=0), believed)
        for rows, absent in patterns:
            within = np.linalg.inv(precision[np.ix_(absent, absent)])
            weights = (-precision[:, absent] @ within).astype(values.dtype)
            weights[absent] = 0
            values[rows[:, None], absent] = values[rows] @ weights
            variance[rows[:, None], absent] = within.diagonal()
    return Completed(values, variance, precision)


def precision_of(
    values: np.ndarray, extra: Floats | float = 0.0, believed: Floats | float = 1.0
) -> Floats:
    """The inverse of the columns' covariance about zero, with `extra` on its diagonal."""
    covariance = (values.T @ values).astype(np.float64) / max(len(values), 1) * believed
    own = covariance.diagonal() + extra
    levels, vectors = np.linalg.eigh(
        (covariance + np.diag(extra + 0 * own)) / np.outer(*[np.sqrt(own + 1e-12)] * 2)
    )
    scaled = vectors / np.sqrt(own + 1e-12)[:, None]
    return np.asarray(scaled / (levels.clip(0) + _RIDGE) @ scaled.T)


def _patterns(known: Mask) -> list[tuple[Ints, Ints]]:
    """The periods in which the same sites are missing, and those sites."""
    rows = np.flatnonzero(~known.all(axis=1))
    keys = np.packbits(known[rows], axis=1)
    order = np.lexsort(keys.T)
    changes = np.flatnonzero((np.diff(keys[order], axis=0) != 0).any(axis=1)) + 1
    return [
        (same, np.flatnonzero(~known[same[0]]))
        for same in np.split(rows[order], changes)
        if len(same)
    ]
