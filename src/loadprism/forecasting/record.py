"""A site's whole record, from which views are cut that cannot look ahead.

The raw tables are cut first and prepared afterwards, so that no flag, filled gap or scale can
depend on the future. Only the calendar, the sun and each run by itself are prepared once.
"""

import functools
from dataclasses import replace

import numpy as np
import pandas as pd

from loadprism.forecasting.outages import SCENARIOS, WEATHER_LOST_S, Outage
from loadprism.forecasting.protocol import HORIZON_DAYS, Known
from loadprism.forecasting.runs import LONGEST_LEAD_DAYS, Runs, runs_at
from loadprism.forecasting.spans import during, padded
from loadprism.network.arrays import Floats
from loadprism.network.errors import InputError
from loadprism.network.network import SiteData
from loadprism.network.vocabulary import WEATHER
from loadprism.prepare.clock import check_clock
from loadprism.prepare.conditions import Conditions, conditions_of
from loadprism.prepare.flags import Flag
from loadprism.prepare.grid import DAY_S, Grid, epoch_seconds
from loadprism.prepare.history import History
from loadprism.prepare.locale import localised
from loadprism.prepare.readings import NoReadingsError, Readings, readings_of
from loadprism.prepare.sign import check_sign
from loadprism.prepare.weather import known_by, weather_at

_MEMORY_S = 3 * 365 * DAY_S
"""Older readings add little to a forecast, and leaving them out bounds its cost."""
_LONGEST_SILENCE_YEARS = 20
_SEASON_S = 84 * DAY_S
_SETTLING_S = 28 * DAY_S
"""Prepared weather this old no longer changes as more arrives."""


