"""`loadprism check`, and the function of that name."""

import numpy as np
import pandas as pd
import pytest
from exports import written
from running import run

import loadprism
from loadprism.io.open import open_network
from loadprism.simulate.network import SyntheticNetwork


@pytest.fixture(scope="module")
def synthetic():
    return SyntheticNetwork(size=2, years=0.7)


@pytest.fixture(scope="module")
def load(synthetic):
    """A month of one site, with a gap, an error code and a conflicting repeat."""
    power = synthetic.power("ashford").set_index("period_start")["power_mw"][-1440:].copy()
    power.iloc[100] = 16777.215
    return pd.concat([power.drop(power.index[200:206]), power[300:301] + 1])


def test_it_needs_no_place_or_weather_and_reports_what_is_wrong(tmp_path, load):
    load.to_csv(tmp_path / "north.csv")
    result = run("check", tmp_path / "north.csv")
    assert result.exit_code == 0
    for words in (
        "'power_mw' in MW",
        "30 minutes",
        "1, the longest 3 h",
        "sentinel 1",
        "conflict 1",
    ):
        assert words in result.output
    assert "No card: it needs 180 usable days, and a place" in result.output
    assert [path.name for path in tmp_path.iterdir()] == ["north.csv"]


def test_the_function_returns_the_same_as_tables(load):
    result = loadprism.check(load)
    counts = result.flags.set_index("flag")["periods"].to_dict()
    assert counts == {"missing": 6, "sentinel": 1, "conflict": 1}
    assert list(result.power) == ["site", "period_start", "power_mw", "flag"]
    assert result.power.iloc[100, 2:].tolist() == [16777.215, "sentinel"]
    assert result.sites.loc[0, "usable_days"] == (1440 - 8) / 48
    assert len(loadprism.check(load, until=load.index[48]).power) == 48


@pytest.mark.parametrize("place", [{}, {"lat": 51.2, "lon": -1.8}])
def test_negative_import_names_the_option(load, place):
    notes = loadprism.check(-load, **place).notes
    assert "--import-negative" in notes.loc[notes["warning"], "note"].item()
    assert not loadprism.check(-load, import_negative=True, **place).notes["warning"].any()


def test_it_says_what_the_weather_supports(synthetic, tmp_path):
    synthetic.save(tmp_path)
    assert (
        "demand, heating, cooling, solar"
        in loadprism.check(tmp_path, site="ashford").sites["supports"][0]
    )
    weather = pd.read_parquet(tmp_path / "weather.parquet").drop(columns="ghi_w_m2")
    result = loadprism.check(tmp_path, site="ashford", weather=weather)
    assert "No solar" in result.sites["supports"][0]
    assert result.weather.set_index("variable")["known"]["temperature_c"] > 0.99


def test_a_saved_folder_reads_back_alike(synthetic, tmp_path):
    synthetic.save(tmp_path / "in")
    written(tmp_path / "in/exclusions.csv", "site,start,end\nashford,2025-03-01,2025-03-02\n")
    assert run("check", tmp_path / "in", "--out", tmp_path / "out").exit_code == 0
    before, after = open_network(tmp_path / "in"), open_network(tmp_path / "out")
    assert after.sites == before.sites
    for table in ("weather", "weather_forecasts"):
        for place, frame in getattr(before, table).items():
            pd.testing.assert_frame_equal(getattr(after, table)[place], frame)
    pd.testing.assert_frame_equal(after.register, before.register)
    pd.testing.assert_frame_equal(after.exclusions, before.exclusions)
    pd.testing.assert_frame_equal(loadprism.check(after).power, loadprism.check(before).power)


def test_flags_and_both_kinds_of_meter_survive_saving_and_a_bad_file_fails_alone(tmp_path, load):
    written(tmp_path / "in/bad.csv", "time,MW\n")
    (1e3 * load).rename("kW").to_csv(tmp_path / "in/=north.csv")
    load.abs().rename("MVA").to_csv(tmp_path / "in/south.csv")
    result = run("check", tmp_path / "in", "--out", tmp_path / "out")
    assert result.exit_code == 3
    assert "bad.csv: it has a header but no rows" in result.output
    saved = open_network(tmp_path / "out", lat=51, lon=-1)
    assert [site.latitude for site in saved.sites.values()] == [51, 51]
    assert list(saved.power["south"]) == ["period_start", "power_mva", "flag"]
    north = saved.power["=north"].set_index("period_start")
    assert north.loc[load.index[-1], "flag"] == "conflict"
    np.testing.assert_allclose(north["power_mw"][:200], load[:200])


def test_it_does_not_save_over_its_input_or_after_an_error(synthetic, tmp_path):
    synthetic.save(tmp_path / "in")
    refused = run("check", tmp_path / "in", "--site", "ashford", "--out", tmp_path / "in")
    assert refused.exit_code == 2
    assert "Save to another folder" in refused.output
    assert run("check", written(tmp_path / "a.csv", ""), "--out", tmp_path / "out").exit_code == 2
    assert not (tmp_path / "out").exists()


def test_a_large_network_is_one_table_with_the_worst_first(tmp_path, load):
    clean = load.mask(load > 1000, 3).iloc[:190]
    sites = {f"site {n}": clean for n in range(15)} | {"[red]worst": load}
    pd.concat(sites, names=["site"]).to_csv(tmp_path / "a.csv")
    output = run("check", tmp_path / "a.csv").output
    assert "16 sites" in output
    assert output.index("[red]worst") < output.index("site 0")


def test_ten_days_without_sun_are_reported_as_missing(synthetic):
    data = synthetic.network().site_data("ashford")
    weather = data.weather[0].table.set_index("period_start")
    weather.loc["2025-05-01":"2025-05-10", "ghi_w_m2"] = 0
    result = loadprism.check(data.power, weather=weather, lat=51.2, lon=-1.8)
    assert result.notes["note"].str.contains("values of ghi_w_m2 are stuck").sum() == 1
    assert 0.95 < result.weather.set_index("variable")["known"]["ghi_w_m2"] < 0.97
