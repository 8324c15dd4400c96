import jax
import numpy as np
import pytest
from simulated import SimulatedSite

from loadprism.devices import DEVICES
from loadprism.devices.planes import TYPICAL_SHARES, plane_outputs
from loadprism.devices.solar import Solar
from loadprism.forecasting.structural.drivers import drivers_of
from loadprism.neural.nodes import Air, LocalTime, meter_reading, unit_power
from loadprism.physics.sky import Sun

NOON, NIGHT = Sun(0.2, -0.6, np.sqrt(0.6), 1361.0), Sun(0.0, 0.8, -0.6, 1361.0)
MONDAY = LocalTime(0.5, 0, 0.3, False, False, 100, 20)


def flows(x, sun, reactive):
    """Each node's power and the meter's reading, from weather and demand."""
    devices = unit_power(Air(*x[:3]), sun, 51.0, MONDAY)
    return *devices, meter_reading(x[3], devices, reactive)


def test_gradients_agree_with_finite_differences():
    rng, step = np.random.default_rng(0), 1e-6
    with jax.enable_x64():
        jacobian = jax.jit(jax.jacrev(flows))
        for trial in range(24):
            x = rng.uniform([-10, 0.05, 1, -1], [32, 1.1, 27, 2])
            rest = NIGHT if trial % 3 == 0 else NOON, 0.2 * (trial % 4 > 1)
            expected = [
                np.subtract(flows(x + nudge, *rest), flows(x - nudge, *rest)) / (2 * step)
                for nudge in step * np.eye(4)
            ]
            np.testing.assert_allclose(np.transpose(jacobian(x, *rest)), expected, atol=1e-6)


def test_the_solar_node_is_the_cards_typical_fleet():
    conditions = SimulatedSite(days=20).conditions
    air = Air(*(drivers_of(conditions)[name] for name in Air._fields))
    nodes = unit_power(air, conditions.sun, 51.0, MONDAY)
    cards = plane_outputs(conditions) @ TYPICAL_SHARES
    np.testing.assert_allclose(nodes[:, DEVICES.index(Solar())], cards, atol=0.01)


def test_an_unsigned_meter_reads_export_as_a_magnitude():
    devices = np.array([{"heating": 1.0, "pv": 5.0, "wind": 1.0}.get(d.name, 0) for d in DEVICES])
    assert meter_reading(np.array(1.0), devices, 0.0) == -4
    assert meter_reading(np.array(1.0), devices, 3.0) == pytest.approx(5)
