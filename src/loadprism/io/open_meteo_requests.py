"""The questions that loadprism puts to Open-Meteo's services."""

import datetime as dt
from collections.abc import Mapping
from dataclasses import dataclass, replace

import pandas as pd

type Position = tuple[float, float]

ARCHIVE_DELAY_DAYS, SATELLITE_DELAY_DAYS = 6, 2
PAST_DAYS = 7
"""A forecast brings the days that the archive does not have yet."""
MODEL = "ecmwf_ifs"
"""The one whose past runs go furthest back, so that an archive is all of one model."""
FIRST_RUN = pd.Timestamp("2024-03-14", tz="UTC")
FIRST_SATELLITE = pd.Timestamp("1983-01-02", tz="UTC")
SATELLITE_REACH_DEG = 65
"""SARAH-3 covers this far from the equator, and from Greenwich."""

_HOURLY = (
    "temperature_2m",
    "shortwave_radiation",
    "cloud_cover",
    "dew_point_2m",
    "wind_speed_100m",
)
_FORECAST_DAYS, _PAST_RUN_DAYS = 16, 15


@dataclass(frozen=True)
class Request:
    """A question about one place."""

    host: str
    endpoint: str
    place: Position
    parameters: Mapping[str, str | int]
    days: int
    settled: bool = False
    """Whether the answer will never change, once it has no gaps."""
    variables: tuple[str, ...] = _HOURLY

    @property
    def query(self) -> dict[str, str | int | float]:
        where = {"latitude": self.place[0], "longitude": self.place[1]}
        form = {"wind_speed_unit": "ms", "timeformat": "unixtime"}
        return {**where, "hourly": ",".join(self.variables), **form, **self.parameters}

    def calls(self, members: int) -> float:
        """What it counts against the quota."""
        return max(1, len(self.variables) * members / 10 * max(1, self.days / 14))


def history_request(place: Position, first: dt.date, last: dt.date, today: dt.date) -> Request:
    """One reanalysis throughout: the default blends models, which puts steps in a long record."""
    asked = {"start_date": f"{first}", "end_date": f"{last}", "models": "era5_seamless"}
    settled = (today - last).days > 2 * ARCHIVE_DELAY_DAYS
    return Request("archive-api", "archive", place, asked, (last - first).days + 1, settled)


def satellite_request(place: Position, first: dt.date, last: dt.date, today: dt.date) -> Request:
    same = history_request(place, first, last, today)
    asked = {**same.parameters, "models": "eumetsat_sarah3"}
    return replace(same, host="satellite-api", parameters=asked, variables=("shortwave_radiation",))


def forecast_request(place: Position, model: str) -> Request:
    """The latest run. Days count from midnight, so 14 days ahead needs more than 14."""
    asked = {"forecast_days": _FORECAST_DAYS, "past_days": PAST_DAYS}
    return Request("api", "forecast", place, {**asked, "models": model}, sum(asked.values()))


def ensemble_request(place: Position, model: str) -> Request:
    """Without past days: members are kept for too few of them to meet the reanalysis."""
    asked: dict[str, str | int] = {"forecast_days": _FORECAST_DAYS, "models": model}
    return Request("ensemble-api", "ensemble", place, asked, _FORECAST_DAYS)


def past_run_request(place: Position, model: str, day: dt.date) -> Request:
    """The run that was initialised at that day's midnight, UTC."""
    asked: dict[str, str | int] = {"run": f"{day}T00:00", "models": model}
    asked["forecast_days"] = _PAST_RUN_DAYS
    return Request("single-runs-api", "forecast", place, asked, _PAST_RUN_DAYS, settled=True)
