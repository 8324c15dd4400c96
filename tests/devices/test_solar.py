"""Hidden solar, against real fleets and plants."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pvlib
import pytest
from known_site import card_of, fitted, known_site

import loadprism
from loadprism.physics import pv
from loadprism.prepare.history import history_of

KNOWN = known_site(minutes=60)
TIMES = KNOWN.table.index


def readings(data):
    return data.power.set_index("period_start").power_mw


def with_readings(data, power):
    return replace(data, power=power.dropna().rename("power_mw").reset_index())


@pytest.fixture(scope="module")
def farm_and_host(shared):
    network = loadprism.open_network(shared / "data" / "wpd")
    return readings(network.site_data("newton_downs")), network.site_data("stentaway")


def test_real_fleets_are_sized_and_their_ranges_hold(shared):
    network = loadprism.open_network(shared / "data" / "countries")
    truth = pd.read_parquet(shared / "data" / "countries" / "truth.parquet")
    true_mwh = truth.groupby("site").pv_mw.mean() * 8766
    lines = pd.DataFrame(
        {n: card_of(network.site_data(n)).loc["pv_energy"] for n in network.sites}
    ).T
    ratios = lines[["estimate", "low", "high"]].astype(float).div(true_mwh, axis=0)
    assert (ratios.estimate - 1).abs().median() < 0.12
    assert ((ratios.low < 1) & (ratios.high > 1)).sum() >= 5
    assert (ratios.high - ratios.low).median() < 0.7


@pytest.mark.parametrize("cap", [1.0, 0.5])
def test_a_real_farm_is_recovered_with_or_without_an_export_cap(farm_and_host, cap):
    farm_mw, host = farm_and_host
    output_mw = (farm_mw / 2).clip(upper=cap * farm_mw.max() / 2) / cap
    plain, hidden = (card_of(with_readings(host, readings(host) - k * output_mw)) for k in (0, 1))
    found = hidden.estimate.pv_energy - plain.estimate.pv_energy
    assert found == pytest.approx(output_mw.mean() * 8766, rel=0.1)


@pytest.mark.parametrize("connects", [True, False])
def test_a_real_farm_that_comes_or_goes_is_dated(farm_and_host, connects):
    farm_mw, host = farm_and_host
    date = pd.Timestamp("2019-10-09", tz="UTC")
    running = (farm_mw.index >= date) == connects
    result = fitted(with_readings(host, readings(host) - running * farm_mw / 2))
    changes = result.capacity.set_index("from").capacity_mw.diff().dropna()
    assert abs(changes.abs().idxmax() - date) < pd.Timedelta(days=14)
    assert changes[changes.abs().idxmax()] == pytest.approx(
        (2 * connects - 1) * farm_mw.max() / 2, rel=0.15
    )
    card = result.card.set_index("quantity")
    assert card.estimate.pv_capacity == pytest.approx(result.capacity.capacity_mw.iloc[-1])


def test_a_metered_farm_that_loses_inverters_has_its_new_size():
    failed = TIMES >= "2023-03-15"
    result = fitted(
        KNOWN.data(4 * KNOWN.table.pv * np.where(failed, 0.6, 1), site={"kind": "solar"})
    )
    before, after = result.capacity.iloc[-2:].itertuples()
    assert abs(after[3] - TIMES[failed][0]) < pd.Timedelta(days=3)
    assert after.capacity_mw / before.capacity_mw == pytest.approx(0.6, abs=0.04)
    assert result.card.estimate.iloc[0] == after.capacity_mw


def test_a_transfer_is_no_step_in_capacity():
    switched = (TIMES >= "2022-04-01") & (TIMES < "2022-06-10")
    power_mw = KNOWN.power(pv=0) * np.where(switched, 1.6, 1) - 2 * KNOWN.table.pv
    assert fitted(KNOWN.data(power_mw)).capacity["from"].dt.month.tolist() == [7, 7]


def test_the_tracker_turns_as_pvlibs_does_and_is_recovered():
    sun = history_of(KNOWN.data()).conditions.sun
    zenith, azimuth = np.degrees([np.arccos(sun.up), np.arctan2(sun.east, sun.north) % (2 * np.pi)])
    turned = pvlib.tracking.singleaxis(zenith, azimuth, 0, 180, max_angle=55, gcr=0.35)
    lit = sun.up > 0.02
    np.testing.assert_allclose(
        pv.tracker_angle_deg(sun, 55)[lit], -turned["tracker_theta"][lit], atol=1e-4
    )
    ghi = KNOWN.table.ghi_w_m2.to_numpy()
    light = pvlib.irradiance.erbs(ghi, zenith, TIMES.day_of_year.to_numpy())
    plane = pvlib.irradiance.get_total_irradiance(
        turned["surface_tilt"],
        turned["surface_azimuth"],
        zenith,
        azimuth,
        light["dni"],
        ghi,
        light["dhi"],
    )
    output_mw = 3 * np.nan_to_num(plane["poa_global"] / 900).clip(0, 1)
    card = card_of(KNOWN.data(KNOWN.power(pv=0) - output_mw))
    assert card.estimate.pv_energy == pytest.approx(output_mw.mean() * 8766, rel=0.08)


def test_lights_and_warm_rooms_are_not_solar():
    ghi = KNOWN.table.ghi_w_m2
    lights_mw, warmth_mw = 0.5 * np.exp(-ghi / 100), -0.7 * ghi.ewm(halflife=4).mean() / 900
    power_mw = KNOWN.power(pv=0) + lights_mw + warmth_mw * (KNOWN.table.temperature_c < 15)
    default, reference = (card_of(KNOWN.data(power_mw), model=m) for m in ("default", "reference"))
    assert reference.estimate.pv_capacity > 0.3
    assert default.estimate.pv_capacity < 0.4 * reference.estimate.pv_capacity
    assert default.low.pv_capacity == 0


def test_a_range_is_precise_only_for_a_large_fleet_under_a_known_sky():
    large, small = (KNOWN.power(pv=size) for size in (8, 0.8))
    elsewhere = known_site(minutes=60, seed=1).table.ghi_w_m2
    poor = replace(KNOWN, table=KNOWN.table.assign(ghi_w_m2=(KNOWN.table.ghi_w_m2 + elsewhere) / 2))
    cases = (KNOWN.data(large), KNOWN.data(small), poor.data(large))
    assert [card_of(data).status.pv_capacity for data in cases] == ["precise", "weak", "weak"]
