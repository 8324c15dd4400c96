from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from running import run
from town import NAMES, PLACE, TIMES, days, flows, net_mw, town

import loadprism
from loadprism.simulate.network import DEMO_SITES, SyntheticNetwork

GAP, SWITCHED = days(100, 107) | days(200, 207), days(150, 162)


def of(result, site):
    return result.components.query("site == @site").set_index("period_start")


@pytest.fixture(scope="module")
def power():
    """In site 0's gaps, site 1 is faulty and site 2 has extra load. Site 5 hands load on."""
    power, moved = net_mw(), 0.12 * flows()[0]["site 5"] * SWITCHED
    power.loc[GAP, "site 0"] = np.nan
    power.loc[days(101, 104), "site 1"] = 0
    power["site 2"] *= 1 + 0.5 * days(197, 210)
    power[["site 4", "site 5", "site 6"]] += np.outer(moved, [0.5, -1, 0.5])
    power["site 8"] += 1.0 * (TIMES[48 * 60] <= TIMES)
    return power


@pytest.fixture(scope="module")
def result(power):
    return loadprism.fit(town(power))


def test_neighbours_fill_a_gap_far_better_than_the_site_alone(result, power):
    true, found = net_mw()["site 0"][GAP], of(result, "site 0")
    alone = of(loadprism.fit(town(power[["site 0"]])), "site 0")
    error, alone_error = ((each["normal_mw"][GAP] - true).abs().mean() for each in (found, alone))
    assert error < 0.35 * alone_error
    for each in (found, alone):
        assert (
            0.65
            < true.between(each["normal_low_mw"][GAP], each["normal_high_mw"][GAP]).mean()
            < 0.95
        )
    ok = found.query("flag == 'ok'")
    for column in ("normal_mw", "normal_low_mw", "normal_high_mw"):
        np.testing.assert_array_equal(ok[column], ok["observed_mw"])


def test_each_transfer_is_listed_with_its_other_end_and_nothing_else_is(result):
    listed = result.transfers.set_index("site")
    assert sorted(listed.index) == ["site 2", "site 4", "site 5", "site 6", "site 8"]
    source = listed.loc["site 5"]
    assert set(source["counterparts"].split(";")) == {"site 4", "site 6"}
    assert listed.loc["site 4", "counterparts"] == "site 5"
    assert abs(source["start"] - TIMES[48 * 150]) <= pd.Timedelta("2h")
    assert abs(source["end"] - TIMES[48 * 162]) <= pd.Timedelta("2h")
    assert source["step_mw"] == pytest.approx(
        -0.12 * flows()[0]["site 5"][SWITCHED].mean(), rel=0.3
    )
    assert pd.isna(listed.loc["site 8", "end"])
    assert listed.loc["site 8", "step_mw"] == pytest.approx(1, rel=0.15)


def test_normal_running_undoes_a_transfer(result, power):
    true = net_mw()["site 5"][SWITCHED]
    error = (of(result, "site 5")["normal_mw"][SWITCHED] - true).abs().mean()
    assert error < 0.25 * (power["site 5"][SWITCHED] - true).abs().mean()


def test_what_all_sites_do_at_once_is_neither_a_fault_nor_a_transfer():
    evening = (TIMES[48 * 90 + 34] <= TIMES) & (TIMES[48 * 90 + 44] > TIMES)
    power = net_mw().mul(1 + 0.5 * SWITCHED + 1.2 * evening, axis=0)
    assert {"spike", "transfer"} <= set(loadprism.fit(town(power[["site 3"]])).components["flag"])
    assert set(loadprism.fit(town(power), site="site 3").components["flag"]) == {"ok"}


def test_a_site_gets_the_same_with_and_without_the_others_being_asked_for(result, power):
    one = loadprism.fit(town(power), site="site 5")
    pd.testing.assert_frame_equal(of(one, "site 5"), of(result, "site 5"))
    pd.testing.assert_frame_equal(
        one.cards, result.cards.query("site == 'site 5'").reset_index(drop=True)
    )


