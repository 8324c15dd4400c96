"""The chance that a reading passes a limit, from any method's quantiles."""

import numpy as np
from scipy.special import expit, logit

from loadprism.forecasting.protocol import LEVELS
from loadprism.network.arrays import Floats

_LOG_ODDS = logit(LEVELS)


def chance_of_passing(quantiles_mw: Floats, limit_mw: float) -> Floats:
    """For each period, the probability of a flow above the limit in either direction."""
    return _chance_above(quantiles_mw, limit_mw) + _chance_above(-quantiles_mw[:, ::-1], limit_mw)


def _chance_above(quantiles_mw: Floats, limit_mw: float) -> Floats:
    """Log odds are linear between quantiles and beyond the last, so tails are exponential."""
    upper = (quantiles_mw <= limit_mw).sum(axis=1).clip(1, len(LEVELS) - 1)
    low, high = (quantiles_mw[np.arange(len(upper)), i] for i in (upper - 1, upper))
    flat = np.where(limit_mw < low, -np.inf, np.inf)
    position = np.divide(limit_mw - low, high - low, out=flat, where=high > low)
    return np.asarray(expit(-_LOG_ODDS[upper - 1] - position * np.diff(_LOG_ODDS)[upper - 1]))
