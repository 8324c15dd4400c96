"""Joint forecasts: trajectories of import that agree with the quantiles, and their sums."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtri

from loadprism.forecasting.bounds import physical_bounds
from loadprism.forecasting.copula import SAMPLES, Batch, endings, order_of
from loadprism.forecasting.durations import REPAIRS, USUAL, Durations
from loadprism.forecasting.limits import interpolation
from loadprism.forecasting.protocol import LEVELS, MEDIAN, Abnormal, AsOfView, Forecast
from loadprism.network.arrays import Floats, Ints
from loadprism.network.grid import Grid

MOST_SAMPLES = 10_000
_EVENLY = interpolation((np.arange(SAMPLES) + 0.5) / SAMPLES).astype(np.float32)
_FIRST = Batch()


def turned(quantiles_mw: Floats, sign: int) -> Floats:
    """Ordered quantiles, from a meter's convention to import or back."""
    return sign * quantiles_mw[:, ::sign]


class Sampled(NamedTuple):
    """Trajectories of import, as (periods, samples)."""

    grid: Grid
    import_mw: np.ndarray

    @property
    def quantiles_mw(self) -> Floats:
        ordered = np.sort(self.import_mw, axis=1)
        return np.asarray(ordered[:, (LEVELS * ordered.shape[1]).astype(np.int64)], np.float64)

    def at(self, periods: Ints) -> np.ndarray:
        return np.asarray(self.import_mw[periods])

    def plus(self, other: Self) -> Sampled:
        """On the finer grid. An hourly forecast may start half an hour after the other."""
        fine, coarse = sorted((self, other), key=lambda each: (each.grid.step_s, each.grid.start_s))
        periods = (fine.grid.seconds - coarse.grid.start_s) // coarse.grid.step_s
        return Sampled(fine.grid, fine.import_mw + coarse.import_mw.take(periods, 0, mode="clip"))


@dataclass(frozen=True)
class Joint:
    """One site's forecast of import, from which any of its periods can be sampled."""

    name: str
    grid: Grid
    normal_mw: Floats
    """Quantiles under normal running."""
    bounds_mw: Floats
    """(periods, lowest and highest)"""
    scatter: np.ndarray
    abnormal: Abnormal | None = None
    durations: Durations = USUAL

    @classmethod
    def of(cls, known: AsOfView, forecast: Forecast) -> Self:
        site, grid, scatter = known.history.site, known.horizon, forecast.scatter
        return cls(
            site.name,
            grid,
            turned(forecast.quantiles_mw, site.meter_sign),
            turned(physical_bounds(known).T, site.meter_sign),
            (np.empty((0, grid.size)) if scatter is None else scatter).astype(np.float16),
            forecast.abnormal,
        )

    def in_normal_running(self) -> Self:
        if self.abnormal is None:
            return self
        median_mw, unsure_mw = self.normal_mw[:, [MEDIAN]], self.abnormal.error_mw * ndtri(LEVELS)
        wider_mw = np.sign(unsure_mw) * np.hypot(self.normal_mw - median_mw, unsure_mw)
        normal_mw = np.clip(median_mw + wider_mw, *self.bounds_mw.T[..., None])
        return replace(self, normal_mw=normal_mw, abnormal=None)

    @cached_property
    def quantiles_mw(self) -> Floats:
        """Of what the meter will read."""
        return self.normal_mw if self.abnormal is None else self.sampled().quantiles_mw

    def at(self, periods: Ints, batch: Batch = _FIRST) -> np.ndarray:
        """(periods, `SAMPLES`). Each period's are its quantiles at even levels, in some order."""
        samples_mw = np.empty((len(periods), SAMPLES), np.float32)
        median_mw = self.normal_mw[periods, MEDIAN, None].astype(np.float32)
        ordered_mw = median_mw + (self.normal_mw[periods].astype(np.float32) - median_mw) @ _EVENLY
        order = order_of(self.name, self.scatter, periods, batch)
        np.put_along_axis(samples_mw, order, ordered_mw, axis=1)
        if self.abnormal:
            offset_mw, gain, age_days, wait_days, _ = self.abnormal
            days = wait_days + (periods + 0.5) / self.grid.per_day
            survival = (self.durations if gain == 1 else REPAIRS).survival(age_days, days)
            lasts = endings(batch) < survival[:, None]
            samples_mw += (offset_mw[periods, None] + (gain - 1) * samples_mw) * lasts
        return np.asarray(samples_mw.clip(*self.bounds_mw[periods].T[..., None], out=samples_mw))

    def sampled(self, count: int = SAMPLES, seed: int = 0) -> Sampled:
        every = np.arange(self.grid.size)
        batches = [self.at(every, Batch(seed, i)) for i in range(-(-count // SAMPLES))]
        return Sampled(self.grid, np.hstack(batches)[:, :count])
