from dataclasses import replace

import numpy as np
import pytest
from simulated import day, view

from loadprism.forecasting.outages import SCENARIOS, Outage
from loadprism.network.grid import instant_of
from loadprism.network.network import Cell
from loadprism.neural.dropout import draw_gaps, draw_outage, with_hindsight
from loadprism.neural.examples import Views, examples_of
from loadprism.neural.rows import UNIT_POINTS
from loadprism.neural.tokens import PADDING
from loadprism.pipeline.examples import network_examples
from loadprism.pipeline.executor import Workers
from loadprism.pipeline.job import Job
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


def examples(data, days=120, most_rows=2000):
    return examples_of(data, None, day(days), Views(0, outages=True), most_rows, origins=4)


def test_examples_depend_on_nothing_later(site):
    whole, known = examples(site.data), examples(cut(site.data, day(120)))
    assert len(whole.rows.band) == 2000 + 4 * 112
    for first, second in zip(*((*e.rows, *e.targets) for e in (whole, known)), strict=True):
        np.testing.assert_allclose(first, second, atol=1e-2)


def test_no_row_holds_the_sites_own_reading(site):
    power = site.data.power.assign(power_mw=site.data.power.power_mw.to_numpy()[::-1])
    own, other = (examples(d, most_rows=9999) for d in (site.data, replace(site.data, power=power)))
    shared_s, *rows = np.intersect1d(
        *(e.targets.period_s[:2400] for e in (own, other)), return_indices=True
    )
    assert len(shared_s) > 1000
    np.testing.assert_equal(own.rows.at(rows[0]), other.rows.at(rows[1]))


def test_devices_start_from_the_convex_fit(site):
    own = examples(site.data, 170)
    sizes_mw = {
        name: UNIT_POINTS * own.point_mw * sizes.sum(axis=1).mean()
        for name, sizes in own.sizes.items()
    }
    assert [sizes_mw[name] for name in ("heating", "pv", "wind")] == pytest.approx(
        [1, 1, 0], abs=0.25
    )


def test_every_site_trains_in_rows_that_do_not_grow_with_the_network(monkeypatch):
    monkeypatch.setattr("loadprism.pipeline.examples.MOST_ROWS", 6000)
    for size in (3, 12):
        network = SyntheticNetwork(size, years=0.3).network()
        made = network_examples(network, Job(), Workers(), 2**31, Views(0, True), 0, {})
        assert len(made) == size
        assert sum(len(own.rows.band) for own in made.values()) == 6000


def test_a_site_without_weather_has_finite_rows(site):
    rows = examples(replace(site.data, weather=())).rows
    assert (rows.weather == PADDING).all()
    assert all(np.isfinite(field).all() for field in rows._replace(neighbours=0))
