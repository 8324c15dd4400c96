"""`check --out` onto a network folder adds to it, and loses nothing."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from running import run
from simulated import SimulatedSite

import loadprism
from loadprism.pipeline.job import Job
from loadprism.pipeline.saving import save_checked

NORTH, SOUTH = (SimulatedSite(days=40, step_s=1800, seed=seed) for seed in (0, 1))
AT_NORTH, AT_SOUTH = ["--lat", 51.5, "--lon", 0], ["--lat", 51, "--lon", 0]


def check(*arguments, status=0):
    result = run("check", *arguments, "--out", "net")
    assert result.exit_code == status, result.output
    return result


def readings(site):
    return loadprism.open_network("net").power[site]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """North's first 39 days and its weather, with a limit and an owner typed in afterwards."""
    monkeypatch.chdir(tmp_path)
    for name, site in (("north", NORTH), ("south", SOUTH)):
        site.data.power[:-48].to_csv(f"{name}.csv", index=False)
        site.weather.to_csv(f"{name}_weather.csv", index=False)
    check("north.csv", "--weather", "north_weather.csv", *AT_NORTH)
    sites = pd.read_parquet("net/sites.parquet").assign(limit_mw=7.5, owner="=Town")
    sites.to_parquet("net/sites.parquet")
    (tmp_path / "net" / "exclusions.csv").write_text("start,end\n2022-01-05,2022-01-06\n")
    return tmp_path / "net"


@pytest.mark.parametrize("with_weather", [True, False])
def test_another_site_is_added_with_its_own_weather_or_none(folder, with_weather):
    before = readings("north")
    check("south.csv", *AT_SOUTH, *["--weather", "south_weather.csv"] * with_weather)
    network = loadprism.open_network("net")
    pd.testing.assert_frame_equal(network.power["north"], before)
    np.testing.assert_allclose(network.power["south"]["power_mw"], SOUTH.power_mw[:-48])
    for name, site in (("north", NORTH), ("south", SOUTH)):
        found = [cell.table["temperature_c"] for cell in network.site_data(name).weather]
        expected = [site.weather["temperature_c"]] * (with_weather or name == "north")
        np.testing.assert_allclose(found, expected)
    sites = pd.read_parquet("net/sites.parquet").set_index("site")
    assert sites.loc["north", ["limit_mw", "owner"]].tolist() == [7.5, "=Town"]
    assert (folder / "exclusions.csv").exists()


@pytest.mark.parametrize("name", ["north.csv", "North_2022-02-09.csv", "power_2022-02-09.csv"])
def test_a_day_is_added_and_revises_what_it_repeats(name):
    day = NORTH.data.power[-52:].copy()
    day.iloc[0, 1] += 0.05
    day.iloc[1, 1] = np.nan
    day.to_csv(name, index=False)
    check(name)
    expected = NORTH.power_mw.copy()
    expected[-52] += 0.05
    np.testing.assert_allclose(readings("north")["power_mw"], expected)
    (site,) = loadprism.open_network("net").sites.values()
    assert (site.limit_mw, site.latitude) == (7.5, 51.5)
    assert len(loadprism.open_network("net").site_data("north").weather) == 1


def test_a_flag_is_judged_again_with_what_followed_but_the_users_own_stays():
    rows = NORTH.data.power.assign(flag=np.where(np.arange(1920) == 9, "meter swap", "ok"))
    rows.loc[1871:, "power_mw"] *= 2.5
    for part, last in ((rows[:1872], "spike"), (rows[1872:], "ok")):
        part.to_csv("north.csv", index=False)
        check("north.csv")
        assert readings("north")["flag"][[9, 1871]].tolist() == ["excluded", last]


def test_hourly_readings_join_half_hourly_ones():
    NORTH.data.power[-48::2].to_csv("north.csv", index=False)
    check("north.csv")
    np.testing.assert_allclose(
        readings("north")["power_mw"][-48:], NORTH.power_mw[-48::2].repeat(2)
    )


def test_the_users_own_tables_are_merged_and_kept(folder):
    pd.read_parquet("net/power.parquet").assign(remark="x").to_csv("net/power.csv", index=False)
    pd.read_parquet("net/sites.parquet").to_csv("net/sites.csv", index=False)
    for name in ("power", "sites"):
        (folder / f"{name}.parquet").unlink()
    typed = (folder / "power.csv").read_bytes()
    assert "_originals" in check("south.csv", *AT_SOUTH).output
    assert (folder / "_originals" / "power.csv").read_bytes() == typed
    assert pd.read_csv("net/sites.csv")["site"].tolist() == ["north", "south"]
    assert len(readings("north")) == len(readings("south"))


def test_what_would_lose_or_mix_readings_is_refused(folder):
    SOUTH.data.power.to_csv("north.csv", index=False)
    before = (folder / "power.parquet").read_bytes()
    assert "56 km from this one" in check("north.csv", *AT_SOUTH, status=2).output
    assert "--until" in check("north.csv", "--until", "2022-01-20", status=2).output
    assert (folder / "power.parquet").read_bytes() == before
    check("south.csv", *AT_SOUTH)
    pd.read_parquet("net/sites.parquet")[:1].to_parquet("net/sites.parquet")
    assert "would lose" in check("north.csv", status=2).output


def test_two_commands_at_once_both_add(folder):
    def add(name):
        power = SOUTH.data.power.assign(site=name)
        save_checked(loadprism.open_network(power), [], folder, Job(), {}, lambda site: None)

    with ThreadPoolExecutor(3) as threads:
        list(threads.map(add, "abc"))
    assert set(pd.read_parquet("net/power.parquet")["site"]) == {"north", *"abc"}
