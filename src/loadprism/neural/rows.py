"""A structural forecast and its inputs, as one row of arrays for each period.

Power is import positive, and in units of the structural band's half-width in that period. Sites
of any size and kind therefore look alike, and the untrained model has nothing to learn about scale.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d

from loadprism.devices import DEVICES
from loadprism.forecasting.baselines import analogue
from loadprism.forecasting.protocol import HORIZON_DAYS, MEDIAN, PERCENTILES, AsOfView
from loadprism.forecasting.structural.drivers import DRIVERS
from loadprism.forecasting.structural.forecaster import ForecastDetails
from loadprism.forecasting.structural.model import Flows
from loadprism.network.arrays import Floats, Ints
from loadprism.network.network import SiteData
from loadprism.network.site import Site
from loadprism.neural.nodes import Air, LocalTime, unit_power
from loadprism.neural.places import MOST_FACTS, UNSEEN, Places
from loadprism.neural.reading_tokens import reading_tokens
from loadprism.neural.tokens import padded_to
from loadprism.neural.weather_tokens import weather_tokens
from loadprism.physics.array import Array
from loadprism.prepare.calendar import DAY_TYPES
from loadprism.prepare.conditions import Conditions, during

KINDS = ("substation", "solar", "wind")
USUAL_SPREAD = Air(*(DRIVERS[name].spread for name in Air._fields))
"""Of the weather about its normal."""
_USUAL_AIR = Air(12.0, 0.6, 7.0)
_LEAST_UNIT_POINTS = 0.05
_REACTIVE_POINTS = 2.0
_SIZE_RIDGE = 0.02


class Patterns(NamedTuple):
    """Shapes in power, of which the head may add a little or take a little away."""

    tracked: Array
    ramp: Array
    ripple: Array
    hump: Array
    unusual: Array
    drawn: Array
    generation: Array
    analogue: Array


class Situation(NamedTuple):
    """How much is known, and how sure the structural forecast is."""

    lead: Array
    first_hours: Array
    wait: Array
    is_observed: Array
    relative_width: Array
    skew: Array
    analogue_width: Array
    sun_height: Array


class Rows(NamedTuple):
    """The model's input. A field named after a tuple has that tuple's fields on its last axis."""

    weather: Array
    readings: Array
    clock: Array
    identity: Array
    kind: Array
    facts: Array
    air: Array
    """The structural forecaster's expectation: climatology, when it has no run."""
    air_anomaly: Array
    air_spread: Array
    sun: Array
    latitude: Array
    sizes: Array
    """Of each device, from the structural fit."""
    net: Array
    reactive: Array
    """Zero at a signed meter."""
    patterns: Array
    situation: Array
    offsets: Array
    """The structural quantiles less their median."""

    def at(self, index: Ints | slice) -> "Rows":
        return Rows(*(field[index] for field in self))

    def located(self, site: Site, places: Places) -> "Rows":
        """With what a model knows of the site."""
        return self._replace(
            identity=np.full_like(self.identity, places.identity(site)),
            facts=np.full_like(self.facts, places.describe(site)),
        )


def joined(parts: Sequence[Rows]) -> Rows:
    def join(arrays: Sequence[Array]) -> Array:
        if arrays[0].ndim == 3:
            size = max(tokens.shape[1] for tokens in arrays)
            arrays = [padded_to(tokens, size) for tokens in arrays]
        return np.concatenate(arrays)

    return Rows(*map(join, zip(*parts, strict=True)))


def import_positive(known: AsOfView, quantiles_mw: Floats) -> Floats:
    """Ordered quantiles from the meter's convention, or back to it."""
    return known.history.site.meter_sign * quantiles_mw[:, :: known.history.site.meter_sign]


def unit_mw_of(details: ForecastDetails) -> Floats:
    """Each period's unit of power, in MW."""
    return _half_width(details.forecast.quantiles_mw) + _LEAST_UNIT_POINTS * details.point_mw


def rows_of(known: AsOfView, details: ForecastDetails, data: SiteData, periods: Ints) -> Rows:
    """The rows of these periods of the horizon, for a site that is yet to be `located`."""
    site, now, size = known.history.site, known.history.grid.size, known.horizon.size
    ahead = during(known.conditions, now, now + size)
    quantiles_mw = import_positive(known, details.forecast.quantiles_mw)
    median_mw, unit_mw = quantiles_mw[:, MEDIAN], unit_mw_of(details)
    flows = Flows.of(details.parts_mw)
    analogue_mw = import_positive(known, analogue(known).quantiles_mw)
    air, anomaly, spread = _outlook(details, now, size)
    unsigned = known.history.unsigned

    def table(columns: Sequence[Array], unit: Array = 1.0) -> Array:
        return np.stack([np.broadcast_to(c / unit, size)[periods] for c in columns], axis=-1)

    def everywhere(value: Array) -> Array:
        return np.broadcast_to(value, (len(periods), *np.shape(value)))

    rows = Rows(
        weather=weather_tokens(known, data, periods),
        readings=reading_tokens(known, details, periods, median_mw[periods], unit_mw[periods]),
        clock=table(_clock(ahead)),
        identity=everywhere(UNSEEN),
        kind=everywhere(KINDS.index(site.kind)),
        facts=everywhere(np.full(MOST_FACTS, np.nan)),
        air=table(air),
        air_anomaly=table(anomaly),
        air_spread=table(spread),
        sun=table(ahead.sun),
        latitude=everywhere(site.latitude),
        sizes=table(list(_sizes_mw(ahead, air, details.parts_mw)), unit_mw),
        net=(np.copysign(median_mw, flows.net) / unit_mw)[periods],
        reactive=(unsigned * _REACTIVE_POINTS * details.point_mw / unit_mw)[periods],
        patterns=table(_patterns(median_mw, flows, analogue_mw[:, MEDIAN]), unit_mw),
        situation=table(_situation(known, details, quantiles_mw, analogue_mw)),
        offsets=table(list(quantiles_mw.T - median_mw), unit_mw),
    )
    return Rows(*(field.astype(np.float32) for field in rows))


