"""Whether weather in an assumed unit is possible for its latitude and season."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from loadprism.io.weather.variables import REMEDY
from loadprism.network.errors import InputError
from loadprism.network.grid import YEAR_DAYS

_TOP_W_M2, _TWILIGHT_W_M2 = 1413, 50
"""The sun above the air in January, and an allowance for light from a sun on the horizon."""
_LATITUDES = (20, 35, 50, 65, 80)
_WARMEST_WINTER_C, _WARMEST_SUMMER_C = (45, 28, 19, 12, 6), (52, 52, 42, 35, 20)
"""Rough bounds at those latitudes, chosen near the record highs."""


def possible(
    read: Callable[[], pd.DataFrame], doubted: Mapping[str, str], latitude: float
) -> pd.DataFrame:
    """The weather, unless over a fifth of a doubted variable's positive values are too high."""
    frame = read()
    if np.isnan(latitude) or not doubted:
        return frame
    day = frame["period_start"].dt.day_of_year.to_numpy()
    # The sun's declination follows Cooper (1969), and the air's warmth lags it by a month.
    sun, air = (np.sin(2 * np.pi * (day + 284 - lag) / YEAR_DAYS) for lag in (0, 30))
    winter, summer = (
        np.interp(abs(latitude), _LATITUDES, c) for c in (_WARMEST_WINTER_C, _WARMEST_SUMMER_C)
    )
    noon = np.cos(np.radians(latitude - 23.45 * sun)).clip(0)
    warmest = winter + (summer - winter) * (1 + np.sign(latitude) * air) / 2
    bounds = {
        "ghi_w_m2": (_TOP_W_M2 * noon + _TWILIGHT_W_M2, "W/m²", "kJ/m², or an hour's: J/m²/h"),
        "temperature_c": (warmest, "°C", "°F, or 0.1 °C"),
    }
    for variable in bounds.keys() & doubted.keys() & set(frame):
        (bound, unit, likely), values = bounds[variable], frame[variable].to_numpy()
        if np.count_nonzero(over := values > bound) > 0.2 * np.count_nonzero(values > 0):
            at = np.flatnonzero(over)[values[over].argmax()]
            raise InputError(
                f"{doubted[variable]}: {values[at]:,.0f} {unit} is impossible in "
                f"{frame['period_start'].iloc[at]:%B} at latitude {latitude:g}. Check the "
                f"latitude. The unit may be {likely}. {REMEDY}"
            )
    return frame
