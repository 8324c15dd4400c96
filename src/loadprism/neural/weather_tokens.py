"""The weather around each period of the horizon, as tokens."""

from collections.abc import Iterator

import numpy as np

from loadprism.forecasting.protocol import AsOfView
from loadprism.network.arrays import Floats, Ints
from loadprism.network.grid import DAY_S, instant_of
from loadprism.network.network import Cell, SiteData
from loadprism.network.vocabulary import WEATHER
from loadprism.neural.tokens import Slot, Vocabulary, tokens_of
from loadprism.physics.array import Array
from loadprism.physics.sky import clear_sky_ghi
from loadprism.prepare.conditions import during
from loadprism.prepare.series import mean_of_known, padded, window_means
from loadprism.prepare.weather import weather_at

# Stored weights are tied to these lists, so a change to them is a new model format.
_VARIABLES = (
    "temperature_c",
    "ghi_w_m2",
    "dni_w_m2",
    "dhi_w_m2",
    "cloud_cover_pct",
    "wind_speed_2m_m_s",
    "wind_speed_10m_m_s",
    "wind_speed_100m_m_s",
    "pressure_pa",
    "dew_point_c",
    "relative_humidity_pct",
    "specific_humidity_kg_kg",
    "wind_from_east",
    "wind_from_north",
)
_NEARBY = ("temperature_c", "ghi_w_m2", "cloud_cover_pct")
_WINDOWS_H = np.array([(-30, -6), (-6, -0.5), (0, 0.5), (0.5, 5)])
_CELLS = 4
WEATHER_SLOTS = Vocabulary(
    tuple(Slot(name, *window) for name in _VARIABLES for window in _WINDOWS_H.tolist())
    + tuple(Slot(f"nearby {name}", 0, 0.5) for name in _NEARBY for _ in range(_CELLS))
)

_RECENT_DAYS = 28
_TWILIGHT_W_M2 = 50.0
_DIRECTION = "wind_direction_deg"
_CONTRAST = 3.0
"""Neighbouring cells differ about a third as much as one day does from another."""


def weather_tokens(known: AsOfView, data: SiteData, periods: Ints) -> Array:
    """The site's weather over several windows, and how the cells around it differ.

    Values are in standard deviations of the last four weeks and the horizon, so that one encoder
    serves any climate and season.
    """
    grid, runs = known.horizon, known.runs
    back = _RECENT_DAYS * grid.per_day
    windows = (back + periods)[:, None, None] + _WINDOWS_H * grid.per_hour
    starts, stops = np.ceil(windows).astype(np.int64).transpose(2, 0, 1)
    clear = padded(
        clear_sky_ghi(known.conditions.sun), back + grid.size, known.history.grid.size - back
    )
    values = np.full((len(periods), len(WEATHER_SLOTS.slots)), np.nan)
    distance_km = np.zeros(values.shape[1])
    cells = _nearby_cells(known, data)
    for name, series in _series(known, back):
        unit = clear + _TWILIGHT_W_M2 if _is_light(name) else np.ones(len(clear))
        if np.isnan(series).all():
            continue
        centre, spread = np.nanmean(series / unit), np.nanstd(series / unit) + 1e-9
        means = window_means(series, starts, stops) / window_means(unit, starts, stops)
        values[:, _slots(name)] = (means - centre) / spread
        around = [(km, ahead[name][periods]) for km, ahead in cells if name in ahead][:_CELLS]
        if len(around) > 1:
            slots = _slots(f"nearby {name}")[: len(around)]
            each = np.array([ahead for _, ahead in around])
            contrasts = (each - mean_of_known(each)) / unit[back + periods]
            # A cell's table says nothing that the site's own weather has lost.
            lost = np.isnan(series[back + periods]) | ((~np.isnan(each)).sum(axis=0) < 2)
            values[:, slots] = np.where(lost, np.nan, _CONTRAST * contrasts / spread).T
            distance_km[slots] = [km for km, _ in around]
    lead_days = np.zeros(len(periods))
    if len(runs.issue_s) and not runs.is_observed:
        lead_days = (grid.seconds[periods] - runs.issue_s[-1]) / DAY_S
    return tokens_of(values, lead_days[:, None], distance_km)


def _slots(variable: str) -> Ints:
    return np.flatnonzero(WEATHER_SLOTS.variable == WEATHER_SLOTS.variables.index(variable))


def _is_light(name: str) -> bool:
    return name in WEATHER and WEATHER[name].is_period_mean


def _series(known: AsOfView, back: int) -> Iterator[tuple[str, Floats]]:
    """Each variable as observed for `back` periods, and then as the newest run's members' mean."""
    now, size = known.history.grid.size, known.horizon.size
    for name in WEATHER:
        past = padded(known.conditions.weather.get(name), back, now - back)
        members = known.runs.newest(name, now, size)
        ahead = members.mean(axis=0) if len(members) else np.full(size, np.nan)
        series = np.concatenate([past, ahead])
        if name == _DIRECTION:
            yield "wind_from_east", np.sin(np.radians(series))
            yield "wind_from_north", np.cos(np.radians(series))
        elif name in _VARIABLES:
            yield name, series


def _nearby_cells(known: AsOfView, data: SiteData) -> list[tuple[float, dict[str, Floats]]]:
    """Each cell's distance and its own weather ahead, from the source of the site's newest run."""
    runs, grid = known.runs, known.horizon
    cells = data.weather if runs.is_observed else data.weather_forecasts
    if len(cells) < 2 or not len(runs.issue_s):
        return []
    column = "period_start" if runs.is_observed else "issue_time"
    span = (
        instant_of(runs.issue_s[-1]),
        instant_of(grid.end_s if runs.is_observed else runs.issue_s[-1] + 1),
    )
    since = during(known.conditions, int(runs.first[-1]), known.conditions.grid.size)
    found = []
    for cell in cells:
        table = cell.table.iloc[slice(*cell.table[column].searchsorted(span))]
        table = table.filter(["issue_time", "member", "period_start", *_NEARBY])
        alone = weather_at([Cell(0.0, table)], since.site, since.grid, since.sun, data.weather)
        start = since.grid.size - grid.size
        ahead = {k: mean_of_known(alone.newest(k, start, grid.size)) for k in alone.variables}
        found.append((cell.distance_km, ahead))
    return found
