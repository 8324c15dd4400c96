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
        precision = precision_from(
            covariance_of(values) * believed + np.diag(variance.mean(axis=0))
        )
        for rows, absent in patterns:
            within = np.linalg.inv(precision[np.ix_(absent, absent)])
            weights = (-precision[:, absent] @ within).astype(values.dtype)
            weights[absent] = 0
            values[rows[:, None], absent] = values[rows] @ weights
            variance[rows[:, None], absent] = within.diagonal()
    return Completed(values, variance, precision)


def covariance_of(values: np.ndarray) -> Floats:
    """Of the columns, about zero."""
    return np.asarray(values.T @ values, np.float64) / max(len(values), 1)


def precision_from(covariance: Floats) -> Floats:
    """Its inverse, made safe where it is singular or has been shrunk out of shape."""
    sd = np.sqrt(covariance.diagonal() + 1e-12)
    levels, vectors = np.linalg.eigh(covariance / np.outer(sd, sd))
    scaled = vectors / sd[:, None]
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


def explained_share(anomalies: Completed, site: int) -> float:
    """Of a site's variance, by all the others."""
    variance = anomalies.values[:, site].var() + anomalies.variance[:, site].mean()
    return float(1 - 1 / max(anomalies.precision[site, site] * variance, 1))
