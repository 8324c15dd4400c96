import jax
import numpy as np
import pytest

from loadprism.neural.nodes import Air, Devices, meter_reading, unit_power
from loadprism.physics.sky import Sun

NOON, NIGHT = Sun(0.2, -0.6, np.sqrt(0.6), 1361.0), Sun(0.0, 0.8, -0.6, 1361.0)


def flows(x, sun, is_farm, reactive):
    """Each node's power and the meter's meter_reading, from weather and demand."""
    devices = unit_power(Air(*x[:3]), sun, 51.0, is_farm)
    return *devices, meter_reading(x[3], devices, reactive)


def test_gradients_agree_with_finite_differences():
    rng, step = np.random.default_rng(0), 1e-6
    with jax.enable_x64():
        jacobian = jax.jit(jax.jacrev(flows))
        for trial in range(24):
            x = rng.uniform([-10, 0.05, 1, -1], [32, 1.1, 27, 2])
            rest = NIGHT if trial % 3 == 0 else NOON, trial % 2 == 0, 0.2 * (trial % 4 > 1)
            expected = [
                np.subtract(flows(x + nudge, *rest), flows(x - nudge, *rest)) / (2 * step)
                for nudge in step * np.eye(4)
            ]
            np.testing.assert_allclose(np.transpose(jacobian(x, *rest)), expected, atol=1e-6)


def test_a_heat_pump_draws_more_for_each_degree_as_it_gets_colder():
    power = unit_power(Air(np.array([5.0, 0.0, -5.0, -10.0]), 0.5, 5.0), NOON, 51.0, False)
    assert (np.diff(power.heating, 2) > 0).all()


def test_a_farm_peaks_above_a_fleet_and_neither_makes_power_at_night():
    farm, fleet = (unit_power(Air(15.0, 1.0, 5.0), NOON, 51.0, kind).pv for kind in (True, False))
    assert 1 > farm > fleet > 0.5
    assert unit_power(Air(15.0, 1.0, 5.0), NIGHT, 51.0, False).pv == pytest.approx(0)


def test_an_unsigned_meter_reads_export_as_a_magnitude():
    devices = Devices(heating=1.0, cooling=0.0, pv=5.0, wind=1.0)
    assert meter_reading(np.array(1.0), devices, 0.0) == -4
    assert meter_reading(np.array(1.0), devices, 3.0) == 5