def test_a_distant_site_changes_nothing(power):
    network = town(power[["site 0", "site 1"]])
    network.sites["site 1"] = replace(network.sites["site 1"], latitude=53)
    alone = loadprism.fit(town(power[["site 0"]]))
    pd.testing.assert_frame_equal(of(loadprism.fit(network), "site 0"), of(alone, "site 0"))


def solar_error(network, site="site 3"):
    found, true = of(loadprism.fit(network, site=site), site)["pv_mw"], flows()[1][site]
    return np.sqrt(((found - true) ** 2).mean(skipna=False)) / true.std(), found.sum() / true.sum()


def test_the_meters_reveal_the_cloud_that_the_weather_missed():
    network = town(net_mw())
    daily = PLACE.weather["ghi_w_m2"].rolling(9, center=True, min_periods=1).mean()
    network.weather[None]["ghi_w_m2"] = (daily + daily.shift(48 * 3).bfill()) / 2
    error, energy = solar_error(network)
    lone = replace(network, sites={"site 3": network.sites["site 3"]})
    assert error < min(0.3, 0.75 * solar_error(lone)[0])
    assert 0.78 < energy < 1.15  # this sky is seldom clear, so the meters put it too dark


def test_one_metered_farm_reveals_it_too():
    power = net_mw()[["site 3"]].assign(**{"site 4": 4 * PLACE.parts_mw["pv"]})
    network = town(power, weather=["temperature_c"])
    network.sites["site 4"] = replace(network.sites["site 4"], kind="solar")
    assert solar_error(network)[0] < 0.3


@pytest.mark.parametrize("driver", ["own demand", "offices", "air conditioning"])
def test_demand_is_not_taken_for_sky(driver):
    power, rng = net_mw(0.0), np.random.default_rng(2)
    hour = TIMES.hour.to_numpy() + TIMES.minute.to_numpy() / 60
    busy = rng.uniform(0, 2, 270).repeat(48) * np.exp(
        -(((hour - (15.5 if "air" in driver else 12)) / 3) ** 2)
    )
    busy *= PLACE.conditions.day_off == 0 if driver == "offices" else 1
    affected = ["site 3"] if driver == "own demand" else NAMES
    power[affected] = power[affected].add(busy, axis=0)
    assert of(loadprism.fit(town(power, weather=()), site="site 3"), "site 3")["pv_mw"].isna().all()


def test_without_any_weather_the_meters_give_what_they_can(power):
    result = loadprism.fit(town(power, weather=()), site=["site 0", "site 5"])
    card = result.cards.query("site == 'site 0'").set_index("quantity")
    assert set(card.query("status != 'withheld'").index) == {
        "pv_capacity",
        "pv_energy",
        "peak_metered",
        "minimum_net_load",
    }
    assert card.loc["pv_capacity", "estimate"] == pytest.approx(flows()[1]["site 0"].max(), rel=0.2)
    assert card.loc[["peak_metered", "minimum_net_load"], "estimate"].tolist() == [
        power["site 0"].max(),
        power["site 0"].min(),
    ]
    assert result.components["normal_mw"].notna().all()
    assert result.transfers["site"].tolist() == ["site 5"]


def test_the_demo_network_shows_a_transfer_with_its_other_end_and_a_filled_gap(tmp_path):
    SyntheticNetwork(DEMO_SITES, years=1).save(tmp_path / "net")
    assert run("fit", tmp_path / "net", "--out", tmp_path).exit_code == 0
    listed = pd.read_csv(tmp_path / "transfers.csv")
    assert list(listed) == ["site", "start", "end", "step_mw", "counterparts"]
    assert listed.query("site == 'ashford-2'")["counterparts"].notna().tolist() == [True]
    gap = pd.read_parquet(tmp_path / "components.parquet").query("flag == 'missing'")
    assert len(gap) >= 9 * 48
    assert (gap["normal_low_mw"] < gap["normal_high_mw"]).all()
