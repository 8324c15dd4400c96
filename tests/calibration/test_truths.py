from dataclasses import replace

import numpy as np
import pytest
from known_site import SYDNEY, known_site

from loadprism.calibration.draws import Draws
from loadprism.calibration.template import template_of
from loadprism.convex.options import ModelOptions
from loadprism.simulate.fleets import FLEET_KINDS
from loadprism.simulate.skies import Clouds, SkyDifference


@pytest.mark.parametrize("name", ["T-HD", "T-0"])
def test_a_truth_of_the_models_form_is_its_coefficients_times_the_design(draws, name):
    truth, design = draws.truth(name), draws.template.reference.design
    np.testing.assert_allclose(truth.power, design.times(truth.coefficients), atol=1e-9)
    assert truth.coefficients[design.slices["harmonics"]].any() == (name == "T-HD")


def test_slopes_and_capacities_are_drawn_as_the_reference_study_drew_them(draws):
    truth, reference = draws.truth("T-HD"), draws.template.reference
    share = truth.values["heating_slope_night"] / reference.estimates["heating_slope_night"]
    assert 0.7 <= share.min() < 0.8 < 1.2 < share.max() <= 1.3
    first, second = truth.coefficients[reference.design.slices["pv"]]
    assert ((first >= 5) & (first <= 25) & (second - first >= 1) & (second - first <= 5)).all()


@pytest.fixture
def no_sun_demand(monkeypatch):
    monkeypatch.setattr("loadprism.simulate.fleets._SUN_DEMAND_POINTS", [(0, 0)] * 4)


def test_a_fleets_true_values_describe_its_output(draws, no_sun_demand):
    fleets, calendar = replace(draws).fleets, draws.template.fit.conditions.calendar
    output = -fleets.net_power
    assert (output[draws.template.fit.conditions.sun.up <= 0] == 0).all()
    np.testing.assert_allclose(output.mean(axis=0), fleets.energy)
    best = np.percentile(output[calendar.season_year == 2022], 99.9, axis=0)
    assert np.median(best / fleets.capacity) == pytest.approx(1, abs=0.06)


def test_demand_that_follows_the_sun_passes_for_as_much_solar_as_real_demand_does(
    draws, monkeypatch
):
    reference, with_it = draws.template.reference, draws.fleets.net_power
    monkeypatch.setattr("loadprism.simulate.fleets._SUN_DEMAND_POINTS", [(0, 0)] * 4)
    demand = with_it - replace(draws).fleets.net_power
    found = reference.problem.solve(reference.design.moments(demand))[0]
    low, high = np.quantile(reference.design.quantities["pv_capacity"] @ found, [0.1, 0.9])
    assert 0.5 < low < 4 < 6 < high < 12


def test_farms_clip_and_roofs_do_not(draws, no_sun_demand):
    fleets = replace(draws).fleets
    flat_top = (-fleets.net_power > 0.85 * fleets.capacity).mean(axis=0)
    farm, roofs = (
        flat_top[fleets.kind == FLEET_KINDS.index(kind)].mean() for kind in ("farm", "roofs")
    )
    assert farm > 1.3 * roofs


def test_the_reference_model_misreads_fleets_though_it_recovers_its_own_form(draws):
    problem = draws.template.reference.problem

    def errors(name):
        truth = draws.truth(name)
        found = problem.solve(problem.design.moments(truth.power))[0]
        return problem.design.quantities["pv_energy"] @ found / truth.values["pv_energy"] - 1

    assert np.abs(errors("T-HD")).max() < 0.01
    assert np.abs(errors("T-fleet")).mean() > 0.05


def test_a_true_sky_keeps_the_climate_and_loses_the_weather_by_degrees(templates):
    conditions = templates[0].fit.conditions
    clouds, reported, rng = Clouds(conditions), conditions.ghi_w_m2, np.random.default_rng(0)
    same, good, poor = (clouds.true_ghi(SkyDifference(r, r, 1), rng) for r in (1, 0.9, 0.5))
    np.testing.assert_allclose(same, reported)
    assert 0 < np.std(good - reported) < 0.6 * np.std(poor - reported)
    assert poor.mean() == pytest.approx(reported.mean(), rel=0.02)
    assert clouds.true_ghi(SkyDifference(1, 1, 1.5), rng).mean() < 0.95 * reported.mean()


def test_a_metered_farm_is_hidden_where_it_overlaps(templates, no_sun_demand):
    site = known_site(days=600, minutes=60)
    output = site.table.pv**2
    farm = site.data(3 * output, site={"kind": "solar"})
    fleets = Draws(replace(templates[0], farms=(farm,)), (), 30, seed=0).fleets
    metered = fleets.kind == FLEET_KINDS.index("metered farm")
    assert np.corrcoef(-fleets.net_power[:, metered][:, 0], output)[0, 1] > 0.99
    brief = replace(farm, power=farm.power[:5000])
    assert replace(templates[0], farms=(brief,)).farms_mw() == []


def test_southern_fleets_face_north():
    site = known_site(SYDNEY, days=200, minutes=60)
    fleets = Draws(template_of(site.data(), None, ModelOptions()), (), 16, seed=0).fleets
    load_factor = np.median(fleets.energy / fleets.capacity)
    assert load_factor == pytest.approx(site.table.pv.mean() / site.table.pv.max(), rel=0.2)