class Record:
    """Cuts views of one site at origins from `first_s` to `last_s`.

    With `observed_stands_in`, a site without weather runs gets its observed weather as one.
    """

    def __init__(
        self, data: SiteData, first_s: int, last_s: int, *, observed_stands_in: bool = False
    ) -> None:
        site, _ = localised(data.site)
        self._data = replace(data, site=site)
        self._power_s = epoch_seconds(data.power["period_start"])
        self._metered = readings_of(self._since(first_s), _instant(last_s)).grid
        if last_s > self._metered.end_s + _LONGEST_SILENCE_YEARS * 365 * DAY_S:
            raise InputError(
                f"The origin {_instant(last_s):%Y-%m-%d} is more than {_LONGEST_SILENCE_YEARS} "
                f"years after the last reading of site {site.name!r}. Check the date."
            )
        start_s, step_s = self._start_s(first_s - _SEASON_S), self._metered.step_s
        end_s = last_s + (LONGEST_LEAD_DAYS + 1) * DAY_S
        self._grid = Grid(start_s, step_s, (end_s - start_s) // step_s)
        self.stands_in = observed_stands_in and not data.weather_forecasts
        self._whole = conditions_of(site, self._grid, data.weather if self.stands_in else ())
        self._runs = runs_at(data.weather_forecasts, self._whole, last_s)
        self._weather_until = functools.lru_cache(4)(self._weather)
        self._settled = functools.lru_cache(2)(self._prepared)

    def known_at(self, origin_s: int, outage: str | Outage = "fresh") -> Known:
        """The site as known at the origin, after an outage or the scenario of that name.

        Raises `NoReadingsError` if no usable reading is left.
        """
        lost = SCENARIOS[outage] if isinstance(outage, str) else outage
        if callable(lost):
            lost = lost(self.known_at(origin_s))
        until_s = origin_s - lost.power_lost_s
        readings = readings_of(self._since(until_s), _instant(until_s))
        start, now = max(self._period(self._start_s(until_s)), 0), self._period(origin_s)
        size = now - start + HORIZON_DAYS * self._grid.per_day
        weather = {}
        for name in WEATHER:
            late_s = WEATHER_LOST_S if name in lost.variables_lost else lost.weather_late_s
            if name in (found := self._weather_until(start, origin_s - late_s)):
                weather[name] = padded(found[name], size)
        conditions = replace(during(self._whole, start, start + size), weather=weather)
        history = _history(during(conditions, 0, now - start), readings)
        return Known(origin_s, history, conditions, self._runs_at(origin_s, lost, start))

    def _oldest_s(self, until_s: int) -> int:
        """Where memory ends. It moves a season at a time, so that views can share their work."""
        begun = self._power_s[: np.searchsorted(self._power_s, until_s)]
        return (int(begun.max(initial=0)) - _MEMORY_S) // _SEASON_S * _SEASON_S

    def _since(self, until_s: int) -> SiteData:
        first = np.searchsorted(self._power_s, self._oldest_s(until_s))
        return replace(self._data, power=self._data.power.iloc[first:])

    def _start_s(self, until_s: int) -> int:
        tables = (self._data.power, *(cell.table for cell in self._data.weather))
        first_s = min(int(t["period_start"].iloc[0].timestamp()) for t in tables if len(t))
        start_s = max(first_s // DAY_S * DAY_S, self._oldest_s(until_s))
        return start_s + self._metered.start_s % self._metered.step_s

    def _period(self, second: int) -> int:
        """The first period that starts at or after this instant."""
        return -((self._grid.start_s - second) // self._grid.step_s)

    def _weather(self, start: int, until_s: int) -> dict[str, Floats]:
        """Observed weather from `start`. The bulk is shared by all the origins of a season."""
        season_s = until_s // _SEASON_S * _SEASON_S
        join = max(self._period(season_s - _SETTLING_S), start)
        older = self._settled(start, season_s)
        newer = self._prepared(join, until_s)
        size = self._period(until_s) - join
        return {
            name: np.concatenate(
                [padded(older.get(name), join - start), padded(newer.get(name), size)]
            )
            for name in WEATHER
            if name in older or name in newer
        }

    def _prepared(self, start: int, until_s: int) -> dict[str, Floats]:
        if self._period(until_s) <= start:
            return {}
        span = during(self._whole, start, self._period(until_s))
        cells = known_by(self._data.weather, _instant(until_s))
        return weather_at(cells, span.site, span.grid, span.sun)

    def _runs_at(self, origin_s: int, lost: Outage, start: int) -> Runs:
        if self.stands_in:
            now = self._period(origin_s)
            reach = (HORIZON_DAYS * DAY_S - lost.runs_missed_s) // self._grid.step_s
            size = LONGEST_LEAD_DAYS * self._grid.per_day
            ahead = {
                name: padded(values[now : now + reach], size)[None]
                for name, values in self._whole.weather.items()
            }
            runs = Runs(np.array([origin_s]), np.array([now]), ahead, is_observed=True)
        else:
            runs = self._runs.issued(self._grid.seconds[start], origin_s - lost.runs_missed_s)
        kept = {k: v for k, v in runs.weather.items() if k not in lost.variables_lost}
        return replace(runs, first=runs.first - start, weather=kept)


def _history(past: Conditions, readings: Readings) -> History:
    grid, site = past.grid, past.site
    power_mw = grid.place(readings.grid.seconds, readings.power_mw)
    placed = grid.place(readings.grid.seconds, readings.flags.astype(np.float64))
    flags = np.nan_to_num(placed, nan=Flag.MISSING).astype(np.uint8)
    if not (flags == Flag.OK).any():
        raise NoReadingsError(
            f"Site {site.name!r} has no usable reading before the origin: each is missing, stuck "
            "or excluded. 'loadprism check' shows why."
        )
    observed_mw = power_mw if site.kind == "substation" else -power_mw
    return History(past, observed_mw, flags, readings.unsigned)


def _instant(second: int) -> pd.Timestamp:
    return pd.Timestamp(second, unit="s", tz="UTC")


def check_known(known: Known) -> None:
    """Refuse a site whose sign is reversed, or whose stamps are far off the sun."""
    history = known.history
    power_mw = known.meter_sign * history.observed_mw
    check_sign(history.site, Readings(history.grid, power_mw, history.flags, history.unsigned))
    check_clock(history.conditions, known.readings_mw)
