from dataclasses import replace

import numpy as np
import pytest
from simulated import day, view

from loadprism.forecasting.outages import SCENARIOS, Outage
from loadprism.forecasting.structural.forecaster import Structural
from loadprism.network.grid import instant_of
from loadprism.network.network import Cell
from loadprism.neural.dropout import draw_gaps, draw_outage, with_hindsight
from loadprism.neural.examples import SETTLED_S, ExampleMaker, candidates_of, chosen_origins
from loadprism.neural.rows import Situation, rows_of, unit_mw_of
from loadprism.neural.tokens import PADDING
from loadprism.pipeline.examples import MOST_SITES, training_set_of
from loadprism.simulate.network import SyntheticNetwork


def cut(data, until_s):
    def before(table):
        return table[table["period_start"] < instant_of(until_s)]

    return replace(
        data, power=before(data.power), weather=(Cell(0, before(data.weather[0].table)),)
    )


def test_dropout_draws_every_scenario(site):
    known, rng = view(site.data, day(100)), np.random.default_rng(0)
    drawn = [draw_outage(lambda _: known, rng) for _ in range(300)]
    assert drawn.count(Outage()) == pytest.approx(150, abs=30)
    assert SCENARIOS["storm_outage"](known) in drawn
    kinds = {replace(outage, power_lost_s=outage.power_lost_s > 0) for outage in drawn}
    for outage in filter(lambda outage: not callable(outage), SCENARIOS.values()):
        assert replace(outage, power_lost_s=outage.power_lost_s > 0) in kinds


def test_gaps_follow_the_clock_or_the_highest_readings(site):
    known, rng = view(site.data, day(100)), np.random.default_rng(0)
    week_mw, shapes = known.history.usable_mw[-168:], set()
    for _ in range(100):
        lost = ~draw_gaps(known, rng).history.usable[-168:]
        if lost.any():
            daily = (lost.reshape(7, 24) == lost[:24]).all()
            extreme = week_mw[lost].min() > week_mw[~lost].max()
            shapes.add((daily, extreme))
    assert shapes == {(True, False), (False, True)}
    assert known.history.usable[-168:].all()


def test_an_invented_runs_errors_grow_with_lead_and_persist(site):
    errors_c = []
    for number in range(60, 150, 6):
        known, later = view(site.data, day(number)), view(site.data, day(number + 14))
        truth, run = (
            with_hindsight(known, later, Outage(), rng).runs.variables["temperature_c"][0, :336]
            for rng in (None, np.random.default_rng(number))
        )
        np.testing.assert_array_equal(truth, known.runs.variables["temperature_c"][0, :336])
        errors_c.append(run - truth)
    errors_c = np.array(errors_c)
    first, last = errors_c[:, :24].std(), errors_c[:, -72:].std()
    assert 0.7 < first < last / 2 < 3.5
    assert np.corrcoef(errors_c[:, 6:].ravel(), errors_c[:, :-6].ravel())[0, 1] > 0.8


def test_an_example_depends_on_nothing_after_it_has_settled(site):
    recipe, origins_s = ExampleMaker(0, outages=True), np.array([day(n) for n in range(70, 82, 2)])
    whole = recipe.examples(site.data, np.append(origins_s, day(120)))
    whole = whole.at(np.flatnonzero(whole.outcomes.origin_s < day(120)))
    known = recipe.examples(cut(site.data, origins_s[-1] + SETTLED_S), origins_s)
    for first, second in zip(*((*e.rows, *e.outcomes) for e in (whole, known)), strict=True):
        np.testing.assert_allclose(first, second, atol=1e-3)


@pytest.mark.parametrize(("until_s", "observed"), [(None, 0), (day(100), 1), (day(160), 0)])
def test_a_model_is_judged_on_the_weather_that_it_will_be_given(site, until_s, observed):
    recipe, origins_s = ExampleMaker(0, False, until_s), np.array([day(n) for n in range(60, 66)])
    rows, outcomes = recipe.examples(site.with_runs([150]), origins_s)
    assert set(Situation(*rows.situation.T).is_observed[outcomes.is_judged]) == {observed}


def test_later_readings_change_no_choice_of_origins(site):
    first, second = (
        chosen_origins({"a": candidates_of(data, seed=0)}, day(130), most=50)["a"]
        for data in (site.data, cut(site.data, day(130)))
    )
    np.testing.assert_array_equal(first, second)
    assert len(first) == 50
    assert first.max() + SETTLED_S <= day(130)


def test_a_larger_network_has_no_more_examples():
    network = SyntheticNetwork(MOST_SITES + 12, years=0.3).network()
    (by_site,) = training_set_of(network, [2**31], origins=200, seed=0).origins_s.values()
    assert len(by_site) == MOST_SITES
    assert sum(map(len, by_site.values())) == 200


def test_nodes_take_their_sizes_from_the_structural_fit(site):
    known = view(site.data, day(120))
    details = Structural().details(known)
    rows = rows_of(known, details, site.data, np.arange(336))
    heating_mw, _, pv_mw, wind_mw = (rows.sizes * unit_mw_of(details)[:, None])[0]
    assert (heating_mw, pv_mw, wind_mw) == pytest.approx((1, 1, 0), abs=0.25)


def test_a_site_without_weather_has_finite_rows(site):
    data = replace(site.data, weather=())
    known = view(data, day(100), "power_absent")
    rows = rows_of(known, Structural().details(known), data, np.arange(336))
    assert (rows.weather == PADDING).all()
    assert all(np.isfinite(field).all() for field in rows._replace(facts=0))
