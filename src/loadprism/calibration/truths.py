"""Synthetic substations whose heating slopes and hidden solar are known."""

from dataclasses import dataclass, replace

import numpy as np

from loadprism.calibration.fleets import Fleets, best_output, fitted_period
from loadprism.convex.fit import Fit
from loadprism.network.arrays import Floats

SEASONAL_TERMS = ("harmonics", "drift")
_SMOOTHING_SHARES = np.array([0.2, 0.1, 0.3, 0.4])
_LEAST_SLOPE = 2.0


@dataclass(frozen=True)
class Truth:
    """Draws of a noise-free substation. Power is in points, and the draw is the last axis."""

    power: Floats
    """(periods, draws)"""
    values: dict[str, Floats]
    """The true value of each card quantity."""
    coefficients: Floats
    """The reference model's. In a truth with a fleet, they describe only the demand."""


def own_form(reference: Fit, draws: int, rng: np.random.Generator) -> Truth:
    """The real fit's calendar, harmonics and drift, with drawn slopes and capacities."""
    design, layout = reference.design, reference.layout
    coefficients = np.repeat(reference.coefficients[:, None], draws, axis=1)
    power = np.repeat(reference.component("base")[:, None], draws, axis=1)
    values: dict[str, Floats] = {}
    if "heating" in design.columns:
        names = [f"heating_slope_{band}" for band in layout.bands.names]
        real = np.array([reference.estimates[name] for name in names])
        slopes = np.maximum(real[:, None] * rng.uniform(0.7, 1.3, (len(real), draws)), _LEAST_SLOPE)
        coefficients[design.slices["heating"]] = np.kron(slopes, _SMOOTHING_SHARES[:, None])
        cold = design.columns["heating"].values @ _SMOOTHING_SHARES
        power += cold[:, None] * slopes[design.band]
        values |= dict(zip(names, slopes, strict=True))
    if "pv" in design.columns:
        steps = rng.uniform(1, 5, (len(layout.season_years), draws))
        steps[0] = rng.uniform(5, 25, draws)
        capacity = coefficients[design.slices["pv"]] = steps.cumsum(axis=0)
        power += _power_of(reference, "pv", coefficients)
        shape = -design.columns["pv"].values[fitted_period(reference)]
        values["pv_capacity"] = capacity[-1] * best_output(shape, len(shape))
        values["pv_energy"] = design.quantities["pv_energy"] @ coefficients
    return Truth(power, values, coefficients)


def without_seasons(truth: Truth, reference: Fit) -> Truth:
    """The same draws with no harmonics and no drift."""
    design, coefficients = reference.design, truth.coefficients.copy()
    for name in SEASONAL_TERMS:
        coefficients[design.slices[name]] = 0
    seasons = design.times(reference.coefficients, SEASONAL_TERMS)
    return replace(truth, power=truth.power - seasons[:, None], coefficients=coefficients)


def with_fleets(truth: Truth, reference: Fit, fleets: Fleets) -> Truth:
    """The same demand, with solar that is not of the model's form."""
    power = truth.power - _power_of(reference, "pv", truth.coefficients)
    power += fleets.net_power
    solar = {"pv_capacity": fleets.capacity, "pv_energy": fleets.energy}
    return replace(truth, power=power, values=truth.values | solar)


def _power_of(reference: Fit, term: str, coefficients: Floats) -> Floats:
    design = reference.design
    return design.columns[term].times(coefficients[design.slices[term]], design.band)
