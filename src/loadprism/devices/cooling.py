"""Air conditioning: demand that follows warmth."""

from dataclasses import dataclass

import numpy as np

from loadprism.devices.device import SHARE_OF_DAYS_OFF, Device, ForecastColumns, Penalty, Simulated
from loadprism.devices.quantity import SLOPE, Family, Quantity, daily_slope, weighted
from loadprism.network.arrays import Floats, Mask
from loadprism.physics.array import Array
from loadprism.physics.heating import warmth
from loadprism.prepare.conditions import Conditions, Drivers
from loadprism.prepare.series import distinct

_WARM_C, _LEAST_WARM_DAYS = 23.0, 5
_WARM_DAY_C = 20.0

# A forecast has more bases, and allows for damp and sun. Set on periods that no backtest scores.
_FORECAST_BASES = (
    (15.0, (1, 24), Penalty(ridge=0.4, smoothness=10)),
    (19.0, (1, 6, 24, 72), Penalty(ridge=0.07, smoothness=10)),
    (24.0, (1, 24), Penalty(ridge=0.1, smoothness=10)),
)
_MUGGY_C, _MUGGY_CORNER_C = 13.0, 2.0
_MUGGY = Penalty(ridge=0.15, smoothness=30)
_HABIT = Penalty(ridge=0.7, smoothness=30)
_BRIGHT_W_M2 = 300


def _slope(conditions: Conditions, rows: Mask) -> Floats:
    return daily_slope(conditions, rows, (_WARM_DAY_C, np.inf))


_SLOPE = Quantity(
    "cooling_slope",
    "Cooling",
    f"How much more a day above {_WARM_DAY_C:g} °C draws on average for being 10 °C hotter.",
    SLOPE,
    Family(
        "cooling",
        "Cooling",
        "cooling of the model's own form",
        "humidity, or cooling that saturates",
        truth="T-all",
        decides=False,
    ),
    weights=_slope,
    otherwise=f"Too few days had a mean above {_WARM_DAY_C:g} °C.",
)


@dataclass(frozen=True)
class Cooling(Device):
    """Per band, slopes on warmth. Two bases let it steepen in a heat wave."""

    hours: tuple[int, ...] = (3, 24)
    bases_c: tuple[float, ...] = (18.0, 23.0)

    name, label, colour, sign = "cooling", "Cooling", "#4aa3d8", 1
    needs = ("temperature_c",)
    quantities = (_SLOPE,)
    per_band = True
    in_reference = False
    transfer_margin = 0.5  # as for heating
    demo_share = 0.0

    def shapes(self, drivers: Drivers) -> list[Array]:
        means_c = [drivers.mean("temperature_c", hours) for hours in self.hours]
        corner_c = drivers.temperature_error_c
        return [warmth(mean_c, base_c, corner_c) for base_c in self.bases_c for mean_c in means_c]

    def can_show(self, conditions: Conditions, rows: Mask) -> bool:
        warm_days = distinct(conditions.calendar.day[rows & (conditions.temperature_c > _WARM_C)])
        return len(warm_days) >= _LEAST_WARM_DAYS

    def why_withheld(self, conditions: Conditions, rows: Mask) -> str | None:
        if self.can_show(conditions, rows):
            return None
        return f"Too little warm weather: under {_LEAST_WARM_DAYS} days passed {_WARM_C:g} °C."

    def sized(self, conditions: Conditions, power_mw: Floats) -> Simulated:
        slope = weighted(_SLOPE, conditions, power_mw)
        return Simulated(power_mw, {} if np.isnan(slope) else {_SLOPE.name: slope})

    def forecast_columns(self, drivers: Drivers, conditions: Conditions) -> ForecastColumns:
        for base_c, hours, penalty in _FORECAST_BASES:
            yield from ((shape, penalty) for shape in Cooling(hours, (base_c,)).shapes(drivers))
        for lag_h in (2, 24):
            yield warmth(drivers.mean("dew_point_c", lag_h), _MUGGY_C, _MUGGY_CORNER_C), _MUGGY
        (heat,) = Cooling((6,), (19.0,)).shapes(drivers)
        yield heat * (conditions.day_off - SHARE_OF_DAYS_OFF), _HABIT
        yield heat * drivers.mean("ghi_w_m2", 6) / _BRIGHT_W_M2, _HABIT
