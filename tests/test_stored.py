"""`stored` holds what release 0.1.0 wrote, from a synthetic town and the solar farm behind it.

`network_v1` came from `check --out`, and `model_v1` from `train` on another synthetic site.
`delta_v1` has that release's forecasts of the folder, with the model and without.
"""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from deltalake import DeltaTable
from running import run

import loadprism

STORED = Path(__file__).parent / "stored"
FOLDER = STORED / "network_v1"


def delivered(folder):
    rows = pd.concat(map(pd.read_parquet, DeltaTable(folder).file_uris()))
    keys = ["power_fcst_init_time", "power_fcst_model_name", "time_series_id", "valid_time"]
    return rows.sort_values(keys, ignore_index=True)


def test_a_network_folder_opens_whole():
    network = loadprism.open_network(FOLDER)
    town, farm = network.sites["town"], network.sites["farm"]
    assert (town.limit_mw, town.altitude_m, town.holidays) == (4.5, 40, "GB-ENG")
    assert (farm.kind, farm.behind) == ("solar", "town")
    for name, rows in pd.read_parquet(FOLDER / "power.parquet").groupby("site"):
        for column in ("period_start", "power_mw"):
            assert network.power[name][column].tolist() == rows[column].tolist()
    for name in ("weather", "weather_forecasts"):
        stored = pd.read_parquet(FOLDER / f"{name}.parquet").drop(columns=["latitude", "longitude"])
        pd.testing.assert_frame_equal(getattr(network, name)[51.05, 0.0], stored, check_like=True)
    assert network.exclusions["reason"].tolist() == ["meter swap"]
    assert network.register["pv_capacity_mw"].tolist() == [0.8]


def test_a_model_still_corrects_a_forecast_as_it_did():
    then = delivered(STORED / "delta_v1").query("time_series_id == 'town'")
    encoder, structural = (
        rows["p50"].to_numpy() for _, rows in then.groupby("power_fcst_model_name")
    )
    with_model, without = (
        loadprism.forecast(FOLDER, model=model).forecasts.query("site == 'town'")["p50"].to_numpy()
        for model in (STORED / "model_v1", None)
    )
    # That release drew other spells of weather for its members. The band is about ±0.5 MW.
    assert np.abs(without - structural).mean() < 0.04
    # Format 2 has no free head, so that part of the old correction is gone.
    assert np.corrcoef(with_model - without, encoder - structural)[0, 1] > 0.9
    # That release halved the correction at a site that training had not seen, as this one is.
    assert np.std(with_model - without) == pytest.approx(2 * np.std(encoder - structural), rel=0.2)


def test_a_delta_table_takes_a_new_origin_and_keeps_its_rows(tmp_path):
    table = shutil.copytree(STORED / "delta_v1", tmp_path / "delta")
    before = delivered(table)
    later = ["--origin", "2022-05-12", "--out", tmp_path / "f.csv", "--delta", table]
    assert run("forecast", FOLDER, *later).exit_code == 0
    after = delivered(table)
    assert len(after) == len(before) + 2 * 336
    pd.testing.assert_frame_equal(after[: len(before)], before)
