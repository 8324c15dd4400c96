"""Recent readings as tokens: mostly residuals against the structural model, which has no lags."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from loadprism.forecasting.protocol import AsOfView
from loadprism.forecasting.structural.forecaster import ForecastDetails
from loadprism.network.arrays import Floats, Ints
from loadprism.neural.tokens import Slot, Vocabulary, tokens_of
from loadprism.physics.array import Array
from loadprism.prepare.series import padded, window_means

_DAY_H, _WEEK_H = 24, 168


class _Summary(NamedTuple):
    """Means of one series between `edges_h` before the last reading."""

    series: str
    cycle_h: int
    """Only periods at the same point of this cycle as the one forecast count; all do if it is 0."""
    edges_h: tuple[float, ...]


# Stored weights are tied to this table, so a change to it is a new model format.
_SUMMARIES = {
    "level": _Summary("residual", 0, (672, 168, 72, 24, 6, 1, 0)),
    "time of day": _Summary("residual", _DAY_H, (1344, 336, 168, 48, 24, 0)),
    "time of week": _Summary("residual", _WEEK_H, (672, 168, 0)),
    "unrest": _Summary("size", 0, (672, 168, 24, 0)),
    "unrest at time of day": _Summary("size", _DAY_H, (672, 168, 48, 0)),
    "reading at time of day": _Summary("reading", _DAY_H, (336, 72, 0)),
    "reading at time of week": _Summary("reading", _WEEK_H, (672, 168, 0)),
    "reading a year ago": _Summary("reading", _WEEK_H, (54 * _WEEK_H, 48 * _WEEK_H)),
}
READING_SLOTS = Vocabulary(
    tuple(
        Slot(name, -start, -stop)
        for name, summary in _SUMMARIES.items()
        for start, stop in pairwise(summary.edges_h)
    )
)


def reading_tokens(
    known: AsOfView, details: ForecastDetails, periods: Ints, median_mw: Floats, unit_mw: Floats
) -> Array:
    """Tokens for these periods, whose structural median and unit are given."""
    grid, history = known.horizon, known.history
    wait = round(details.wait_days * grid.per_day)
    residual_mw = np.asarray(details.residuals_mw, np.float64).ravel()
    series = {
        "residual": residual_mw,
        "size": np.abs(residual_mw),
        "reading": history.usable_mw[: history.grid.size - wait],
    }
    columns = []
    for name, cycle_h, edges_h in _SUMMARIES.values():
        cycle = cycle_h * grid.per_hour or 1
        edges = (np.array(edges_h) * grid.per_hour // cycle).astype(np.int64)
        size = edges[0] * cycle
        folded = padded(series[name], size, len(series[name]) - size).reshape(-1, cycle).T
        means_mw = window_means(folded, edges[0] - edges[:-1], edges[0] - edges[1:])
        means_mw = means_mw[(wait + periods) % cycle] - (name == "reading") * median_mw[:, None]
        columns.append(np.arcsinh(2 * means_mw / unit_mw[:, None]) - (name == "size"))
    return tokens_of(np.hstack(columns), (wait + periods[:, None] + 1) / grid.per_day)
