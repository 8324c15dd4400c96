"""The chance that a reading passes a limit, and the reading at any level, from quantiles.

Log odds are linear between quantiles and beyond the last, so tails are exponential.
"""

import numpy as np
from scipy.special import expit, logit

from loadprism.forecasting.protocol import LEVELS
from loadprism.network.arrays import Floats

_LOG_ODDS = logit(LEVELS)


def chances_of_passing(import_mw: Floats, limits_mw: Floats) -> Floats:
    """(directions, periods), from ordered quantiles of import. 0 where there is no limit."""
    flows_mw = import_mw, -import_mw[:, ::-1]
    return np.nan_to_num([_chance_above(*side) for side in zip(flows_mw, limits_mw, strict=True)])


def interpolation(levels: Floats) -> Floats:
    """(`LEVELS`, levels): the weights that turn quantiles into those at other levels."""
    log_odds = logit(levels)
    upper = np.searchsorted(_LOG_ODDS, log_odds).clip(1, len(LEVELS) - 1)
    position = (log_odds - _LOG_ODDS[upper - 1]) / np.diff(_LOG_ODDS)[upper - 1]
    unit = np.eye(len(LEVELS))
    return np.asarray(unit[:, upper - 1] * (1 - position) + unit[:, upper] * position)


def _chance_above(quantiles_mw: Floats, limit_mw: Floats) -> Floats:
    upper = (quantiles_mw <= limit_mw[:, None]).sum(axis=1).clip(1, len(LEVELS) - 1)
    low, high = (quantiles_mw[np.arange(len(upper)), i] for i in (upper - 1, upper))
    flat = np.where(limit_mw < low, -np.inf, np.inf)
    position = np.divide(limit_mw - low, high - low, out=flat, where=high > low)
    return np.asarray(expit(-_LOG_ODDS[upper - 1] - position * np.diff(_LOG_ODDS)[upper - 1]))
