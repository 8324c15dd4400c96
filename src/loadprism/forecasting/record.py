"""A site's whole record, from which views are cut that cannot look ahead.

The raw tables are cut first and prepared afterwards, so that no flag, filled gap or scale can
depend on the future. Only the calendar, the sun and each run by itself are prepared once.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from loadprism.forecasting.borrowing import borrowed, since
from loadprism.forecasting.outages import SCENARIOS, WEATHER_LOST_S, Outage
from loadprism.forecasting.protocol import HORIZON_DAYS, AsOfView
from loadprism.network.arrays import Floats
from loadprism.network.errors import InputError, NoReadingsError
from loadprism.network.grid import DAY_S, Grid, epoch_seconds, instant_of
from loadprism.network.network import Cell, SiteData, require_place
from loadprism.network.vocabulary import WEATHER
from loadprism.network.weather import LONGEST_LEAD_DAYS, Weather
from loadprism.prepare.conditions import Conditions, conditions_of, during
from loadprism.prepare.history import history_on, screened
from loadprism.prepare.locale import localised
from loadprism.prepare.readings import grid_of, readings_of
from loadprism.prepare.series import padded
from loadprism.prepare.weather import known_by, weather_at

_MEMORY_S = 3 * 365 * DAY_S
"""Older readings add little to a forecast, and leaving them out bounds its cost."""
_LONGEST_SILENCE_YEARS = 20
_SEASON_S = 84 * DAY_S
_SETTLING_S = 28 * DAY_S
"""Prepared weather this old no longer changes as more arrives."""


class Record:
    """Cuts views of one site at origins from `first_s` to `last_s`.

    With `observed_stands_in`, observed weather serves as a run if none was issued by then.
    """

    def __init__(
        self, data: SiteData, first_s: int, last_s: int, *, observed_stands_in: bool = False
    ) -> None:
        require_place(data.site)
        site, _ = localised(data.site)
        self._data = replace(data, site=site)
        self._power_s = epoch_seconds(data.power["period_start"])
        self._metered = grid_of(self._since(first_s), instant_of(last_s))
        if last_s > self._metered.end_s + _LONGEST_SILENCE_YEARS * 365 * DAY_S:
            raise InputError(
                f"The origin {instant_of(last_s):%Y-%m-%d} is more than {_LONGEST_SILENCE_YEARS} "
                f"years after the last reading of site {site.name!r}. Check the date."
            )
        start_s, step_s = self._start_s(first_s - _SEASON_S), self._metered.step_s
        end_s = last_s + (LONGEST_LEAD_DAYS + 1) * DAY_S
        self._grid = Grid(start_s, step_s, (end_s - start_s) // step_s)
        self._whole = conditions_of(site, self._grid, ())
        issued = known_by(data.weather_forecasts, instant_of(last_s))
        self._runs = weather_at(issued, site, self._grid, self._whole.sun, data.weather)
        self.stands_in = observed_stands_in and not len(self._runs.issue_s)
        # Not bound methods, whose cycle with the record would keep every site in memory.
        prepared = partial(_prepared, self._whole, data.weather)
        standing = data.weather if self.stands_in else ()
        self._truth = weather_at(standing, site, self._grid, self._whole.sun).series
        self._weather_until = lru_cache(4)(partial(_joined, self._grid, lru_cache(4)(prepared)))

    def known_at(
        self, origin_s: int, outage: str | Outage = "fresh", *, refusing: bool = False
    ) -> AsOfView:
        """The site as known at the origin, after an outage or the scenario of that name.

        Raises `NoReadingsError` if no usable reading is left and, if `refusing`, `InputError` for a
        wrong sign or place.
        """
        lost = SCENARIOS[outage] if isinstance(outage, str) else outage
        if callable(lost):
            lost = lost(self.known_at(origin_s))
        until_s = origin_s - lost.power_lost_s
        readings = readings_of(self._since(until_s), instant_of(until_s))
        start, now = (
            max(self._grid.period_at(self._start_s(until_s)), 0),
            self._grid.period_at(origin_s),
        )
        size = now - start + HORIZON_DAYS * self._grid.per_day
        weather = {}
        for name in WEATHER:
            late_s = max(lost.weather_late_s, WEATHER_LOST_S * (name in lost.variables_lost))
            if name in (found := self._weather_until(start, origin_s - late_s)):
                weather[name] = padded(found[name], size)
        conditions = replace(during(self._whole, start, start + size), weather=weather)
        history = history_on(during(conditions, 0, now - start), readings, self._data.overrides)
        history = screened(history, readings if refusing else None)
        kept = {name: weather[name] for name in history.conditions.weather}
        conditions = replace(conditions, weather=kept)
        if not history.usable.any():
            raise NoReadingsError(
                f"Site {history.site.name!r} has no usable reading before the origin: each is "
                "missing, stuck or excluded. 'loadprism check' shows why."
            )
        lent = borrowed(history, self._data.neighbours, origin_s - lost.neighbours_lost_s)
        return AsOfView(origin_s, history, conditions, self._runs_at(origin_s, lost, start), lent)

    def _oldest_s(self, until_s: int) -> int:
        """Where memory ends. It moves a season at a time, so that views can share their work."""
        begun = self._power_s[: np.searchsorted(self._power_s, until_s)]
        return (int(begun.max(initial=0)) - _MEMORY_S) // _SEASON_S * _SEASON_S

    def _since(self, until_s: int) -> SiteData:
        return since(self._data, self._oldest_s(until_s))

    def _start_s(self, until_s: int) -> int:
        tables = (self._data.power, *(cell.table for cell in self._data.weather))
        first_s = min(int(t["period_start"].iloc[0].timestamp()) for t in tables if len(t))
        start_s = max(first_s // DAY_S * DAY_S, self._oldest_s(until_s))
        return start_s + self._metered.start_s % self._metered.step_s

    def _runs_at(self, origin_s: int, lost: Outage, start: int) -> Weather:
        if self.stands_in:
            now = self._grid.period_at(origin_s)
            reach = (HORIZON_DAYS * DAY_S - lost.runs_missed_s) // self._grid.step_s
            ahead = {name: values[now : now + reach] for name, values in self._truth.items()}
            runs = Weather.standing_in(ahead, origin_s, now, self._grid.per_day)
        else:
            runs = self._runs.issued(self._grid.seconds[start], origin_s - lost.runs_missed_s)
        kept = {k: v for k, v in runs.variables.items() if k not in lost.variables_lost}
        return replace(runs, first=runs.first - start, variables=kept)


def _joined(
    grid: Grid, prepared: Callable[[int, int], dict[str, Floats]], start: int, until_s: int
) -> dict[str, Floats]:
    """Observed weather from `start`. The bulk is shared by all the origins of a season."""
    season_s = until_s // _SEASON_S * _SEASON_S
    join = max(grid.period_at(season_s - _SETTLING_S), start)
    older, newer = prepared(start, season_s), prepared(join, until_s)
    size = max(grid.period_at(until_s) - join, 0)
    return {
        name: np.append(padded(older.get(name), join - start), padded(newer.get(name), size))
        for name in older | newer
    }


def _prepared(
    whole: Conditions, cells: Sequence[Cell], start: int, until_s: int
) -> dict[str, Floats]:
    stop = whole.grid.period_at(until_s)
    if stop <= start:
        return {}
    span = during(whole, start, stop)
    known = known_by(cells, instant_of(until_s), span.grid.start_s)
    return weather_at(known, span.site, span.grid, span.sun).series
