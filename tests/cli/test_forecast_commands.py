from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from deltalake import DeltaTable
from running import run
from simulated import SimulatedSite, day, network_of

import loadprism
from loadprism.forecasting.protocol import QUANTILES
from loadprism.network.grid import instant_of

SITE = SimulatedSite(days=120, step_s=1800)
ORIGIN = instant_of(day(100))
NASTY = "=<script>alert(1)</script>"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Two sites, the second with a limit, and a run at each of ten days."""
    folder = tmp_path_factory.mktemp("network")
    sites = {"site": ["a", NASTY], "latitude": 51, "longitude": 0, "limit_mw": [None, 3.0]}
    pd.DataFrame(sites).to_csv(folder / "sites.csv", index=False)
    power = pd.concat(SITE.data.power.assign(site=name) for name in sites["site"])
    power.to_parquet(folder / "power.parquet", index=False)
    SITE.weather.to_parquet(folder / "weather.parquet")
    runs = SITE.with_runs(range(91, 101)).weather_forecasts[0].table
    runs.to_parquet(folder / "weather_forecasts.parquet", index=False)
    return folder


def test_forecast_writes_the_apis_rows_a_page_and_a_delta_table(folder, tmp_path):
    out, page, delta = tmp_path / "f.parquet", tmp_path / "f.html", tmp_path / "delta"
    for _ in range(2):
        done = run(
            "forecast", folder, "--origin", ORIGIN, "--out", out, "--report", page, "--delta", delta
        )
        assert done.exit_code == 0, done.output
    rows = pd.read_parquet(out)
    limits = ["limit_mw", "export_limit_mw", "limit_probability"]
    assert list(rows) == ["site", "origin", "period_start", *QUANTILES, "warning", *limits]
    assert (rows["warning"] == "").all()
    assert rows.groupby("site")["limit_probability"].count().to_dict() == {"a": 0, NASTY: 672}
    expected = loadprism.forecast(folder, origin=ORIGIN).forecasts
    pd.testing.assert_frame_equal(rows, expected, check_dtype=False)
    assert NASTY not in page.read_text("utf-8")
    delivered = DeltaTable(delta).to_pyarrow_table().to_pandas()
    assert len(delivered) == 2 * 672
    assert (delivered["nwp_init_time"] == ORIGIN - pd.Timedelta(hours=6)).all()


def test_the_default_origin_is_the_end_of_the_readings_and_the_warning_is_said(folder, tmp_path):
    done = run("forecast", folder, "--site", "a", "--out", tmp_path / "f.csv", "--components")
    rows = pd.read_csv(tmp_path / "f.csv", parse_dates=["origin"])
    assert (rows["origin"] == instant_of(SITE.grid.end_s)).all()
    assert set(rows["warning"]) == {"weather_absent"}
    assert "Weather is lacking" in done.output
    parts = rows.eval("base_mw + heating_mw + cooling_mw - pv_mw - wind_mw")
    np.testing.assert_allclose(parts, rows["p50"], atol=1e-5)


def test_until_hides_what_came_after_it(folder):
    until = ORIGIN - pd.Timedelta(days=4)
    rows = loadprism.forecast(folder, site="a", origin=ORIGIN, until=until).forecasts
    assert set(rows["warning"]) == {"power_stalled_3d;weather_stale_2d"}
    assert set(loadprism.forecast(folder, site="a", until=until).forecasts["origin"]) == {until}


def test_a_bad_site_does_not_stop_the_rest():
    dead = replace(SITE.data, site=replace(SITE.data.site, name="dead"))
    dead = replace(dead, power=dead.power.assign(power_mw=0.0))
    result = loadprism.forecast(network_of(SITE.data, dead))
    assert set(result.forecasts["site"]) == {"invented"}
    assert "no usable reading" in result.failures["dead"]


def test_backtest_forecasts_only_the_pairs_and_methods_asked_for(folder, tmp_path):
    pairs = pd.DataFrame({"site": ["a", "a", NASTY, "nowhere"]})
    pairs["origin"] = [instant_of(day(n)) for n in (20, 95, 100, 100)]
    pairs.to_csv(tmp_path / "origins.csv", index=False)
    asked = ["--method", "structural", "--scenario", "fresh", "--scenario", "power_absent"]
    done = run("backtest", folder, "--origins", tmp_path / "origins.csv", "--out", tmp_path, *asked)
    assert done.exit_code == 3
    assert "nowhere" in done.output

    rows = pd.read_parquet(tmp_path / "forecasts.parquet")
    assert set(rows["method"]) == {"structural"}
    assert rows["scenario"].value_counts().to_dict() == {"fresh": 3 * 672, "power_absent": 2 * 672}
    live = loadprism.forecast(folder, site=NASTY, origin=ORIGIN).forecasts
    tested = rows[(rows["site"] == NASTY) & (rows["scenario"] == "fresh")]
    np.testing.assert_allclose(tested[list(QUANTILES)], live[list(QUANTILES)], atol=1e-5)

    scores = pd.read_csv(tmp_path / "scores.csv")
    assert set(scores["site"]) == {"all sites", "a", f"'{NASTY}"}
    assert len(scores) == 3 * 3 * 4
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "Weather was forecast" in page
    assert "At 1 of 3 origins" in page
    assert NASTY not in page


def test_backtest_picks_origins_and_owns_up_to_observed_weather():
    result = loadprism.backtest(network_of(SITE.data))
    origins = result.origins["origin"]
    assert origins.min() >= instant_of(day(58))
    assert origins.max() + pd.Timedelta(days=14) <= instant_of(SITE.grid.end_s)
    assert set(origins.diff().dropna()) == {pd.Timedelta(days=8)}
    summary = result.summary.set_index("method")
    assert set(summary["weather"]) == {"observed"}
    assert summary.loc["structural", "skill"] > 0.5


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["backtest", "--method", "oracle"], "Choose from: analogue"),
        (["backtest", "--scenario", "meteor"], "Choose from: fresh"),
        (["backtest", "--until", "2022-01-20"], "six weeks"),
        (["forecast", "--origin", "2001-01-01"], "Choose a later time"),
        (["forecast", "--origin", "2222-01-01"], "years after"),
        (["forecast", "--origin", "soon"], "not a date"),
        (["forecast", "--limit-mw", "-2"], "positive"),
        (["forecast", "--samples", "0"], "between 1 and"),
        (["forecast", "--quantile", "95"], "0.01 to 0.99"),
        (["forecast", "--profile-column", "mean"], "Choose from: p1"),
    ],
)
def test_bad_usage_is_named_and_writes_nothing(folder, tmp_path, arguments, message):
    done = run(*arguments, folder, "--out", tmp_path / "out.csv")
    assert done.exit_code == 2
    assert message in done.output
    assert not list(tmp_path.iterdir())
