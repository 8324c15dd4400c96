import jax
import numpy as np
import pytest
from simulated import SimulatedSite

from loadprism.devices import DEVICES
from loadprism.devices.planes import plane_outputs
from loadprism.forecasting.structural.drivers import drivers_of
from loadprism.neural.nodes import LAGS_H, Air, Felt, LocalTime, device_shapes, meter_reading
from loadprism.physics.sky import Sun

NOON, NIGHT = Sun(0.2, -0.6, np.sqrt(0.6), 1361.0), Sun(0.0, 0.8, -0.6, 1361.0)
MONDAY = LocalTime(0.5, 0, 0.3, False, False, 100, 20)


def shapes_in(air, sun, adjustments):
    lags_c = np.zeros(len(LAGS_H))
    return device_shapes(Felt(air, lags_c, 5.0, 0.5).drivers(sun, 51.0, MONDAY), adjustments)


def flows(x, sun, reactive):
    """Each device's power and the meter's reading, from weather, an adjustment and demand."""
    shapes = shapes_in(x[:3], sun, dict.fromkeys(["heating", "pv"], x[3]))
    powers = [shapes[device.name].sum() for device in DEVICES]
    return *powers, meter_reading(x[3] + powers[0] - powers[2], reactive)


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


def test_the_solar_node_is_the_cards_planes():
    conditions = SimulatedSite(days=20).conditions
    air = np.array([drivers_of(conditions)[name] for name in Air._fields])
    np.testing.assert_allclose(
        shapes_in(air, conditions.sun, {})["pv"], plane_outputs(conditions), atol=0.02
    )


def test_an_adjustment_moves_the_base_temperature_and_turns_the_panels():
    air = np.array([10.0, 0.9, 5.0])
    usual, adjusted = (shapes_in(air, NOON, {"heating": k, "pv": k}) for k in (0.0, 1.0))
    np.testing.assert_allclose(usual["heating"] - adjusted["heating"], 0.3, atol=0.01)
    assert abs(usual["pv"][2] - adjusted["pv"][2]) > 0.05


def test_an_unsigned_meter_reads_export_as_a_magnitude():
    assert meter_reading(np.array(-4.0), 0.0) == -4
    assert meter_reading(np.array(-4.0), 3.0) == pytest.approx(5)
