import json
import sys
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from running import run
from simulated import SimulatedSite, day, network_of

import loadprism
from loadprism.network.grid import instant_of
from loadprism.network.network import Cell
from loadprism.neural.blend import Blend
from loadprism.neural.settings import Settings
from loadprism.neural.trained import read_model

SITE = SimulatedSite(days=150)
FARM = SimulatedSite(days=150, kind="solar", name="farm")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A substation, a solar farm, and a site that has no readings."""
    folder = tmp_path_factory.mktemp("network")
    sites = {"site": ["invented", "farm", "silent"], "kind": ["substation", "solar", "substation"]}
    pd.DataFrame(sites).assign(latitude=51, longitude=0).to_csv(folder / "sites.csv", index=False)
    power = pd.concat(each.data.power.assign(site=each.name) for each in (SITE, FARM))
    power.to_parquet(folder / "power.parquet")
    SITE.weather.to_parquet(folder / "weather.parquet")
    return folder


def test_train_learns_from_all_good_sites_and_forecast_uses_the_model(folder, tmp_path):
    model, out = tmp_path / "model", tmp_path / "forecast.csv"
    trained = run("train", folder, "--out", model, "--past-origins", 40, "--workers", 1)
    assert trained.exit_code == 3
    assert "Round 2" in trained.stdout
    assert "silent" in trained.stderr
    assert {file.name for file in model.iterdir()} == {"model.json", "weights.safetensors"}
    assert read_model(model).description.places.names == ("farm", "invented")

    about = json.loads((model / "model.json").read_text())
    about["model"]["blend"]["model"] = [1, 1, 1]
    (model / "model.json").write_text(json.dumps(about))
    medians = []
    for options in ((), ("--model", model)):
        asked = "--site", "invented", "--origin", "2022-05-20", *options
        assert run("forecast", folder, *asked, "--out", out).exit_code == 0
        medians.append(pd.read_csv(out)["p50"])
    assert 1e-3 < (medians[0] - medians[1]).abs().mean() < 0.2
    assert pd.read_csv(out)["warning"].str.contains("seen_by_model").all()


def test_too_short_a_record_is_refused_and_writes_nothing(folder, tmp_path):
    out = tmp_path / "model"
    refused = run("train", folder, "--site", "farm", "--until", "2022-02-20", "--out", out)
    assert refused.exit_code == 2
    assert "without --model" in refused.stderr
    assert not out.exists()


@pytest.mark.parametrize("command", [("train",), ("backtest", "--method", "encoder")])
def test_without_jax_the_extra_is_named(folder, tmp_path, monkeypatch, command):
    monkeypatch.setitem(sys.modules, "loadprism.neural.training", None)
    refused = run(*command, folder, "--out", tmp_path / "out")
    assert refused.exit_code == 2
    assert "pip install '.[neural]'" in refused.stderr


def test_what_was_not_known_changes_no_encoder_forecast(monkeypatch):
    monkeypatch.setattr(
        "loadprism.pipeline.train.Settings", partial(Settings, origins=40, rounds=8)
    )
    monkeypatch.setattr(
        "loadprism.pipeline.train._Judge.__call__", lambda *_: Blend(model=(1, 1, 1))
    )

    def forecasts(data, methods):
        network = replace(
            network_of(data), weather_forecasts={None: data.weather_forecasts[0].table}
        )
        origins = pd.DataFrame({"site": ["invented"], "origin": [instant_of(day(130))]})
        rows = loadprism.backtest(network, origins=origins, method=methods, workers=1).forecasts
        return [
            rows[rows["method"] == method].filter(regex=r"^p\d").to_numpy() for method in methods
        ]

    def doubled(table, stamps):
        later = table[stamps] >= instant_of(day(130))
        numbers = table.select_dtypes("float")
        return table.assign(**numbers.mul(np.where(later, 2, 1), axis=0))

    data = SITE.with_runs(range(100, 135))
    other = replace(
        data,
        power=doubled(data.power, "period_start"),
        weather=(Cell(0, doubled(SITE.weather, "period_start")),),
        weather_forecasts=(Cell(0, doubled(data.weather_forecasts[0].table, "issue_time")),),
    )
    encoder, structural = forecasts(data, ["encoder", "structural"])
    assert np.abs(encoder - structural).max() > 1e-3
    np.testing.assert_array_equal(forecasts(other, ["encoder"])[0], encoder)
