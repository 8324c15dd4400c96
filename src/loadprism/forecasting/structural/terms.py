"""The forecaster's terms. Each is one column, whose coefficient varies smoothly through the day."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from loadprism.convex.columns import Component
from loadprism.network.arrays import Floats, Ints
from loadprism.network.grid import DAY_S, HOUR_S, YEAR_DAYS
from loadprism.network.site import Kind
from loadprism.physics import pv, sky
from loadprism.physics.array import Array, namespace, softplus
from loadprism.physics.heating import cold, warmth
from loadprism.physics.wind import power_curve
from loadprism.prepare.calendar import DAY_TYPES
from loadprism.prepare.conditions import Conditions, during

_CORNER_C = 1.5
_USUAL_AIR_C = 12.0
_SHARE_OF_DAYS_OFF = 0.3


@dataclass(frozen=True)
class Inputs:
    """What the columns are made from. The weather may have leading axes, such as members."""

    conditions: Conditions
    weather: Mapping[str, Array]
    """As `drivers.lagged` returns it."""

    def during(self, start: int, stop: int) -> "Inputs":
        weather = {name: values[start:stop] for name, values in self.weather.items()}
        return Inputs(during(self.conditions, start, stop), weather)

    @cached_property
    def slot(self) -> Ints:
        """The period of the local day."""
        return self.conditions.calendar.minute * 60 // self.conditions.grid.step_s

    @cached_property
    def day_off(self) -> Floats:
        return (self.conditions.calendar.day_type > 0).astype(np.float64)

    @cached_property
    def chill(self) -> Array:
        return _hinge(cold, 24, 15.5, self)

    @cached_property
    def heat(self) -> Array:
        return _hinge(warmth, 6, 19.0, self)

    @cached_property
    def panels(self) -> Array:
        return _plant(self.weather["ghi_w_m2"], self)


@dataclass(frozen=True)
class Term:
    """Penalties are in days of readings, so they suit a site of any size."""

    name: str
    component: Component
    column: Callable[[Inputs], Array]
    ridge: float
    smoothness: float
    """The penalty on the coefficient's change from one half-hour to the next."""
    needs: tuple[str, ...] = ()
    has_capacity: bool = False
    """The ridge pulls towards a fitted, non-negative coefficient for the whole day, not zero."""


def terms_for(kind: Kind, drivers: Collection[str]) -> tuple[Term, ...]:
    """The terms of a site at which these drivers are known."""
    terms = {
        "substation": (*_CLOCK, *_SEASONS, *_WEEK, *_AIR, *_SOLAR, *_WIND),
        "solar": (*_CLOCK, *_SEASONS, *_SOLAR),
        "wind": (_LEVEL, *_SEASONS[:2], *_WIND),
    }[kind]
    return tuple(term for term in terms if set(term.needs) <= set(drivers))


def _hinge(shape: Callable[..., Array], hours: int, base_c: float, x: Inputs) -> Array:
    return shape(x.weather[f"temperature_c/{hours}h"], base_c, _CORNER_C)


def _plant(ghi: Array, x: Inputs) -> Array:
    c = x.conditions
    air_c = x.weather.get("temperature_c", _USUAL_AIR_C)
    return pv.plant(sky.split(ghi, c.sun), c.sun, air_c, c.site.latitude, pv.Plane())


def _wave(cycles: int, phase: float, x: Inputs) -> Floats:
    day = x.conditions.calendar.day
    fraction = np.arange(day.min(), day.max() + 1) / YEAR_DAYS
    return np.asarray(np.sin(2 * np.pi * (cycles * fraction + phase))[day - day.min()])


def _day_off_wave(phase: float, x: Inputs) -> Floats:
    return (x.day_off - _SHARE_OF_DAYS_OFF) * _wave(1, phase, x)


def _cold_wave(phase: float, x: Inputs) -> Array:
    """The same cold draws less before the heating season than in it."""
    return x.chill * _wave(1, phase, x)


def _dusk(elevation_deg: float, x: Inputs) -> Floats:
    return np.asarray(np.clip((np.sin(np.radians(elevation_deg)) - x.conditions.sun.up) * 7, 0, 1))


def _summer_time(x: Inputs) -> Floats:
    """Hours that the clock is ahead of the sun, less a half."""
    c = x.conditions
    offset_s = c.calendar.day * DAY_S + c.calendar.minute * 60 - c.grid.seconds
    return (offset_s / HOUR_S - c.site.longitude / 15 + 12) % 24 - 12.5


def _workday(weekday: int, x: Inputs) -> Floats:
    return np.asarray((x.conditions.calendar.weekday == weekday) * (1 - x.day_off))


def _saturday(x: Inputs) -> Floats:
    """Against the other days off."""
    return np.asarray((x.conditions.calendar.day_type == 1) - x.day_off / 2)


def _holiday(x: Inputs) -> Floats:
    calendar = x.conditions.calendar
    return np.asarray((calendar.day_type == DAY_TYPES.index("holiday")) * (calendar.weekday < 5))


def _quiet_day(x: Inputs) -> Floats:
    return np.asarray((x.conditions.calendar.special_day >= 0) * (1 - x.day_off))


