"""The weather around each period, as tokens."""

from collections.abc import Iterator, Mapping

import numpy as np

from loadprism.network.arrays import Floats, Ints
from loadprism.network.vocabulary import WEATHER
from loadprism.neural.tokens import Slot, Vocabulary, tokens_of
from loadprism.physics.array import Array
from loadprism.physics.sky import clear_sky_ghi
from loadprism.prepare.conditions import Conditions
from loadprism.prepare.series import window_means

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
_WINDOWS_H = np.array([(-30, -6), (-6, -0.5), (0, 0.5), (0.5, 5)])
WEATHER_SLOTS = Vocabulary(
    tuple(Slot(name, *window) for name in _VARIABLES for window in _WINDOWS_H.tolist())
)

_SEASON_DAYS = (-28, 14)
_TWILIGHT_W_M2 = 50.0


def weather_tokens(conditions: Conditions, periods: Ints, lead_days: Floats) -> Array:
    """Values are in standard deviations of the weeks around, so that one encoder serves any
    climate and season."""
    grid, clear = conditions.grid, clear_sky_ghi(conditions.sun) + _TWILIGHT_W_M2
    windows = periods[:, None, None] + _WINDOWS_H * grid.per_hour
    starts, stops = np.ceil(windows).astype(np.int64).transpose(2, 0, 1)
    season = [(periods + days * grid.per_day).clip(0, grid.size) for days in _SEASON_DAYS]
    values = np.full((len(periods), len(_VARIABLES), len(_WINDOWS_H)), np.nan, np.float32)
    for name, series in _series(conditions.weather):
        is_light = name in WEATHER and WEATHER[name].is_period_mean
        share = series / clear if is_light else series
        centre, square = window_means(np.array([share, share**2]), *season)
        spread = np.sqrt(np.maximum(square - centre**2, 0)) + 1e-6 * np.abs(centre) + 1e-9
        means = window_means(series, starts, stops)
        means /= window_means(clear, starts, stops) if is_light else 1
        values[:, _VARIABLES.index(name)] = (means - centre[:, None]) / spread[:, None]
    return tokens_of(values.reshape(len(periods), -1), lead_days[:, None])


def _series(weather: Mapping[str, Floats]) -> Iterator[tuple[str, Floats]]:
    for name, values in weather.items():
        if name == "wind_direction_deg":
            yield "wind_from_east", np.sin(np.radians(values))
            yield "wind_from_north", np.cos(np.radians(values))
        elif name in _VARIABLES:
            yield name, values
