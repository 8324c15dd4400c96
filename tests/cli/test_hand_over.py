import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake
from running import run, shorten_gate
from town import NAMES, days, flows, net_mw, town

import loadprism
from loadprism.io.delivery import DeltaFolder
from loadprism.io.save import save_network, save_sites

NASTY = "=x' OR '1'='1"
IDS = dict(zip([*NAMES[:4], NASTY], range(11, 16), strict=True))


def saved(folder, ids):
    """Site 0 hands a third of its demand to site 1 for ten days, and again up to the end."""
    power_mw = net_mw()[NAMES[:5]]
    moved_mw = flows()[0]["site 0"] / 3 * (days(200, 210) | ~days(0, 265))
    power_mw["site 0"] -= moved_mw
    power_mw["site 1"] += moved_mw
    network = town(power_mw)
    names = dict(zip(network.sites, IDS, strict=True))
    sites = {
        names[n]: replace(s, name=names[n], id=ids.get(names[n])) for n, s in network.sites.items()
    }
    power = ((names[n], rows.assign(site=names[n])) for n, rows in network.power.items())
    save_sites(save_network(replace(network, sites=sites), power, folder), folder)
    return folder


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return saved(tmp_path_factory.mktemp("network"), IDS)


def delta(folder):
    return pd.concat(map(pd.read_parquet, DeltaTable(folder).file_uris()), ignore_index=True)


def test_a_forecast_goes_to_ngeds_tables_by_id_and_a_rerun_replaces_it(folder, tmp_path):
    for more in ([], [], ["--site", NASTY], ["--normal", "--site", "site 1"]):
        done = run("forecast", folder, "--out", tmp_path / "f.csv", "--nged", tmp_path, *more)
        assert done.exit_code == 0, done.output
    rows, warnings = delta(tmp_path / "power_forecast"), delta(tmp_path / "power_forecast_warnings")
    assert rows["time_series_id"].dtype == warnings["time_series_id"].dtype == np.int32
    counts = rows.groupby(["power_fcst_model_name", "time_series_id"]).size().to_dict()
    assert counts == {("structural", i): 672 for i in IDS.values()} | {
        ("structural_normal", 12): 672
    }
    assert (rows["valid_time"] - rows["power_fcst_init_time"]).min() == pd.Timedelta(minutes=30)
    kinds = warnings.groupby("warning_type")["time_series_id"].agg(sorted).to_dict()
    assert kinds == {
        "STALE NWP": [*IDS.values()],
        "SUBSTATION ABNORMAL RUNNING ARRANGEMENT": [11, 12],
    }


def test_without_ids_only_a_table_of_names_can_be_written(tmp_path):
    folder, options = tmp_path / "network", ["--site", NASTY, "--out", tmp_path / "f.csv"]
    folder.mkdir()
    done = run("forecast", saved(folder, {}), *options, "--nged", tmp_path / "nged")
    assert (done.exit_code, "need the integer id" in done.output) == (2, True)
    for _ in range(2):
        assert run("forecast", folder, *options, "--delta", tmp_path / "t").exit_code == 0
    assert delta(tmp_path / "t")["time_series_id"].tolist() == [NASTY] * 672


def test_a_fit_goes_to_ngeds_tables_to_workbooks_and_to_a_map(folder, tmp_path, monkeypatch):
    shorten_gate(monkeypatch)
    out, nged = tmp_path / "fit", tmp_path / "nged"
    assert run("fit", folder, "--out", out, "--nged", nged, "--site", "site 1").exit_code == 0
    assert run("fit", folder, "--out", out, "--nged", nged, "--xlsx").exit_code == 0
    health = delta(nged / "asset_health_history")
    assert health.groupby("time_series_id").size().to_dict() == dict.fromkeys(
        IDS.values(), 270 * 48
    )
    abnormal = health[health["warning_type"].str.contains("ABNORMAL")]
    assert set(abnormal["time_series_id"]) == {11, 12}
    assert sorted(delta(nged / "effective_capacity")["time_series_id"]) == [*IDS.values()]
    switched = delta(nged / "substation_switching")
    assert switched.iloc[:, :2].drop_duplicates().to_numpy().tolist() == [[11, 12]]
    assert switched["time"].is_unique
    moved_mw = flows()[0]["site 0"][switched["time"] - pd.Timedelta(minutes=30)].mean() / 3
    assert switched["switched_power_MW_mean"].mean() == pytest.approx(moved_mw, rel=0.15)

    cards, sheet = pd.read_csv(out / "cards.csv"), pd.read_excel(out / "cards.xlsx")
    np.testing.assert_allclose(sheet["estimate"], cards["estimate"])
    cells = openpyxl.load_workbook(out / "cards.xlsx").active["A"]
    assert {cell.data_type for cell in cells if cell.value == NASTY} == {"s"}
    first, *_ = json.loads((out / "cards.geojson").read_text("utf-8"))["features"]
    assert first["geometry"]["coordinates"][1] == 51
    line = cards.query("site == 'site 0' and quantity == 'peak_metered'")
    assert first["properties"]["peak_metered"] == pytest.approx(line["estimate"].item())


def test_the_profile_drives_a_time_series_in_pandapower(folder, tmp_path):
    python = Path(sys.prefix, "power-flow", "bin", "python")
    if not python.exists():
        pytest.skip("pandapower needs an environment of its own, which 'make test' makes")
    out, wide = tmp_path / "f.xlsx", tmp_path / "profile.csv"
    done = run("forecast", folder, "--out", out, "--profile", wide, "--profile-column", "p90")
    assert done.exit_code == 0, done.output
    assert f"'{NASTY}" in pd.read_csv(wide)
    script = Path(__file__).parents[1] / "power_flow.py"
    infeed_mw = json.loads(subprocess.check_output([python, script, wide]))
    expected_mw = pd.read_excel(out).groupby("period_start")["p90"].sum()[:6]
    np.testing.assert_allclose(infeed_mw, expected_mw, rtol=0.01)


def test_more_rows_than_a_sheet_holds_are_refused_before_the_work(folder, tmp_path):
    done = run("forecast", folder, "--out", tmp_path / "f.xlsx", "--samples", 5000)
    assert (done.exit_code, "a sheet holds" in done.output) == (2, True)
    assert not any(tmp_path.iterdir())


def test_other_folders_and_other_tables_are_refused(folder, tmp_path):
    write_deltalake(tmp_path / "other", pd.DataFrame({"x": [1]}))
    with pytest.raises(loadprism.InputError, match="no Delta table"):
        DeltaFolder(tmp_path)
    done = run("forecast", folder, "--out", tmp_path / "f.csv", "--delta", tmp_path / "other")
    assert "other columns" in done.output


@pytest.mark.parametrize("how", ["upsert", "replace"])
def test_writers_that_race_all_deliver_once(tmp_path, how):
    def deliver(number):
        table, rows = DeltaFolder(tmp_path / "t"), pa.table({"id": [number]})
        if how == "upsert":
            table.upsert(rows, ["id"], "true")
        else:
            table.replace(lambda: rows, f"id = {number}")

    with ThreadPoolExecutor(6) as threads:
        list(threads.map(deliver, [*range(6)] * 2))
    assert sorted(delta(tmp_path / "t")["id"]) == [*range(6)]
