import errno
import os
import signal
import subprocess
import sys
from functools import partial

import pandas as pd
import pyarrow.parquet as pq
import pytest
from running import run, shorten_gate

import loadprism
from loadprism.simulate.network import SyntheticNetwork

OUTPUTS = {
    ".loadprism-gate.json",
    "capacity.csv",
    "planning.csv",
    "cards.csv",
    "cards.geojson",
    "components.parquet",
    "transfers.csv",
    "report.html",
}
KILLED_AFTER_THREE_SITES = """
import contextlib, os, signal, sys
from loadprism.cli import console

def die(done, total):
    if done == 3:
        print("jax" in sys.modules, flush=True)
        os.kill(os.getpid(), signal.SIGKILL)

sys.modules["loadprism.cli.options"].progress_bar = lambda label: contextlib.nullcontext(die)
sys.modules["loadprism.cli"].main()
"""


@pytest.fixture
def folder(tmp_path):
    """Too short for the gate to test, which keeps these runs quick."""
    SyntheticNetwork(size=5, years=0.3).save(tmp_path / "network")
    return tmp_path / "network"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def fit(folder, out):
    return partial(run, "fit", folder, "--out", out, "--workers", 1)


def contents(out):
    return {path.name: path.read_bytes() for path in out.iterdir() if path.name in OUTPUTS}


def interrupt(fit, monkeypatch, *options):
    with monkeypatch.context() as patch:
        patch.setattr("loadprism.report.fit_folder.write_tables", fill_disk)
        return fit(*options)


def fill_disk(*_):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def test_the_files_hold_what_the_function_returns(fit, folder, out):
    assert fit().exit_code == 0
    assert {path.name for path in out.iterdir()} == OUTPUTS
    tables = loadprism.fit(folder, workers=1)
    cards = pd.read_csv(out / "cards.csv").fillna({"note": ""})
    pd.testing.assert_frame_equal(cards, tables.cards, check_dtype=False)
    components = pd.read_parquet(out / "components.parquet")
    expected = tables.components.astype({"site": "str", "flag": "str"})
    pd.testing.assert_frame_equal(components, expected, check_dtype=False, atol=1e-5)
    assert pq.read_schema(out / "components.parquet").field("pv_mw").type == "float"


def test_a_bad_site_gives_status_3_and_the_rest_are_written(fit, folder, out):
    power = pd.read_parquet(folder / "power.parquet")
    power.loc[power["site"] == "cliffe", "power_mw"] = None
    power.to_parquet(folder / "power.parquet")
    result = fit()
    assert result.exit_code == 3
    assert "Failed: cliffe" in result.stderr
    assert pd.read_csv(out / "cards.csv")["site"].nunique() == 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--site", "nowhere"], "nowhere"),
        (["--until", "soon"], "--until"),
        (["--until", "1999-01-01"], "All 5 sites failed"),
        (["--capacity", "lots"], "--capacity is 'lots'"),
        (["--drift-step", "0"], "greater than 0"),
    ],
)
def test_bad_usage_gives_status_2_and_leaves_nothing(fit, out, options, message):
    result = fit(*options)
    assert (result.exit_code, out.exists()) == (2, False)
    assert message in result.stderr


def test_a_killed_run_leaves_the_earlier_output_and_resumes(fit, folder, out):
    fit()
    uninterrupted = contents(out)
    fit("--site", "ashford")
    earlier = contents(out)
    arguments = ["fit", folder, "--out", out, "--workers", "1"]
    killed = subprocess.run(
        [sys.executable, "-c", KILLED_AFTER_THREE_SITES, *arguments], capture_output=True, text=True
    )
    assert killed.returncode == -signal.SIGKILL
    assert killed.stdout.endswith("False\n"), "fit imported JAX"
    assert contents(out) == earlier
    assert "Resumed: 3 of 5 sites" in fit().stdout
    assert contents(out) == uninterrupted
    assert {path.name for path in out.iterdir()} == OUTPUTS


def test_a_full_disk_leaves_the_earlier_output(fit, out, monkeypatch):
    fit("--site", "ashford")
    earlier = contents(out)
    result = interrupt(fit, monkeypatch)
    assert result.exit_code == 2
    assert "No space left" in result.stderr
    assert contents(out) == earlier


def test_resuming_redoes_a_site_whose_readings_changed_or_whose_checkpoint_is_torn(
    fit, folder, out, monkeypatch
):
    interrupt(fit, monkeypatch)
    power = pd.read_parquet(folder / "power.parquet")
    power.loc[0, "power_mw"] += 0.001
    power.to_parquet(folder / "power.parquet")
    assert "Resumed" not in fit().stdout  # the other four are its neighbours
    interrupt(fit, monkeypatch)
    torn = next((out / ".loadprism-resume").iterdir())
    torn.write_bytes(torn.read_bytes()[:5000])
    assert "Resumed: 4 of 5 sites" in fit().stdout


def test_nothing_is_reused_from_other_options_or_another_version(fit, monkeypatch):
    for options in (["--no-drift"], ["--capacity", 1], ["--until", "2025-06-01"]):
        interrupt(fit, monkeypatch, "--site", "ashford", *options)
    with monkeypatch.context() as patch:
        patch.setattr("loadprism.pipeline.resume.source_digest", lambda: b"another version")
        interrupt(fit, monkeypatch, "--site", "ashford")
    result = fit("--site", "ashford")
    assert result.exit_code == 0
    assert "Resumed" not in result.stdout


def test_what_was_inferred_is_printed_once_for_all_its_sites(fit, folder):
    sites = pd.read_csv(folder / "sites.csv").drop(columns="timezone")
    sites.to_csv(folder / "sites.csv", index=False)
    assert "ashford and 4 more: Time zone Europe/London was inferred" in fit().output


def test_the_gate_is_reused_until_the_data_or_options_change_or_it_is_damaged(
    tmp_path, out, monkeypatch
):
    shorten_gate(monkeypatch)
    SyntheticNetwork(size=1, years=1).save(folder := tmp_path / "network")

    def fitted(*options):
        said = run("fit", folder, "--out", out, *options).output
        return "was reused" in said, (out / "cards.csv").read_text()

    (_, cards), again = fitted(), fitted()
    assert "synthetic substations" in cards
    assert again == (True, cards)
    kept = out / ".loadprism-gate.json"
    kept.write_text(kept.read_text().replace('"draws": 8', '"draws": 9'))
    assert fitted() == (False, cards)
    kept.write_text("[" * 100_000)
    assert fitted() == (False, cards)
    assert [fitted("--no-drift")[0] for _ in range(2)] == [False, True]
    power = pd.read_parquet(folder / "power.parquet")
    power.loc[100, "power_mw"] += 0.001
    power.to_parquet(folder / "power.parquet")
    assert not fitted("--no-drift")[0]
