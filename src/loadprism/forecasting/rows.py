"""A forecast as rows of a table, and what its warnings mean."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from loadprism.forecasting.outages import state_of
from loadprism.forecasting.protocol import QUANTILES, AsOfView, Forecast
from loadprism.forecasting.trajectories import Joint, Sampled, turned
from loadprism.network.grid import instant_of
from loadprism.network.site import Site

_GIVE_RUNS = (
    "'loadprism weather' fetches runs, or pass your own with --weather FILE, where FILE has "
    "issue_time and period_start."
)
_REMEDIES = {
    "abnormal_running": "--normal leaves it out.",
    "reduced_capacity": "--normal restores it.",
    **dict.fromkeys(
        ["weather_stale_1d", "weather_stale_2d", "weather_absent", "all_absent"], _GIVE_RUNS
    ),
}
_MEANINGS = {
    "abnormal_running": "The site is in a load transfer, which may end.",
    "reduced_capacity": "The generator has lately given less than it can.",
    "seen_by_model": "The model was trained on later readings, so it has seen the answer.",
    "power_late_6h": "Readings are at least 6 hours late.",
    "power_stalled_3d": "Readings are at least 3 days late.",
    "power_absent": "There is no usable reading in the last 28 days.",
    "weather_stale_1d": "The newest weather forecast is a day old.",
    "weather_stale_2d": "The newest weather forecast is two days old, or more.",
    "weather_short": "The weather forecast is fresh, but ends a day or more before this one.",
    "temperature_absent": "Temperature is lacking, in the forecast or in the past.",
    "irradiance_absent": "Sunshine and cloud are lacking, in the forecast or in the past.",
    "weather_absent": "Weather is lacking, forecast or past.",
    "all_absent": "There are no recent readings and no weather forecast.",
    "meter_change": "Readings of another scale, sign or clock were left out.",
    "clock_offset": "The readings' stamps are hours off the sun, so no weather was used.",
    "weather_misaligned": "Weather that does not belong to these readings was left out.",
    "weather_ended": "The past weather stops months before the readings do.",
}


def warning_of(known: AsOfView, forecast: Forecast) -> str:
    codes = (finding.code for finding in known.history.findings)
    return joined(state_of(known), *codes, *forecast.warnings)


def joined(*warnings: str) -> str:
    """Each of their codes once, between semicolons."""
    return ";".join(dict.fromkeys(filter(None, ";".join(warnings).split(";"))))


def meaning_of(warning: str) -> str:
    return " ".join(_MEANINGS[code] for code in warning.split(";") if code)


def remedy_for(warning: str) -> str:
    return " ".join(_REMEDIES[code] for code in warning.split(";") if code in _REMEDIES)


def forecast_rows(
    site: Site, origin_s: int, forecast: Joint | Sampled, warning: str, more: Mapping[str, object]
) -> pd.DataFrame:
    """`site`, `origin`, `period_start`, the quantiles as the meter reads, `warning` and more."""
    quantiles_mw = turned(forecast.quantiles_mw, site.meter_sign).T.astype(np.float32) + 0
    return pd.DataFrame(
        {
            "site": site.name,
            "origin": instant_of(origin_s).as_unit("us"),
            "period_start": forecast.grid.times,
            **dict(zip(QUANTILES, quantiles_mw, strict=True)),
            "warning": warning,
            **more,
        }
    )
