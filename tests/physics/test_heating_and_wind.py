import numpy as np
import pytest

from loadprism.physics import heating, wind


def test_a_power_curve_rises_from_a_calm_and_stops_in_a_storm():
    speed = np.linspace(0, 18, 50)
    curve = wind.power_curve(speed, 8.0)
    assert curve[0] == pytest.approx(0, abs=1e-12)
    assert (np.diff(curve[:40]) > 0).all()
    assert wind.power_curve(np.array([8.0, 17.0, 35.0]), 8.0) == pytest.approx(
        [0.5, 1, 0], abs=0.01
    )


def test_wind_is_faster_at_the_hub():
    assert wind.hub_speed(5.0, 100) == 5 < wind.hub_speed(5.0, 10) < wind.hub_speed(5.0, 2)


def test_cold_and_warmth_count_tens_of_degrees_past_their_base():
    assert heating.cold(np.array([5.5, 15.5, 25.0])) == pytest.approx([1, 0, 0])
    assert heating.warmth(np.array([10.0, 30.0]), 20.0) == pytest.approx([0, 1])
