"""The model's input: a row of arrays for each period, and what holds for the site throughout."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from loadprism.devices.layout import Bands
from loadprism.forecasting.protocol import AsOfView
from loadprism.forecasting.structural.climate import normal
from loadprism.forecasting.structural.drivers import DRIVERS, Series, drivers_of
from loadprism.forecasting.structural.outlook import WeatherOutlook
from loadprism.neighbours.nearby import MOST_NEARBY, Link, Nearby
from loadprism.network.arrays import Floats, Ints
from loadprism.network.grid import DAY_S
from loadprism.network.site import Site
from loadprism.neural.nodes import LAGS_H, Air, LocalTime
from loadprism.neural.places import Places
from loadprism.neural.tokens import padded_to
from loadprism.neural.weather_tokens import weather_tokens
from loadprism.physics.array import Array
from loadprism.prepare.calendar import DAY_TYPES
from loadprism.prepare.conditions import Conditions
from loadprism.prepare.series import padded, trailing_mean

KINDS = ("substation", "solar", "wind")
"""Those that weather drives. The model leaves the others alone."""
UNIT_POINTS = 25.0
"""The model's unit of power, so that sites of any size look alike."""
USUAL_SPREAD = np.array([DRIVERS[name].spread for name in Air._fields], np.float32)
"""Of `Air` about its normal."""
_USUAL = {"temperature_c": 12.0, "clearness": 0.6, "hub_wind_m_s": 7.0, "dew_point_c": 6.0}
_NO_RUN_DAYS = 10
"""The age of a run that says as little as none."""


class Rows(NamedTuple):
    weather: Array
    """Tokens."""
    neighbours: Array
    """`Nearby.values`. One that is NaN has no token."""
    metered_sky: Array
    """What the neighbours' sky adds to the clearness."""
    clock: Array
    """The fields of `LocalTime`."""
    band: Array
    sun: Array
    air: Array
    """As given, or as the structural forecaster expects it: climatology, without a run."""
    anomaly: Array
    """Of that from the normal, over `USUAL_SPREAD`."""
    is_given: Array
    """For each field of `Air`, whether it was observed or forecast."""
    lags_c: Array
    dew_point_c: Array
    day_clearness: Array
    lead_days: Array
    """Since the run's issue; 0 for observed weather."""

    def at(self, index: Ints | slice) -> Rows:
        return Rows(*(field[index] for field in self))


class Whereabouts(NamedTuple):
    """Of a site, or of each row's site."""

    identity: Array
    kind: Array
    facts: Array
    latitude: Array
    links: Array
    """`Nearby.links`."""


def whereabouts(site: Site, places: Places, links: np.ndarray | None = None) -> Whereabouts:
    none = np.zeros((MOST_NEARBY, len(Link._fields)))
    fields = places.describe(site), site.latitude, none if links is None else links
    numbers = places.identity(site), KINDS.index(site.kind)
    return Whereabouts(*map(np.int32, numbers), *(np.asarray(f, np.float32) for f in fields))


def joined(parts: Sequence[Rows]) -> Rows:
    size = max(part.weather.shape[1] for part in parts)
    parts = [part._replace(weather=padded_to(part.weather, size)) for part in parts]
    return Rows(*map(np.concatenate, zip(*parts, strict=True)))


def past_rows(
    conditions: Conditions, periods: Ints, under_sky: Conditions, nearby: Nearby | None
) -> Rows:
    """Under observed weather. `under_sky` is the same with any sky from the meters."""
    given = drivers_of(conditions)
    normals = {name: normal(values, conditions.grid)[0] for name, values in given.items()}
    rows = _rows(conditions, periods, given, normals, np.zeros(len(periods)))
    if under_sky.metered_sky:
        shift = drivers_of(under_sky)["clearness"][periods] - Air(*rows.air.T).clearness
        rows = rows._replace(metered_sky=np.nan_to_num(shift).astype(np.float16))
    return rows._replace(neighbours=nearby.values[periods].astype(np.float16)) if nearby else rows


def forecast_rows(known: AsOfView, outlook: WeatherOutlook, periods: Ints) -> Rows:
    """Of the view's grid: observed weather up to the origin, and then the newest run's."""
    grid, runs, now = known.conditions.grid, known.runs, known.history.grid.size
    weather = {}
    for name in known.conditions.weather.keys() | runs.variables.keys():
        members = runs.newest(name, now, grid.size - now)
        ahead = members.mean(axis=0) if len(members) else np.full(grid.size - now, np.nan)
        weather[name] = np.append(padded(known.conditions.weather.get(name), now), ahead)
    lead_days = np.zeros(len(periods))
    if not runs.is_observed:
        issue_s = runs.issue_s[-1] if len(runs.issue_s) else known.origin_s - _NO_RUN_DAYS * DAY_S
        lead_days = (periods >= now) * (grid.seconds[periods] - issue_s) / DAY_S
    conditions = replace(known.conditions, weather=weather)
    return _rows(conditions, periods, outlook.expected, outlook.normals, lead_days)


def _rows(
    conditions: Conditions, periods: Ints, given: Series, normals: Series, lead_days: Floats
) -> Rows:
    grid, calendar, count = conditions.grid, conditions.calendar, len(periods)
    usual: Mapping[str, Floats] = {name: np.full(grid.size, v) for name, v in _USUAL.items()} | {
        **normals
    }
    felt = {
        name: np.where(np.isnan(v := given.get(name, usual[name])), usual[name], v)
        for name in usual
    }
    air_c, raw = felt["temperature_c"], drivers_of(conditions)
    clock = LocalTime(
        calendar.minute / (24 * 60),
        calendar.weekday,
        calendar.year_fraction + (conditions.site.latitude < 0) / 2,
        calendar.day_type == DAY_TYPES.index("holiday"),
        calendar.special_day >= 0,
        calendar.days_from_christmas,
        calendar.days_from_easter,
    )

    def table(columns: Sequence[Floats], kind: type = np.float16) -> np.ndarray:
        return np.stack([column[periods] for column in columns], axis=-1).astype(kind)

    return Rows(
        weather=weather_tokens(conditions, periods, lead_days),
        neighbours=np.full((count, MOST_NEARBY), np.nan, np.float16),
        metered_sky=np.zeros(count, np.float16),
        clock=table(clock),
        band=Bands().of(calendar)[periods].astype(np.int8),
        sun=table(conditions.sun),
        air=table([felt[name] for name in Air._fields]),
        anomaly=(table([felt[k] - usual[k] for k in Air._fields]) / USUAL_SPREAD).astype(
            np.float16
        ),
        is_given=table(
            [1.0 - np.isnan(padded(raw.get(k), grid.size)) for k in Air._fields], np.int8
        ),
        lags_c=table([trailing_mean(air_c, h * grid.per_hour or 1) - air_c for h in LAGS_H]),
        dew_point_c=felt["dew_point_c"][periods].astype(np.float16),
        day_clearness=trailing_mean(felt["clearness"], grid.per_day)[periods].astype(np.float16),
        lead_days=lead_days.astype(np.float16),
    )
