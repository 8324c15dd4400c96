"""No command writes over what it reads, and no stray input moves or blanks a forecast."""

import pandas as pd
import pytest
from distributed import LocalCluster
from running import run

import loadprism
from loadprism.simulate.network import END, SyntheticNetwork

PLACE = ["--lat", 51.2, "--lon", -1.8]


@pytest.fixture
def files(tmp_path, monkeypatch):
    synthetic = SyntheticNetwork(size=2, years=0.2)
    data = synthetic.network().site_data("ashford")
    monkeypatch.chdir(tmp_path)
    synthetic.save(tmp_path / "net")
    (tmp_path / "exports").mkdir()
    for name in ("a.csv", "cards.csv", "exports/a.csv"):
        data.power.to_csv(name, index=False)
    data.weather[0].table.to_csv("weather.csv", index=False)
    (tmp_path / "soft.csv").symlink_to("a.csv")
    (tmp_path / "hard.csv").hardlink_to("a.csv")
    return lambda: {
        path: path.read_bytes()
        for path in tmp_path.rglob("[!.]*.*")
        if path.is_file() and ".loadprism-resume" not in path.parts
    }


@pytest.mark.parametrize(
    "command",
    [
        "forecast a.csv --out a.csv",
        "forecast a.csv --out net/../a.csv",
        "forecast soft.csv --out a.csv",
        "forecast a.csv --out hard.csv",
        "forecast a.csv --weather weather.csv --out f.csv --report weather.csv",
        "forecast net --out net/power.parquet",
        "forecast net --out net/Power_2025.csv",
        "forecast net --out f.csv --report net/sites.csv",
        "forecast net --out f.csv --delta net/exclusions",
        "forecast a.csv --out net/weather.parquet",
        "forecast exports --out exports/f.csv",
        "forecast a.csv --out f.csv --report f.csv",
        "fit cards.csv --weather weather.csv --out .",
        "fit exports --weather weather.csv --out exports",
    ],
)
def test_an_output_may_not_replace_an_input_or_a_table(files, command):
    before = files()
    result = run(*command.split(), *PLACE * (" net " not in command))
    assert result.exit_code == 2, result.output
    assert files() == before


def test_other_outputs_may_lie_in_a_network_folder(files):
    assert run("forecast", "net", "--out", "net/forecast.csv").exit_code == 0


def test_a_forecast_without_a_place_asks_for_one(files):
    result = run("forecast", "a.csv", "--out", "f.csv")
    assert result.exit_code == 2
    assert "--lat" in result.stderr


@pytest.mark.parametrize("days", [10, 365])
def test_a_stray_row_does_not_move_the_origin(days):
    network = SyntheticNetwork(size=2, years=0.2).network()
    stray = pd.DataFrame({"period_start": [END + pd.Timedelta(days=days)], "power_mw": 3.0})
    network.power["ashford"] = pd.concat([network.power["ashford"], stray], ignore_index=True)
    rows = loadprism.forecast(network).forecasts
    assert (set(rows["origin"]), set(rows["warning"])) == ({END}, {""})
    assert loadprism.check(network).flags.query("flag == 'stray'")["periods"].tolist() == [1]


def test_a_cluster_without_workers_is_a_plain_error(files, monkeypatch):
    monkeypatch.setattr("loadprism.pipeline.executor._NO_WORKER_S", 0.5)
    with LocalCluster(
        n_workers=0, processes=False, host="127.0.0.1", protocol="tcp", dashboard_address=None
    ) as cluster:
        result = run("forecast", "net", "--out", "f.csv", "--scheduler", cluster.scheduler_address)
    assert result.exit_code == 2
    assert "no worker" in result.stderr
