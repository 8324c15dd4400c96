"""A site as it now stands, run through years of real weather.

A model has no scatter, so its peaks are too low. Each day therefore borrows the residuals of a past
day that was like it, and each sample of a year has its own level of demand.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from loadprism.cards.standing import StandingSite
from loadprism.convex.fit import Fit
from loadprism.devices import DEVICES, demand_of, generation_of
from loadprism.devices.columns import by_band
from loadprism.network.arrays import Floats, Ints
from loadprism.network.grid import YEAR_DAYS
from loadprism.prepare.conditions import Conditions, Drivers
from loadprism.prepare.series import group_means

SAMPLES = 40
_LIBRARY_DAYS, _ANALOGUES = 3 * 365, 12
_LIKE_C, _LIKE_DAYS, _LIKE_GENERATION = 1.5, 45.0, 0.1
"""Days count as equally unlike that differ by this much in temperature, in date, or in generation
as a share of demand."""
_LEVEL_SD, _UNKNOWN_GROWTH_SD, _WANDER_SHARE = 0.02, 0.025, 1.0
"""A year's level of demand, about that of the year before. Set on `countries` and `wpd`."""
_SEASON_SD_C = 1.8
"""Of a season's most extreme day. It stands for the years that a short record lacks."""
_LEAST_KNOWN = 0.85


class Year(NamedTuple):
    """Samples of one year of weather: (samples, periods) in MW, NaN where it is unknown."""

    periods: slice
    demand_mw: np.ndarray
    net_mw: np.ndarray


