"""A site's extremes under real weather, with other devices and more or less demand."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from loadprism.cards.replay import Replay, Year, spread_of
from loadprism.cards.standing import StandingSite
from loadprism.devices import DEVICES
from loadprism.devices.arrivals import Profile
from loadprism.devices.device import LONGEST_LAG_DAYS, Device, at_best
from loadprism.io.changes import GROWTH
from loadprism.network.arrays import Floats
from loadprism.network.errors import InputError
from loadprism.network.grid import DAY_S, HOUR_S, epoch_seconds
from loadprism.network.network import Cell
from loadprism.network.ratings import DIRECTIONS, monthly_limits
from loadprism.prepare.conditions import Conditions, as_metered, conditions_of
from loadprism.prepare.series import regridded

UNITS = {"peak": "MW", "minimum": "MW", "hours_over_limit": "h", "energy_over_limit": "MWh"}
"""Of the quantities, each of which is for one year."""
_ADDED_SD = 0.15
"""How far the devices that come may differ from their profile. `hamelin` and `norway_ev` do."""


def generators() -> dict[str, Device]:
    return {device.name: device for device in DEVICES if device.sign < 0}


@dataclass(frozen=True)
class WhatIf:
    replay: Replay
    years: Sequence[slice]
    is_one_year: bool
    profiles: Mapping[str, Profile]

    @classmethod
    def of(
        cls,
        site: StandingSite,
        cells: Sequence[Cell],
        year: int | None,
        profiles: Mapping[str, Profile],
    ) -> WhatIf:
        """Under the local calendar `year` of the weather in `cells`, or else under all of it."""
        conditions, grid = site.fit.conditions, site.fit.conditions.grid
        if year is None:
            stamps = [
                epoch_seconds(c.table["period_start"].iloc[[0, -1]]) for c in cells if len(c.table)
            ]
            first_s, end_s = (
                np.min([*stamps, [grid.start_s] * 2]),
                np.max([*stamps, [grid.end_s] * 2]),
            )
        else:
            zone = conditions.site.timezone
            first_s, end_s = (pd.Timestamp(y, 1, 1, tz=zone).timestamp() for y in (year, year + 1))
        lead = 0 if year is None else LONGEST_LAG_DAYS * DAY_S // grid.step_s
        whole = grid.during(grid.period_at(int(first_s)) - lead, grid.period_at(int(end_s)))
        if whole != grid:
            conditions = _under(conditions, conditions_of(conditions.site, whole, cells))
        replay = Replay.of(site, conditions)
        years = replay.whole_years(np.inf) if year is None else [slice(lead, None)]
        if not years or not replay.is_known(years[0]):
            raise InputError(
                f"Site {conditions.site.name!r} lacks {year or 'a whole year'} of the weather that "
                "it was fitted on. Add it, as with 'loadprism weather'."
            )
        return cls(replay, years, year is not None, profiles)

    def figures(self, scenarios: Sequence[Mapping[str, float]]) -> Floats:
        """(scenarios, quantities, 3): the median year, and the 80% range."""
        conditions = self.replay.conditions
        shapes = {
            name: self._one_mw(name) for s in scenarios for name in s if name != GROWTH and s[name]
        }
        apparent = self.replay.site.split.history.unsigned
        limits_mw = monthly_limits(conditions.site, apparent=apparent)
        limits_mw = limits_mw[:, conditions.calendar.month % 12].astype(np.float32)
        found: list[list[Floats]] = [[] for _ in scenarios]
        for year in self.replay.sampled(self.years, self.is_one_year):
            for amounts, samples in zip(scenarios, found, strict=True):
                net_mw = year.net_mw + sum(self._added_mw(year, amounts, shapes))
                samples.append(
                    _extremes(net_mw, limits_mw[:, year.periods], conditions.grid.step_s)
                )
        return np.array([[spread_of(quantity) for quantity in np.hstack(each)] for each in found])

    def can_add(self, amounts: Mapping[str, float]) -> bool:
        """Whether every year has the weather that these devices need."""
        try:
            return all(len(self._one_mw(name)) for name in amounts if name != GROWTH)
        except InputError:
            return False

    @cached_property
    def _each_mw(self) -> dict[str, Floats]:
        return {}

    def _one_mw(self, name: str) -> Floats:
        """What one device, or one MW of a generator, adds to the meter."""
        if name in self._each_mw:
            return self._each_mw[name]
        conditions = self.replay.conditions
        if name in self.profiles:
            power_mw = self.profiles[name].mean_kw(conditions) / 1000
        else:
            output = generators()[name].typical(conditions.drivers)
            power_mw = -output / max(at_best(output[:, None], np.ones(1))[0], 1e-9)
        if not all(self.replay.is_known(year, power_mw) for year in self.years):
            raise InputError(
                f"Site {conditions.site.name!r} lacks the weather that {name} needs, in some of "
                "the years. Add it, or choose a year that has it with --replay."
            )
        return self._each_mw.setdefault(name, power_mw)

    def _added_mw(
        self, year: Year, amounts: Mapping[str, float], shapes: Mapping[str, Floats]
    ) -> Iterator[np.ndarray]:
        yield amounts.get(GROWTH, 0.0) * year.demand_mw
        for name in sorted(shapes.keys() & amounts.keys()):
            # The same draws in every scenario, so that more of a device never gives less.
            rng = np.random.default_rng([year.periods.start, *name.encode()])
            mean_mw = (amounts[name] * shapes[name][year.periods]).astype(np.float32)
            scores = rng.standard_normal(len(year.net_mw), np.float32)
            yield np.outer(1 + _ADDED_SD * (scores - np.median(scores)), mean_mw)
            if name in self.profiles and (running_mw := self.profiles[name].running_kw / 1000):
                idle_mw = np.maximum(running_mw - shapes[name][year.periods], 0)
                sd_mw = np.sqrt(mean_mw.clip(0) * idle_mw, dtype=np.float32)
                yield np.maximum(
                    sd_mw * rng.standard_normal(year.net_mw.shape, np.float32), -mean_mw.clip(0)
                )


def _under(own: Conditions, other: Conditions) -> Conditions:
    """A sky that was read from nearby meters holds in the periods that it was read for."""
    if not own.metered_sky:
        return other
    other, ghi = as_metered(other, own.metered_sky), regridded(own.ghi_w_m2, own.grid, other.grid)
    ghi = np.where(np.isnan(ghi), other.ghi_w_m2, ghi)
    return replace(other, weather={**other.weather, "ghi_w_m2": ghi})


def _extremes(net_mw: np.ndarray, limits_mw: np.ndarray, step_s: int) -> Floats:
    """(quantities, samples). Those of a limit are NaN at a site that has none."""
    highest, lowest = np.fmax.reduce(net_mw, axis=1), np.fmin.reduce(net_mw, axis=1)
    sides = zip(DIRECTIONS.values(), limits_mw, strict=True)
    excesses = [np.fmax(sign * net_mw - mw, 0) for sign, mw in sides if not np.isnan(mw).all()]
    excess_mw = np.sum(excesses, axis=0) if excesses else np.full((len(net_mw), 1), np.nan)
    over = np.sign(excess_mw).sum(axis=1), excess_mw.sum(axis=1)
    return np.array([highest, lowest, *(total * step_s / HOUR_S for total in over)])
