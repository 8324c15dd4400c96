import numpy as np
import pandas as pd
from running import run, shorten_gate

import loadprism


def test_the_demo_finds_its_own_truth_and_forecasts_with_fresh_inputs(tmp_path, monkeypatch):
    shorten_gate(monkeypatch)
    monkeypatch.chdir(tmp_path)
    result = run("demo", "--workers", 1)
    assert result.exit_code == 0
    assert "Synthetic" in result.stdout
    assert "Synthetic" in (tmp_path / "demo/report.html").read_text("utf-8")

    compared = pd.read_csv("demo/truth.csv")
    present = compared[compared["truth"] > 0]
    np.testing.assert_allclose(present["estimate"], present["truth"], rtol=0.2)
    invented = compared.query("truth == 0 and unit == 'MW'")["estimate"]
    assert len(invented) == 8
    assert invented.max() < 0.1

    forecast = pd.read_csv("demo/forecast.csv")
    assert forecast.groupby("site").size().tolist() == [672] * 10
    assert forecast["warning"].isna().all()

    tables = loadprism.demo(workers=1)
    np.testing.assert_allclose(tables.comparison["estimate"], compared["estimate"])
    np.testing.assert_allclose(tables.forecast.forecasts["p50"], forecast["p50"], atol=1e-4)


def test_the_demo_does_not_overwrite_a_real_network(tmp_path):
    (tmp_path / "network").mkdir()
    (tmp_path / "network/sites.csv").write_text("mine")
    assert run("demo", "--out", tmp_path).exit_code == 2
    assert [path.name for path in tmp_path.rglob("*")] == ["network", "sites.csv"]
    assert (tmp_path / "network/sites.csv").read_text() == "mine"
