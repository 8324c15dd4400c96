"""A site's weights and sizes on the trained model's features.

It is a small convex problem, so a new site needs no training, and a known one follows its readings.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from loadprism.convex.nonnegative import nonnegative
from loadprism.devices import DEVICES
from loadprism.devices.layout import Bands
from loadprism.neighbours.profile import UsualWeek
from loadprism.network.arrays import Floats, Ints
from loadprism.prepare.series import SD_PER_MAD

# Set on sites of `ausgrid` that no backtest scores. Ridges are in days of readings.
_CURVE_RIDGE, _SIZE_RIDGE, _UNTRAINED_SHARE = 1.0, 0.3, 0.05
"""An unseen site's sizes are held this much less firmly, at zero."""
_OWN_WEEK = 0.5
"""The share of each usual week that is set aside, as growth and habit are no weather."""
_OUTLIER_SDS = 1.5


class Prior(NamedTuple):
    """What training found for the site, in the model's unit."""

    weights: Floats
    sizes: Mapping[str, Floats]
    is_trained: bool


@dataclass(frozen=True)
class SiteWeights:
    weights: Floats
    sizes: Mapping[str, Floats]
    """By device, (bands, shapes)."""

    def parts(self, curves: Floats, shapes: Mapping[str, Floats], band: Ints) -> dict[str, Floats]:
        """The base and each device. Generation is positive."""
        by_row = {d.name: self.sizes[d.name][band * d.per_band] for d in DEVICES}
        powers = {name: (shapes[name] * sizes).sum(axis=1) for name, sizes in by_row.items()}
        return {"base": curves @ self.weights, **powers}


def fitted_weights(
    curves: Floats,
    shapes: Mapping[str, Floats],
    band: Ints,
    reading: Floats,
    importance: Floats,
    usual: UsualWeek,
    prior: Prior,
) -> SiteWeights:
    """`importance` is each row's weight in days, and a `reading` that is NaN is left out."""
    layouts = {d.name: (len(Bands()) ** d.per_band, shapes[d.name].shape[1]) for d in DEVICES}
    columns = [curves]
    for device in DEVICES:
        within = (band * device.per_band)[:, None] == np.arange(layouts[device.name][0])
        columns.append(
            device.sign * (within[:, :, None] * shapes[device.name][:, None]).reshape(len(band), -1)
        )
    table = np.column_stack([*columns, reading]).astype(np.float32)
    read, free = ~np.isnan(reading), curves.shape[1]
    table[~read] = np.nan
    table = (table - _OWN_WEEK * usual(table))[read]
    start = np.concatenate(
        [prior.weights, *(prior.sizes.get(k, np.zeros(v)).ravel() for k, v in layouts.items())]
    )
    ridge = np.full(len(start), _SIZE_RIDGE * (1 if prior.is_trained else _UNTRAINED_SHARE))
    ridge[:free] = [0, *[_CURVE_RIDGE] * (free - 1)]
    found, weight = start, importance[read]
    for _ in range(2):
        rooted = table * np.sqrt(weight).astype(np.float32)[:, None]
        gram = (rooted.T @ rooted).astype(np.float64)
        found = _bounded(
            gram[:-1, :-1] + np.diag(ridge + 1e-9), gram[:-1, -1] + ridge * start, free
        )
        miss = np.abs(table @ np.append(-found, 1).astype(np.float32))
        weight = importance[read] / np.maximum(
            miss / (_OUTLIER_SDS * SD_PER_MAD * np.median(miss) + 1e-9), 1
        )
    edges = np.cumsum([free, *(bands * count for bands, count in layouts.values())])
    weights, *sizes = np.split(found, edges[:-1])
    return SiteWeights(
        weights, {k: s.reshape(v) for (k, v), s in zip(layouts.items(), sizes, strict=True)}
    )


def _bounded(matrix: Floats, right: Floats, free: int) -> Floats:
    """Least squares in which all but the first `free` unknowns cannot be negative."""
    solved = np.linalg.solve(
        matrix[:free, :free], np.column_stack([matrix[:free, free:], right[:free]])
    )
    left = np.column_stack([matrix[free:, free:], right[free:]]) - matrix[free:, :free] @ solved
    sizes = nonnegative(left[None, :, :-1], left[None, :, -1:]).ravel()
    return np.append(solved[:, -1] - solved[:, :-1] @ sizes, sizes)
