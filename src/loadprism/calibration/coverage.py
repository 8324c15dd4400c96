"""How often each interval holds its target, with an interval that respects clustering by site."""

import numpy as np
import pandas as pd

from loadprism.calibration.scores import CELL
from loadprism.devices.quantity import Interval
from loadprism.network.arrays import Floats, Ints

_RESAMPLES = 2000
_TARGETS = {"truth": "value", "noise_free": "noise_free"}


def coverage_of(scores: pd.DataFrame, seed: int, by: list[str] = CELL) -> pd.DataFrame:
    """One row for each cell and target. Widths and errors are medians, relative to the truth."""
    tables = [
        _against(scores, scores[column], seed, by).assign(target=target)
        for target, column in _TARGETS.items()
    ]
    table = pd.concat(tables).set_index("target", append=True)
    return table.sort_index(level=by, sort_remaining=False).reset_index()


def _against(
    scores: pd.DataFrame, target: pd.Series[float], seed: int, by: list[str]
) -> pd.DataFrame:
    width, error = scores["high"] - scores["low"], scores["estimate"] - target
    each = scores[[*by, "site", "batch", "draw"]].assign(
        held=Interval(*scores[list(Interval._fields)].to_numpy().T).holds(np.array(target)),
        relative_width=width / scores["value"],
        bias_points=error,
        width_points=width,
        relative_error=error / scores["value"],
        squared=(error / scores["value"]) ** 2,
    )
    cells = each.groupby(by)
    medians = cells[["relative_width", "bias_points", "width_points", "relative_error"]].median()
    # The bands of one draw share its noise, so they are resampled together.
    held = each.pivot_table("held", ["site", "batch", "draw"], by)[medians.index]
    low, high = _clustered(held.to_numpy(float), pd.factorize(held.index.codes[0])[0], seed)  # type: ignore[attr-defined]
    columns = {"coverage": held.mean(), "coverage_low": low, "coverage_high": high}
    return pd.DataFrame(columns).assign(
        **medians.iloc[:, :2],
        draws=held.count(),
        **medians.iloc[:, 2:],
        relative_rmse=cells["squared"].mean() ** 0.5,
    )


def _clustered(held: Floats, site: Ints, seed: int) -> Floats:
    """95% limits of each column's mean, resampling sites and then the draws within each."""
    rng = np.random.default_rng(seed)
    sites = site.max() + 1
    picks = rng.multinomial(sites, np.full(sites, 1 / sites), _RESAMPLES)
    total, count = np.zeros((2, _RESAMPLES, held.shape[1]))
    for i in range(sites):
        own = held[site == i]
        weights = rng.multinomial(picks[:, i] * len(own), np.full(len(own), 1 / len(own)))
        total += weights.astype(float) @ np.nan_to_num(own)
        count += weights.astype(float) @ np.isfinite(own)
    return np.nanpercentile(total / np.where(count > 0, count, np.nan), [2.5, 97.5], axis=0)
