import numpy as np
import pandas as pd
import pvlib
import pytest
from known_site import OXFORD, SYDNEY, angles, known_site

from loadprism.network.grid import Grid
from loadprism.physics import pv, sky
from loadprism.prepare.sun import sun_over

YEAR = Grid(1_672_531_200, 1800, 365 * 48)


@pytest.mark.parametrize("site", [OXFORD, SYDNEY])
def test_the_sun_agrees_with_nrels_algorithm(site):
    middle = YEAR.times + pd.Timedelta("15min")
    exact = pvlib.solarposition.spa_python(middle, site.latitude, site.longitude)
    zenith, bearing = angles(sun_over(YEAR, site.latitude, site.longitude))
    np.testing.assert_allclose(zenith, exact.zenith, atol=0.02)
    assert np.abs((bearing - exact.azimuth + 180) % 360 - 180).max() < 0.1


@pytest.mark.parametrize(("tilt", "azimuth"), [(35, 180), (30, 110), (10, 250), (90, 0)])
def test_light_on_a_plane_agrees_with_pvlib(tilt, azimuth):
    sun = sun_over(YEAR, OXFORD.latitude, OXFORD.longitude)
    zenith, bearing = angles(sun)
    clear = sky.clear_sky_ghi(sun)
    np.testing.assert_allclose(clear, pvlib.clearsky.haurwitz(pd.Series(zenith)).ghi, atol=1e-6)
    ghi = clear * np.random.default_rng(0).uniform(0, 1.2, YEAR.size)
    parts = pvlib.irradiance.erbs(ghi, zenith, YEAR.times.day_of_year.to_numpy())
    expected = pvlib.irradiance.get_total_irradiance(
        tilt, azimuth, zenith, bearing, parts["dni"], ghi, parts["dhi"], albedo=0.2
    )
    ours = sky.on_plane(sky.split(ghi, sun), sun, tilt, azimuth)
    np.testing.assert_allclose(ours, expected["poa_global"], atol=1e-6)


@pytest.mark.parametrize("site", [OXFORD, SYDNEY])
def test_the_reference_shape_agrees_with_one_built_from_pvlib(site):
    table = known_site(site, days=60).table
    sun = sun_over(
        Grid(int(table.index[0].timestamp()), 1800, len(table)), site.latitude, site.longitude
    )
    light = sky.split(table.ghi_w_m2.to_numpy(), sun)
    shape = pv.single_plane(light, sun, table.temperature_c.to_numpy(), site.latitude)
    np.testing.assert_allclose(shape, table.pv, atol=1e-9)


@pytest.mark.parametrize("site", [OXFORD, SYDNEY])
@pytest.mark.parametrize("day", ["2023-03-21", "2023-06-21", "2023-12-21"])
def test_a_clear_day_peaks_at_solar_noon(site, day):
    midnight = pd.DatetimeIndex([day], tz=site.timezone)
    grid = Grid(int(midnight[0].timestamp()), 60, 24 * 60)
    sun = sun_over(grid, site.latitude, site.longitude)
    light = sky.split(sky.clear_sky_ghi(sun), sun)
    noon = pvlib.solarposition.sun_rise_set_transit_spa(midnight, site.latitude, site.longitude)
    transit_s = noon.transit.iloc[0].timestamp()

    def minutes_after_noon(towards_west):
        output = pv.plant(light, sun, 15.0, site.latitude, pv.Plane(35, towards_west, 1.0))
        return (grid.seconds[output.argmax()] - transit_s + 43_200) % 86_400 / 60 - 720

    assert abs(minutes_after_noon(0)) < 2
    assert minutes_after_noon(-60) < -30 < 30 < minutes_after_noon(60)


def test_an_inverter_passes_little_power_whole_and_caps_much():
    np.testing.assert_allclose(pv.inverter(np.array([0, 0.4, 3.0])), [0, 0.4, 1], atol=1e-6)