@dataclass(frozen=True)
class Replay:
    site: StandingSite
    conditions: Conditions
    """Of any dates."""
    _analogues: dict[slice, Ints] = field(default_factory=dict, init=False, repr=False)

    @staticmethod
    @lru_cache(maxsize=1)
    def of(site: StandingSite, conditions: Conditions) -> Replay:
        """A site's card and the what-ifs on its page share one."""
        return Replay(site, conditions)

    @cached_property
    def _modelled_mw(self) -> tuple[Floats, Floats]:
        """Demand, and generation."""
        parts = [model.parts(self.conditions, standing=True) for model, _ in self.site.models]
        demand_mw = demand_of(parts[0]) * self.site.grown(self.conditions.grid.seconds)
        return demand_mw, np.sum([generation_of(each) for each in parts], axis=0)

    @cached_property
    def _net_mw(self) -> Floats:
        return np.subtract(*self._modelled_mw)

    @cached_property
    def _per_degree_mw(self) -> Floats:
        fit, conditions = self.site.fit, self.conditions
        now, then = (
            loads_mw(fit, conditions, d) for d in (conditions.drivers, conditions.warmer(1))
        )
        return then - now

    def whole_years(self, end_s: float) -> list[slice]:
        """Those that have weather, counted back from its end or from `end_s`."""
        grid, known = self.conditions.grid, ~np.isnan(self._net_mw)
        stop = np.flatnonzero(known & (grid.seconds < end_s)).max(initial=0) + 1
        size = 365 * grid.per_day
        years = (slice(max(end - size, 0), end) for end in range(stop, 0, -size))
        return [year for year in years if self.is_known(year)]

    def is_known(self, year: slice, other_mw: Floats | float = 0.0) -> bool:
        known = ~np.isnan((self._net_mw + other_mw)[year])
        return bool(known.sum() >= _LEAST_KNOWN * 365 * self.conditions.grid.per_day)

    def sampled(self, years: Sequence[slice], is_exact: bool = False) -> Iterator[Year]:
        """Unless the weather `is_exact`, few years stand for a climate that has others too."""
        rng, each = np.random.default_rng(0), -(-SAMPLES // len(years))
        scores = ndtri((np.arange(each * len(years)) + 0.5) / (each * len(years)))
        growth = _UNKNOWN_GROWTH_SD if np.isnan(self.site.growth) else self.site.growth
        level_sd = math.hypot(_LEVEL_SD, growth, _WANDER_SHARE * self.site.wander)
        levels = 1 + level_sd * rng.permutation(scores)
        offsets_c = _SEASON_SD_C / np.sqrt(len(years)) * rng.permutation(scores)
        (demand_mw, generated_mw), slot = self._modelled_mw, self.conditions.slot
        for year, samples in zip(years, np.split(np.arange(len(scores)), len(years)), strict=True):
            day = self.conditions.calendar.day[year] - self.conditions.calendar.day[year][0]
            if (like := self._analogues.get(year)) is None:
                like = self._analogues[year] = self._like_days(year, day)
            drawn = like[np.arange(len(like)), rng.integers(like.shape[1], size=(each, len(like)))]
            source = (drawn * self.conditions.grid.per_day)[:, day] + slot[year]
            modelled_mw = np.outer(levels[samples], demand_mw[year]).astype(np.float32)
            if not is_exact:
                modelled_mw += np.outer(offsets_c[samples], self._per_degree_mw[year])
            of_demand, of_net = (scatter.take(source) for scatter in self._library.scatter_mw)
            of_net -= generated_mw[year].astype(np.float32)
            yield Year(year, modelled_mw + of_demand, modelled_mw + of_net)

    @cached_property
    def _library(self) -> _Library:
        return _library_of(self.site)

    def _like_days(self, year: slice, day: Ints) -> Ints:
        """(days, analogues): rows of the library."""
        library = self._library
        own = _features(self.conditions, self._modelled_mw[1] / library.demand_mw, year, day)
        distance = own @ (-2 * library.features.T)
        distance += (library.features**2).sum(axis=1)
        count = min(_ANALOGUES, distance.shape[1])
        return np.argpartition(distance, count - 1, axis=1)[:, :count]


def loads_mw(fit: Fit, conditions: Conditions, drivers: Drivers) -> Floats:
    """The power of the fit's devices that draw, on the calendar of `conditions`."""
    band, slices = fit.layout.bands.of(conditions.calendar), fit.design.slices
    power = np.zeros(len(band))
    for device in (device for device in DEVICES if device.sign > 0 and device.name in slices):
        shapes = np.array(device.shapes(drivers))
        power += by_band(fit.coefficients[slices[device.name]], shapes, band)
    return np.asarray(fit.point_mw * power)


class _Library(NamedTuple):
    """The latest days that were read."""

    features: Floats
    scatter_mw: tuple[np.ndarray, np.ndarray]
    """(days, periods of the day): of demand, and of the meter."""
    demand_mw: float


def _library_of(site: StandingSite) -> _Library:
    conditions, rows = site.fit.conditions, site.fit.design.rows
    parts = [model.fitted_parts(fit) for model, fit in site.models]
    demand_mw, generated_mw = demand_of(parts[0]), np.sum([*map(generation_of, parts)], axis=0)
    net_mw = site.split.observed_mw + site.switched_mw - site.past_mw
    day = conditions.calendar.day - conditions.calendar.day[0]
    read = np.bincount(day, rows)
    days = np.flatnonzero(read >= 0.9 * np.quantile(read[read > 0], 0.75))[-_LIBRARY_DAYS:]
    scatter_mw = np.zeros((2, len(read), conditions.grid.per_day), np.float32)
    for table, residual_mw in zip(
        scatter_mw, (site.switched_mw - demand_mw, net_mw - demand_mw + generated_mw), strict=True
    ):
        table[day[rows], conditions.slot[rows]] = np.nan_to_num(residual_mw[rows])
    mean_mw = max(float(np.abs(demand_mw[rows]).mean()), 1e-9)
    features = _features(conditions, generated_mw / mean_mw, slice(None), day)
    return _Library(features[days], (scatter_mw[0, days], scatter_mw[1, days]), mean_mw)


def _features(conditions: Conditions, generation: Floats, periods: slice, day: Ints) -> Floats:
    """(days, features), each in the unit in which days count as unlike."""
    air_c, off, date, generation = (
        group_means(values[periods].astype(np.float64), day)
        for values in (
            conditions.temperature_c,
            conditions.day_off,
            conditions.calendar.day,
            generation,
        )
    )
    angle, radius = 2 * np.pi * date / YEAR_DAYS, YEAR_DAYS / (2 * np.pi * _LIKE_DAYS)
    season = (radius * np.sin(angle), radius * np.cos(angle))
    columns = [air_c / _LIKE_C, 2 * off, *season, generation / _LIKE_GENERATION]
    return np.asarray(np.nan_to_num(np.column_stack(columns)))


def spread_of(samples: Sequence[float] | Floats) -> Floats:
    """The median, and the ends of the 80% range."""
    return np.asarray(np.quantile(samples, [0.5, 0.1, 0.9]), np.float64)
