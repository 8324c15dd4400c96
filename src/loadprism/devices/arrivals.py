"""Loads that may arrive in numbers, as the mean power of one by time of day and temperature."""

from dataclasses import dataclass

import numpy as np

from loadprism.network.arrays import Floats
from loadprism.physics.heating import HEATING_BASE_C
from loadprism.prepare.conditions import Conditions

_HOURS, _DAYS_C = np.arange(0, 24, 0.5), np.arange(-30.0, 41.0)
_HEAT_LOSS_KW_K, _HOT_WATER_KW = 0.22, 0.25
"""A family house, and 6 kWh of hot water a day."""
_COP_AT_7_C, _COP_PER_K, _COP_RANGE = 3.0, 0.06, (1.5, 3.5)
"""An air-source heat pump on radiators."""
_CAR_KWH_A_DAY, _CAR_MORE_PER_K = 5.5, 0.012
"""11,000 km a year at 0.18 kWh a km, and more for each degree below 15 °C."""


@dataclass(frozen=True)
class Profile:
    hours: Floats
    """Of the local day, ascending: when each step begins."""
    days_c: Floats
    """Mean temperatures of the last 24 hours, ascending."""
    power_kw: Floats
    """(temperatures, hours)"""
    running_kw: float = 0.0
    """What one draws while it is on, which sets the scatter of a few."""

    def mean_kw(self, conditions: Conditions) -> Floats:
        """Between temperatures it is interpolated, and beyond them held."""
        minutes = np.arange(24 * 60)[:, None] + np.arange(0, conditions.grid.step_s // 60, 15)
        steps = np.searchsorted(60 * self.hours, minutes, side="right") - 1
        by_minute = self.power_kw[:, steps].mean(axis=2)
        if len(self.days_c) == 1:
            return np.asarray(by_minute[0, conditions.minute])
        day_c = conditions.drivers.mean("temperature_c", 24)
        place = np.interp(day_c, self.days_c, np.arange(len(self.days_c)))
        below = np.nan_to_num(place).astype(np.int64).clip(max=len(self.days_c) - 2)
        colder, warmer = (by_minute[below + i, conditions.minute] for i in (0, 1))
        return np.asarray(colder + (place - below) * (warmer - colder))


def _through_the_day(floor: float, *peaks: tuple[float, float, float]) -> Floats:
    """With a mean of 1. A peak is its hour, its width in hours and its height."""
    shape = floor + sum(
        height * np.exp(-0.5 * (((_HOURS - hour + 12) % 24 - 12) / width) ** 2)
        for hour, width, height in peaks
    )
    return np.asarray(shape / np.mean(shape))


def _heat_pump() -> Profile:
    """It runs all day, and harder as people get up and come home."""
    heat_kw = _HEAT_LOSS_KW_K * np.maximum(HEATING_BASE_C - _DAYS_C, 0) + _HOT_WATER_KW
    cop = np.clip(_COP_AT_7_C + _COP_PER_K * (_DAYS_C - 7), *_COP_RANGE)
    shape = _through_the_day(1.0, (7.0, 2.0, 0.5), (18.0, 2.5, 0.3))
    return Profile(_HOURS, _DAYS_C, np.outer(heat_kw / cop, shape), running_kw=3.0)


def _car() -> Profile:
    """It is plugged in on coming home, and charges at once."""
    mean_kw = _CAR_KWH_A_DAY / 24 * (1 + _CAR_MORE_PER_K * np.maximum(15 - _DAYS_C, 0))
    shape = _through_the_day(0.15, (18.0, 2.5, 0.6), (22.5, 2.5, 0.8))
    return Profile(_HOURS, _DAYS_C, np.outer(mean_kw, shape), running_kw=5.0)


PROFILES = {"heat_pump": _heat_pump(), "ev": _car()}
