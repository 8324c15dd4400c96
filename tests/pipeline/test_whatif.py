"""What-ifs, for sites and groups."""

import numpy as np
import pandas as pd
import pytest
from known_site import known_site
from running import run, shorten_gate

import loadprism
from loadprism.devices.arrivals import PROFILES
from loadprism.prepare.history import history_of

KNOWN = known_site(minutes=60, days=914)
WEATHER = KNOWN.table[["temperature_c", "ghi_w_m2"]].reset_index()
POWER = pd.DataFrame({"a": KNOWN.power(), "b": 2 * KNOWN.power(pv=0).shift(5).bfill()})
SITES = pd.DataFrame(
    {
        "site": ["a", "b", "Town"],
        "latitude": [51.75, 52.5, None],
        "longitude": [-1.25, -1.25, None],
        "parent": ["town", "TOWN", "County"],
        "limit_mw": [6.2, None, 20.0],
    }
)
UNTIL = "2023-01-01"


def tables(power=POWER, sites=SITES):
    rows = power.melt(var_name="site", value_name="power_mw", ignore_index=False).reset_index()
    return {"sites": sites, "power": rows, "weather": WEATHER}


def asked(site="a", **question):
    figures = loadprism.whatif(tables(), site=site, until=UNTIL, replay=2023, **question).figures
    return figures.set_index(["site", "quantity"]).estimate


@pytest.fixture(scope="module")
def plain():
    return loadprism.whatif(tables(), until=UNTIL, replay=2023).figures.set_index(
        ["site", "quantity"]
    )


def test_a_later_years_weather_gives_that_years_figures(plain):
    came = POWER["2023":].assign(Town=POWER.sum(axis=1), County=POWER.sum(axis=1))
    for site, power_mw in came.items():
        peak, minimum = plain.loc[site, "peak"], plain.loc[site, "minimum"]
        assert peak.low < power_mw.max() < peak.high
        assert minimum.estimate == pytest.approx(power_mw.min(), abs=0.05 * power_mw.max())
    assert plain.estimate["Town", "peak"] < 0.97 * plain.estimate[:, "peak"][["a", "b"]].sum()
    over_mw = (came.a - 6.2).clip(0)
    assert (
        plain.low["a", "hours_over_limit"]
        < (over_mw > 0).sum()
        < plain.high["a", "hours_over_limit"]
    )
    assert (
        plain.low["a", "energy_over_limit"] < over_mw.sum() < plain.high["a", "energy_over_limit"]
    )
    assert np.isnan(plain.estimate["b", "hours_over_limit"])


def test_readings_after_until_are_not_used(plain):
    spoilt = POWER.mul(np.where(POWER.index >= UNTIL, 3, 1), axis=0)
    figures = loadprism.whatif(tables(spoilt), until=UNTIL, replay=2023).figures
    np.testing.assert_array_equal(figures.estimate, plain.estimate)


def test_each_change_moves_what_it_should(plain):
    before = plain.estimate["a"]
    sunny, grown = asked(add="Solar=2000 kW")["a"], asked(growth="10%")["a"]
    assert sunny.peak == pytest.approx(before.peak, abs=0.01)
    assert sunny.minimum == pytest.approx(before.minimum - 2, abs=0.25)
    assert grown.peak == pytest.approx(1.1 * before.peak, rel=0.005)
    assert 0.5 < asked(add={"heat pumps": 500})["a"].peak - before.peak < 1.2
    assert 0.25 < asked(add=["cars=800"])["a"].peak - before.peak < 0.6


def test_a_users_profile_replaces_or_adds_a_device(plain):
    flat = pd.DataFrame({"Hour": ["00:00", "12:00"], "kW": [100, 100]})
    found = asked(add={"data centre": 10}, profile={"data centre": flat})["a"]
    assert found.peak == pytest.approx(plain.estimate["a", "peak"] + 1, abs=0.1)
    idle = pd.DataFrame({"hour": 0, "temperature_c": [-10, 20], "kw": 0})
    assert asked(add={"ev": 800}, profile={"ev": idle})["a"].peak == plain.estimate["a", "peak"]


def test_a_table_gives_each_year_and_a_group_gains_what_its_members_do(plain):
    flat = {"load": pd.DataFrame({"hour": [0], "kw": [1000]})}
    changes = pd.DataFrame(
        {"Site": ["A", "b"], "Year": [2030, 2035], "load": [1, 2], "Growth, %": [0, 10]}
    )
    result = loadprism.whatif(tables(), until=UNTIL, replay=2023, changes=changes, profile=flat)
    peaks = result.figures.query("quantity == 'peak'").set_index(["site", "year"]).estimate
    before = plain.estimate[:, "peak"]
    assert peaks["b", 2030] == before.b
    assert peaks["a", 2035] == peaks["a", 2030] == pytest.approx(before.a + 1, abs=0.1)
    assert peaks["County", 2035] == pytest.approx(1.07 * before.County + 3, rel=0.02)


