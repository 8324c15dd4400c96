"""The planes that a solar fleet is a mix of, and their output at a site."""

from collections.abc import Sequence

import numpy as np

from loadprism.network.arrays import Floats
from loadprism.physics import pv, sky
from loadprism.physics.array import Array, namespace
from loadprism.prepare.conditions import Conditions, Drivers, kept_with_conditions

PLANES = (
    pv.Plane(35, 0, 1.0),
    pv.Plane(35, 0, 1.5),  # an oversized array
    pv.Plane(30, -70, 1.0),
    pv.Plane(30, 70, 1.0),
    pv.Plane(10, 0, 1.0),
    pv.Plane(55, 0, 1.25, tracks=True),
    pv.Plane(30, 0, 2.4),  # under an export cap of about half its peak
)
TYPICAL_SHARES = np.array([0.5, 0.1, 0.15, 0.15, 0.1, 0.0, 0.0])
_MILD_AIR_C = 15.0  # stands in for an unknown temperature, as 10 °C changes output by only 4%


def panel_air_c(drivers: Drivers) -> Array:
    air_c = drivers.mean("temperature_c")
    xp = namespace(air_c)
    return xp.where(xp.isnan(air_c), _MILD_AIR_C, air_c)


def plane_shapes(drivers: Drivers, planes: Sequence[pv.Plane]) -> list[Array]:
    """Each plane's output as a share of its rating, in NumPy or JAX."""
    light, air_c = sky.split(drivers.mean("ghi_w_m2"), drivers.sun), panel_air_c(drivers)
    return [pv.plant(light, drivers.sun, air_c, drivers.latitude, plane) for plane in planes]


def plane_outputs(conditions: Conditions, planes: tuple[pv.Plane, ...] = PLANES) -> Floats:
    """(periods, planes) under the site's sky."""
    return _outputs(conditions, planes, False)


@kept_with_conditions
def _outputs(conditions: Conditions, planes: tuple[pv.Plane, ...], clear: bool) -> Floats:
    """Only daylight is worked out."""
    ghi = sky.clear_sky_ghi(conditions.sun) if clear else conditions.ghi_w_m2
    lit = np.flatnonzero(ghi > 0)
    felt = {"ghi_w_m2": ghi[lit], "temperature_c": conditions.temperature_c[lit]}
    sun = sky.Sun(*(part[lit] for part in conditions.sun))
    outputs = np.tile(0.0 * ghi, (len(planes), 1))
    drivers = Drivers(felt.__getitem__, sun, conditions.site.latitude)
    for output, shape in zip(outputs, plane_shapes(drivers, planes), strict=True):
        output[lit] = shape
    return outputs.T


@kept_with_conditions
def typical_output(conditions: Conditions) -> Floats:
    """Of the usual mix of planes, as a share of its rating. NaN where the sky is unknown."""
    return np.asarray(plane_outputs(conditions) @ TYPICAL_SHARES)


@kept_with_conditions
def clear_output(conditions: Conditions) -> Floats:
    """The same under a clear sky."""
    common = TYPICAL_SHARES > 0
    planes = tuple(plane for plane, is_common in zip(PLANES, common, strict=True) if is_common)
    return np.asarray(_outputs(conditions, planes, True) @ TYPICAL_SHARES[common])
