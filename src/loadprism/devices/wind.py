"""Wind turbines, and the demand that rises with the wind and would hide them."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from loadprism.devices.columns import Columns, Term
from loadprism.devices.device import Device, Installation, Penalty, Simulated, shapes_under
from loadprism.devices.layout import Layout
from loadprism.devices.quantity import Allowance, Family, Interval, Quantity
from loadprism.network.arrays import Floats
from loadprism.physics.array import Array
from loadprism.physics.heating import cold
from loadprism.physics.wind import power_curve, power_curves
from loadprism.prepare.conditions import Conditions, Drivers

_TYPICAL_M_S, _SIMULATED_M_S = 9.0, 8.5
_ERROR = 0.12  # a typical miss of hourly output from reanalysis wind
_ALLOWANCE = Allowance(below=0.1, above=0.2, imitated_points=1.5, least_points=3.0)
"""`kelmarsh`, hidden in real demand, reads a tenth low."""


@dataclass(frozen=True)
class Wind(Device):
    """A capacity for each of several power curves."""

    half_power_m_s: tuple[float, ...] = (5.0, 7.0, 9.0, 11.0, 14.0)

    name, label, colour, sign = "wind", "Wind", "#2f9e8f", -1
    needs = ("hub_wind_m_s",)
    quantities = (
        Quantity(
            "wind_capacity",
            "Wind capacity",
            "Output in the best conditions.",
            family=Family(
                "wind",
                "Wind capacity",
                "turbines of another curve, in another wind",
                "curtailment or outages",
                truth="T-all",
                precise=0.2,
                decides=False,
            ),
            total="Hidden wind",
            is_latest=True,
        ),
    )
    kind = "wind"
    in_reference = False
    least_points = 3.0  # less is as likely to be a breeze's effect on demand
    transfer_margin = 0.25
    demo_share = 0.0
    penalty = Penalty(ridge=10, smoothness=300, has_capacity=True)

    def shapes(self, drivers: Drivers) -> list[Array]:
        return power_curves(drivers.mean("hub_wind_m_s"), self.half_power_m_s)

    def typical(self, drivers: Drivers) -> Array:
        return Wind((_TYPICAL_M_S,)).shapes(drivers)[0]

    def terms(
        self, conditions: Conditions, *, reference: bool = False, pinned: Floats | None = None
    ) -> list[Term]:
        if conditions.site.kind == self.kind:
            return [self]
        return [self, _WindChill(float(np.nanmean(_windiness(conditions))))]

    def allowance(
        self, quantity: Quantity, noise: Mapping[str, Interval], conditions: Conditions
    ) -> Allowance:
        return _ALLOWANCE

    def error(self, conditions: Conditions) -> float:
        return _ERROR

    def simulate(
        self, conditions: Conditions, installed: Installation, rng: np.random.Generator
    ) -> Simulated:
        output = power_curve(conditions.hub_wind_m_s, _SIMULATED_M_S)
        return self.sized(conditions, installed.size_mw * output)


@dataclass(frozen=True)
class _WindChill:
    """Demand on a windier day than `usual`: people stay in, and draughts take more heating."""

    usual: float
    needs = Wind.needs

    def columns(self, conditions: Conditions, layout: Layout) -> Columns:
        windiness = _windiness(conditions) - self.usual
        chill = np.nan_to_num(cold(conditions.temperature_c))
        values = (windiness * [conditions.calendar.awake, chill]).T
        return Columns("wind_chill", "base", 2, values, cone=np.eye(2), device=Wind.name)


def _windiness(conditions: Conditions) -> Floats:
    return shapes_under(conditions, Wind())[:, Wind.half_power_m_s.index(_TYPICAL_M_S)]