@pytest.mark.parametrize(
    ("question", "message"),
    [
        ({"add": "trams=3"}, "'trams' is not a device"),
        ({"add": "pv"}, "NAME=VALUE"),
        ({"add": "ev=2 MW"}, "takes no unit"),
        ({"add": "ev=1,500"}, "not a number"),
        ({"add": "wind=1"}, "lacks the weather that wind needs"),
        ({"growth": 5}, "5% or as 0.05"),
        ({"replay": 1999}, "lacks 1999"),
        ({"changes": pd.DataFrame({"site": ["c"], "pv": [1]})}, "'c' is not a site"),
        ({"changes": pd.DataFrame({"pv": ["#DIV/0!"], "ev": [1]})}, "'pv' is unknown"),
        ({"profile": {"ev": pd.DataFrame({"hour": [1, 24], "kw": 1})}}, "under 24"),
    ],
)
def test_a_bad_question_says_why(question, message):
    with pytest.raises(loadprism.InputError, match=message):
        loadprism.whatif(tables(), site="a", **question)


def test_the_command_writes_the_table_and_withholds_half_a_year(tmp_path):
    for name, table in tables(POWER.assign(b=POWER.b["2023-04":])).items():
        table.dropna(subset=table.columns[-1:] if name == "power" else []).to_csv(
            tmp_path / f"{name}.csv", index=False
        )
    result = run("whatif", tmp_path, "--add", "ev=800", "--out", tmp_path / "out" / "w.csv")
    assert result.exit_code == 0
    written = pd.read_csv(tmp_path / "out" / "w.csv").set_index(["site", "quantity"])
    assert written.low["a", "peak"] < written.estimate["a", "peak"] < written.high["a", "peak"]
    assert written.estimate["b"].isna().all()
    assert "midwinter" in written.note["b", "peak"]


def test_groups_get_cards_and_a_failed_member_is_not_zero(monkeypatch):
    shorten_gate(monkeypatch)
    cards = loadprism.fit(tables(), site="town").cards.set_index(["site", "quantity"]).estimate
    assert cards["Town", "peak_metered"] == POWER.sum(axis=1)["2023":].max()
    assert cards["Town", "headroom"] == 20 - cards["Town", "peak_demand"]
    failures = loadprism.whatif(tables(POWER[["a"]])).failures
    assert "'b' failed" in failures["Town"]
    assert "'b' failed" in failures["County"]


def test_a_circle_of_parents_is_refused():
    with pytest.raises(loadprism.InputError, match="circle: Town → a → Town"):
        loadprism.open_network(tables(sites=SITES.assign(parent=["Town", "Town", "a"])))


def test_a_saved_folder_keeps_its_groups(tmp_path):
    for name, table in tables(sites=SITES.assign(id=[7, 8, None])).items():
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    assert run("check", tmp_path, "--out", tmp_path / "saved").exit_code == 0
    saved = loadprism.open_network(tmp_path / "saved")
    assert saved.groups["Town"].limit_mw == 20
    assert saved.hierarchy.members("County") == ["a", "b"]
    assert [site.id for site in saved.sites.values()] == [7, 8]


def test_real_summers_are_replayed_to_three_percent(shared):
    network = loadprism.open_network(shared / "data" / "us_zones")
    found = loadprism.whatif(network, until="2018-01-01", replay=2018).figures
    peaks = found.query("quantity == 'peak'").set_index("site")
    came = {
        n: p.set_index("period_start").power_mw["2018":"2018"].max()
        for n, p in network.power.items()
    }
    assert (peaks.estimate / pd.Series(came) - 1).abs().median() < 0.03


def test_the_heat_pump_draws_what_real_ones_do(shared):
    history = history_of(loadprism.open_network(shared / "data" / "hamelin").site_data("hamelin"))
    truth = pd.read_parquet(shared / "data" / "hamelin" / "truth.parquet").set_index("period_start")
    ours_mw = pd.Series(
        22 * PROFILES["heat_pump"].mean_kw(history.conditions) / 1000, history.grid.times
    )
    days = pd.concat([ours_mw, truth.heat_pump_mw], axis=1).resample("D").mean().dropna().to_numpy()
    assert days[:, 0].sum() == pytest.approx(days[:, 1].sum(), rel=0.1)
    assert np.corrcoef(days.T)[0, 1] > 0.9