def _half_width(quantiles: Floats) -> Floats:
    return (quantiles[:, PERCENTILES.index(90)] - quantiles[:, PERCENTILES.index(10)]) / 2


def _clock(ahead: Conditions) -> LocalTime:
    calendar = ahead.calendar
    return LocalTime(
        calendar.minute / (24 * 60),
        calendar.weekday,
        calendar.year_fraction + (ahead.site.latitude < 0) / 2,
        calendar.day_type == DAY_TYPES.index("holiday"),
        calendar.special_day >= 0,
        calendar.days_from_christmas,
        calendar.days_from_easter,
    )


def _outlook(details: ForecastDetails, now: int, size: int) -> tuple[Air, Air, Air]:
    """The members' mean, its departure from normal, and their spread."""
    weather, columns = details.weather, []
    for name, usual, usual_spread in zip(Air._fields, _USUAL_AIR, USUAL_SPREAD, strict=True):
        if name in weather.members:
            mean, spread = weather.members[name].mean(axis=0), weather.members[name].std(axis=0)
            columns.append((mean, mean - weather.normals[name][now:], spread))
        else:
            columns.append((np.full(size, usual), np.zeros(size), np.full(size, usual_spread)))
    mean, anomaly, spread = (Air(*column) for column in zip(*columns, strict=True))
    return mean, anomaly, spread


def _sizes_mw(ahead: Conditions, air: Air, parts_mw: Mapping[str, Floats]) -> Floats:
    """The size at which each node best matches the structural component, by time of day."""
    shapes = unit_power(air, ahead.sun, ahead.site.latitude, _clock(ahead)).T
    flows_mw = np.array(
        [parts_mw.get(device.name, np.zeros(ahead.grid.size)) for device in DEVICES]
    )
    sizes_mw = _by_time_of_day(shapes * flows_mw) / (_by_time_of_day(shapes**2) + _SIZE_RIDGE**2)
    return np.maximum(sizes_mw, 0.0)


def _by_time_of_day(series: Floats) -> Floats:
    """Each period's mean with the same period of the horizon's other days."""
    return np.tile(series.reshape(*series.shape[:-1], HORIZON_DAYS, -1).mean(axis=-2), HORIZON_DAYS)


def _patterns(median_mw: Floats, flows: Flows, analogue_mw: Floats) -> Patterns:
    per_hour = len(median_mw) // HORIZON_DAYS // 24
    near_mw, far_mw = (uniform_filter1d(median_mw, hours * per_hour + 1) for hours in (2, 8))
    return Patterns(
        tracked=median_mw - flows.net,
        ramp=np.gradient(median_mw),
        ripple=2 * (near_mw - median_mw),
        hump=far_mw - near_mw,
        unusual=median_mw - _by_time_of_day(median_mw),
        drawn=flows.drawn - _by_time_of_day(flows.drawn),
        generation=-flows.generated / 4,
        analogue=analogue_mw - median_mw,
    )


def _situation(
    known: AsOfView, details: ForecastDetails, quantiles_mw: Floats, analogue_mw: Floats
) -> Situation:
    grid, unit_mw = known.horizon, unit_mw_of(details)
    lead_days = (np.arange(grid.size) + 1) / grid.per_day
    low, median, high = (quantiles_mw[:, PERCENTILES.index(p)] for p in (10, 50, 90))
    return Situation(
        lead=np.log1p(lead_days) - 1.5,
        first_hours=2 * np.exp(-4 * (lead_days + details.wait_days)),
        wait=min(np.log1p(details.wait_days), 4.0) / 2,
        is_observed=float(known.runs.is_observed),
        relative_width=2 * np.log(unit_mw / unit_mw.mean()).clip(-2, 2),
        skew=2 * (low + high - 2 * median) / unit_mw,
        analogue_width=np.log(_half_width(analogue_mw) / unit_mw + 0.2).clip(max=2),
        sun_height=2 * known.conditions.sun.up[-grid.size :],
    )
