"""The four kinds of weather that drive power, whichever variables they were given as."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d

from loadprism.network.arrays import Floats
from loadprism.physics.sky import clear_sky_ghi
from loadprism.prepare.conditions import Conditions
from loadprism.prepare.series import accumulated

type Series = Mapping[str, Floats]
"""Series by name, with periods on the last axis."""


class Driver(NamedTuple):
    """How a kind of weather behaves at middle latitudes, until a site's own record says more."""

    bounds: tuple[float, float]
    spread: float
    """The standard deviation about the seasonal normal."""
    memory_days: float
    """In which a departure from normal decays to 1/e."""
    skill: float
    """The correlation of a run's first daily mean with the truth."""
    detail_skill: float
    """The same for its swings about that mean."""
    skill_days: float
    """The lead by which `skill` has fallen to 1/e of itself."""


# Skills come from `nyc`'s runs before its scored origins. The rest are middle-latitude norms.
DRIVERS = {
    "temperature_c": Driver(
        (-70, 60), spread=3.5, memory_days=3.0, skill=0.96, detail_skill=0.68, skill_days=9.7
    ),
    "dew_point_c": Driver(
        (-80, 40), spread=4.0, memory_days=2.5, skill=0.95, detail_skill=0.55, skill_days=9.7
    ),
    "clearness": Driver(
        (0, 1.3), spread=0.25, memory_days=1.0, skill=0.78, detail_skill=0.35, skill_days=7.0
    ),
    "hub_wind_m_s": Driver(
        (0, 60), spread=3.0, memory_days=1.0, skill=0.9, detail_skill=0.55, skill_days=7.5
    ),
}
_DUSK_W_M2 = 5.0
_AREA_HOURS = 5
"""Roofs spread around one weather point see each cloud at different times."""
_DIMMEST_W_M2 = 20.0


def drivers_of(conditions: Conditions) -> dict[str, Floats]:
    """Each driver that is ever known; NaN where it is not."""
    drivers = {
        "temperature_c": conditions.temperature_c,
        "dew_point_c": conditions.dew_point_c,
        "clearness": _clearness(conditions),
        "hub_wind_m_s": conditions.hub_wind_m_s,
    }
    return {name: values for name, values in drivers.items() if not np.isnan(values).all()}


def _clearness(conditions: Conditions) -> Floats:
    """Irradiance as a share of a clear sky's, carried through the night."""
    ghi, clear = conditions.ghi_w_m2, clear_sky_ghi(conditions.sun)
    known = ~np.isnan(ghi)
    lit = np.flatnonzero(known & (clear > _DIMMEST_W_M2))
    if not len(lit):
        return np.full(len(ghi), np.nan)
    share = np.minimum(ghi[lit] / clear[lit], DRIVERS["clearness"].bounds[1])
    return np.asarray(np.where(known, np.interp(np.arange(len(ghi)), lit, share), np.nan))


def driver_for(need: str) -> str:
    """The series that a device's driver is forecast as."""
    return "clearness" if need == "ghi_w_m2" else need


def as_weather(series: Series, conditions: Conditions) -> Conditions:
    """The conditions with these series for their weather: the inverse of `drivers_of`."""
    weather = {"wind_speed_100m_m_s" if k == "hub_wind_m_s" else k: v for k, v in series.items()}
    if "clearness" in weather:
        weather["ghi_w_m2"] = weather.pop("clearness") * clear_sky_ghi(conditions.sun)
    return replace(conditions, weather=weather)


class Lagged:
    """Series without gaps, and their decaying means. They may have leading axes, such as members.

    `before` holds the periods that lead up to these.
    """

    def __init__(
        self, series: Series, conditions: Conditions, before: Lagged | None = None
    ) -> None:
        self.series, self.conditions, self._before = dict(series), conditions, before
        if "clearness" in series:
            clear = clear_sky_ghi(conditions.sun)
            ghi = self.series["ghi_w_m2"] = series["clearness"] * clear
            size = _AREA_HOURS * conditions.grid.per_hour + 1
            around = [uniform_filter1d(light, size, mode="constant") for light in (ghi, clear)]
            self.series["area_ghi_w_m2"] = clear * around[0] / (around[1] + _DUSK_W_M2)
        self._means = {(name, 0): values.astype(np.float32) for name, values in self.series.items()}

    def mean(self, name: str, hours: int = 0) -> np.ndarray | None:
        """None for a series that is not known. Single precision is ample, and far quicker."""
        if (name, hours) not in self._means and (values := self._means.get((name, 0))) is not None:
            keep = 1 - 1 / (1 + hours * self.conditions.grid.per_hour)
            earlier = self._before.mean(name, hours) if self._before else None
            steps = (1 - keep) * values.astype(np.float64)
            steps[..., :1] += keep * (values[..., :1] if earlier is None else earlier[-1:])
            self._means[name, hours] = accumulated(steps, keep).astype(np.float32)
        return self._means.get((name, hours))