def _christmas(x: Inputs) -> Floats:
    return np.maximum(1 - np.abs(x.conditions.calendar.days_from_christmas - 3) / 10, 0)


def _low_light(x: Inputs) -> Array:
    return namespace(x.weather["ghi_w_m2"]).exp(-x.weather["ghi_w_m2"] / 100)


def _mugginess(hours: int, x: Inputs) -> Array:
    return warmth(x.weather[f"dew_point_c/{hours}h"], 13.0, 2.0)


def _solar_gain(hours: int, x: Inputs) -> Array:
    return x.weather[f"ghi_w_m2/{hours}h"] / 300 * x.chill


def _turbines(half_power_m_s: float, x: Inputs) -> Array:
    return -power_curve(x.weather["wind_m_s"], half_power_m_s)


_T, _DEW, _SUN, _GUST = ("temperature_c",), ("dew_point_c",), ("clearness",), ("wind_m_s",)
_LEVEL = Term("level", "base", lambda x: np.ones(len(x.slot)), 1e-7, 0.01)
_CLOCK = (
    _LEVEL,
    Term("summer_time", "base", _summer_time, 2, 0.6),
    Term("clear_sky", "base", lambda x: sky.clear_sky_ghi(x.conditions.sun) / 1000, 1, 10),
    *(Term(f"dusk/{deg}", "base", partial(_dusk, deg), 1, 30) for deg in (0, 6, 12)),
)
_SEASONS = tuple(
    Term(f"season/{cycles}/{phase}", "base", partial(_wave, cycles, phase), ridge, 6 * ridge)
    for cycles, ridge in ((1, 5), (2, 20), (3, 25), (4, 30))
    for phase in (0.0, 0.25)
)
_WEEK = (
    Term("day_off", "base", lambda x: x.day_off, 0.05, 1.5),
    Term("saturday", "base", _saturday, 0.1, 1.5),
    Term("monday", "base", partial(_workday, 0), 5, 30),
    Term("friday", "base", partial(_workday, 4), 5, 30),
    Term("holiday", "base", _holiday, 1, 3),
    Term("quiet_day", "base", _quiet_day, 1, 3),
    Term("christmas", "base", _christmas, 0.5, 3),
    *(Term(f"day_off_season/{p}", "base", partial(_day_off_wave, p), 8, 60) for p in (0.0, 0.25)),
)
_AIR = (
    *(
        Term(f"cold/{hours}h/{base_c}", "heating", partial(_hinge, cold, hours, base_c), r, 10, _T)
        for base_c, spans_h, r in ((15.5, (1, 6, 24, 72, 168), 0.7), (7.0, (6, 24), 1.5))
        for hours in spans_h
    ),
    *(
        Term(
            f"warm/{hours}h/{base_c}", "cooling", partial(_hinge, warmth, hours, base_c), r, 10, _T
        )
        for base_c, spans_h, r in (
            (15.0, (1, 24), 0.4),
            (19.0, (1, 6, 24, 72), 0.07),
            (24.0, (1, 24), 0.1),
        )
        for hours in spans_h
    ),
    *(Term(f"muggy/{h}h", "cooling", partial(_mugginess, h), 0.15, 30, _DEW) for h in (2, 24)),
    *(Term(f"cold_season/{p}", "heating", partial(_cold_wave, p), 3, 30, _T) for p in (0.0, 0.25)),
    # Storage heaters switch on sharply, by a clock that ignores summer time.
    Term("storage", "heating", lambda x: x.chill, 1, 0.3, _T),
    Term("storage_clock", "heating", lambda x: x.chill * _summer_time(x), 1, 0.5, _T),
    Term("day_off_cold", "heating", lambda x: (x.day_off - 0.3) * x.chill, 1, 30, _T),
    Term("day_off_warm", "cooling", lambda x: (x.day_off - 0.3) * x.heat, 0.7, 30, _T),
    *(Term(f"gain/{h}h", "heating", partial(_solar_gain, h), 1, 30, _T + _SUN) for h in (6, 24)),
    Term("glare", "cooling", lambda x: x.weather["ghi_w_m2/6h"] / 300 * x.heat, 0.7, 30, _T + _SUN),
    Term(
        "draught", "heating", lambda x: x.weather["wind_m_s/6h"] / 10 * x.chill, 2, 30, _T + _GUST
    ),
    Term("low_light", "base", _low_light, 1.5, 30, _SUN),
)
_SOLAR = (
    Term("pv/point", "pv", lambda x: -x.panels, 0.3, 10, _SUN, True),
    Term("pv/area", "pv", lambda x: -_plant(x.weather["area_ghi_w_m2"], x), 0.3, 10, _SUN, True),
    Term("pv/flat", "pv", lambda x: -x.weather["area_ghi_w_m2"] / 1000, 0.3, 10, _SUN, True),
    Term("pv/bright", "pv", lambda x: -softplus(x.panels - 0.5, 0), 0.3, 10, _SUN),
)
_WIND = tuple(
    Term(f"wind/{speed}", "wind", partial(_turbines, speed), 10, 300, _GUST, True)
    for speed in (6.0, 8.5, 11.0)
)
