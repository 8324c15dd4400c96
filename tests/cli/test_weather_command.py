import logging
import shutil
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from open_meteo_server import (
    FORECAST_BIAS_C,
    SATELLITE_SHARE,
    radiation_w_m2,
    refusal,
    serving,
    temperature_c,
)
from running import run

import loadprism
from loadprism.io import open_meteo_client
from loadprism.io.open import open_network
from loadprism.network.grid import epoch_seconds
from loadprism.prepare.history import history_of

DAY = pd.Timedelta(days=1)
KEY = "s3cret/+key"
NORTH, SOUTH = (52.01, -0.1), (51.3, 0.2)


@pytest.fixture(autouse=True)
def server(monkeypatch):
    """Every test here talks to the loopback server, whatever the environment says."""
    with serving() as server:
        monkeypatch.setenv("OPEN_METEO_URL", server.url)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("OPEN_METEO_API_KEY", raising=False)
        yield server


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The client's clock, on which only its waits take time."""
    waits = []
    clock = SimpleNamespace(sleep=waits.append, monotonic=lambda: sum(waits))
    monkeypatch.setattr(open_meteo_client, "time", clock)
    return waits


@pytest.fixture
def folder(tmp_path):
    """Two sites with readings for the last 30 days."""
    times = pd.date_range(end=pd.Timestamp.now("UTC").floor("D"), periods=30 * 48, freq="30min")
    power = 3 + np.random.default_rng(0).random(len(times))
    rows = [pd.DataFrame({"site": s, "period_start": times, "power_mw": power}) for s in "ns"]
    pd.concat(rows).to_parquet(tmp_path / "power.parquet")
    (tmp_path / "sites.csv").write_text("site,latitude,longitude\nn,52.0123,-0.1\ns,51.3,0.2\n")
    return tmp_path


def forget(folder):
    shutil.rmtree(folder / ".open-meteo-cache")


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_history_and_a_run_cover_every_reading_and_fourteen_days(folder, server):
    before = pd.Timestamp.now("UTC")
    assert run("weather", folder).exit_code == 0
    network = open_network(folder)
    conditions = history_of(network.site_data("n")).conditions
    assert not np.isnan(conditions.temperature_c + conditions.ghi_w_m2)[:-1].any()

    past = network.weather[NORTH].iloc[: 24 * 30]
    seconds = epoch_seconds(past["period_start"])
    np.testing.assert_allclose(past["ghi_w_m2"], radiation_w_m2(seconds + 3600))
    np.testing.assert_allclose(past["wind_speed_100m_m_s"][1:], temperature_c(seconds[1:]))
    assert network.weather[NORTH]["period_start"].max() < before

    ahead = network.weather_forecasts[NORTH]
    (issued,) = ahead["issue_time"].unique()
    assert before <= issued <= pd.Timestamp.now("UTC").ceil("s")
    assert ahead.dropna()["period_start"].max() >= issued + 14 * DAY
    assert {r["models"] for r in server.asked if "start_date" in r} == {"era5_seamless"}


def test_an_unchanged_run_is_not_added_and_a_new_one_is(folder, server):
    run("weather", folder, "--no-history")
    first = pd.read_parquet(folder / "weather_forecasts.parquet")
    first["issue_time"] -= pd.Timedelta(seconds=5)
    first.to_parquet(folder / "weather_forecasts.parquet")
    forget(folder)
    assert "up to date" in run("weather", folder, "--no-history").output

    server.bias_c += 1
    forget(folder)
    run("weather", folder, "--no-history")
    runs = open_network(folder).weather_forecasts[SOUTH].groupby("issue_time")["temperature_c"]
    assert runs.mean().diff().tolist()[1:] == [pytest.approx(1, abs=0.1)]


def test_reanalysis_replaces_the_days_that_came_with_a_forecast(folder, server):
    def bias_c_six_days_ago():
        rows = open_network(folder).weather[NORTH].set_index("period_start")
        time = pd.Timestamp.now("UTC").floor("D") - 6 * DAY + pd.Timedelta(hours=12)
        return rows.loc[time, "temperature_c"] - temperature_c(time.timestamp())

    server.archive_delay_days = 7
    run("weather", folder)
    assert bias_c_six_days_ago() == pytest.approx(FORECAST_BIAS_C)
    server.archive_delay_days = 6
    forget(folder)
    run("weather", folder)
    assert bias_c_six_days_ago() == pytest.approx(0)


def test_an_ensemble_keeps_its_members(folder):
    assert run("weather", folder, "--ensemble", "ncep_gefs05", "--site", "s").exit_code == 0
    network = open_network(folder)
    means = network.weather_forecasts[SOUTH].groupby("member")["temperature_c"].mean()
    np.testing.assert_allclose(means - means[0], [0, 1, 2], atol=1e-9)
    assert list(network.weather) == [SOUTH]
    assert network.weather[SOUTH]["period_start"].is_unique


def test_replies_are_cached_and_stored_hours_are_not_asked_for(folder, server):
    until = ("--until", str(pd.Timestamp.now("UTC").floor("D") - 15 * DAY))
    run("weather", folder, *until)
    asked, table = len(server.asked), pd.read_parquet(folder / "weather.parquet")
    assert not (folder / "weather_forecasts.parquet").exists()
    (folder / "weather.parquet").unlink()
    run("weather", folder, *until)
    pd.testing.assert_frame_equal(pd.read_parquet(folder / "weather.parquet"), table)
    forget(folder)
    assert "up to date" in run("weather", folder, *until).output
    assert len(server.asked) == asked


@pytest.mark.parametrize("place", [{}, {"site": "s"}, {"latitude": 51.3, "longitude": 0.2}])
def test_the_users_own_weather_is_never_lost(folder, place):
    times = pd.date_range(end=pd.Timestamp.now("UTC").floor("D") - 9 * DAY, periods=99, freq="h")
    own = pd.DataFrame({**place, "period_start": times, "temperature_c": 30 + np.arange(99) / 50})
    own.assign(rain="light").to_csv(folder / "weather.csv", index=False)
    original = (folder / "weather.csv").read_bytes()
    (key,) = open_network(folder).weather
    assert run("weather", folder, "--site", "s").exit_code == 0
    assert run("weather", folder).exit_code == 0
    merged = open_network(folder).weather[key].set_index("period_start")["temperature_c"]
    np.testing.assert_allclose(merged[times], own["temperature_c"])
    assert list(files(folder / "_originals").values()) == [original]


def test_a_spent_quota_saves_what_came_and_the_next_run_resumes(folder, server, waits):
    quota = refusal(429, "Daily API request limit exceeded. Please try again tomorrow.")
    server.fault = lambda r: quota if "start_date" in r and r["latitude"] == "51.3" else None
    stopped = run("weather", folder)
    assert (stopped.exit_code, waits) == (3, [])
    assert "Daily" in stopped.output
    assert list(open_network(folder).weather) == [NORTH]

    server.fault, server.asked = lambda r: None, []
    assert run("weather", folder).exit_code == 0
    month_ago = str((pd.Timestamp.now("UTC") - 30 * DAY).date())
    assert {r["latitude"] for r in server.asked if r.get("start_date", "9") < month_ago} == {"51.3"}
    assert set(open_network(folder).weather) == {NORTH, SOUTH}


def test_passing_faults_are_retried(folder, server, waits):
    faults = [
        (502, b"<html>Bad Gateway</html>", {}),
        (200, b'{"latitude": 5', {}),
        refusal(429, "Minutely API request limit exceeded."),
        refusal(429, "Too many concurrent requests", **{"Retry-After": 45}),
    ]
    server.fault = lambda r: faults.pop(0) if faults else None
    assert run("weather", folder, "--no-history").exit_code == 0
    assert waits == [1, 2, 4, 45]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ((503, b"", {}), "503"),
        (refusal(400, "Latitude must be in range"), "Latitude must be in range"),
        ((200, {"latitude": 52}, {}), "not an Open-Meteo reply"),
    ],
)
def test_a_failure_of_every_site_changes_nothing(folder, server, fault, message):
    before = files(folder)
    server.fault = lambda r: fault
    result = run("weather", folder)
    assert (result.exit_code, files(folder)) == (2, before)
    assert message in result.output
    assert len(server.asked) <= 4


def test_the_free_tiers_minute_is_respected(folder, server, waits):
    """A place-year counts as 13 calls, so these 50 do not fit in one minute."""
    start, until = "1975-01-01", "2000-01-01"
    brief = {"start_date": "1975-01-01", "end_date": "1975-01-01"}
    server.fault = lambda r: server.answer(r | brief)
    assert loadprism.weather(folder, start=start, until=until).requests_sent == 50
    assert sum(waits) == 60


def test_the_key_reaches_only_the_server(folder, server, monkeypatch, caplog):
    monkeypatch.setenv("OPEN_METEO_API_KEY", KEY)
    echo = refusal(400, f"The supplied API key {KEY} is invalid")
    server.fault = lambda r: echo if "start_date" in r else None
    with caplog.at_level(logging.DEBUG):
        result = run("weather", folder)
    assert {r["key"] for r in server.asked} == {KEY}
    assert "is invalid" in result.output
    assert "/v1/forecast" in caplog.text
    assert "s3cret" not in result.output + caplog.text
    assert not any(b"s3cret" in bytes(p) + content for p, content in files(folder).items())


def test_a_paid_key_selects_the_customer_hosts():
    def url(key):
        return open_meteo_client.Client(None, None, key, None, "").address("archive-api")

    assert url(None) == "https://archive-api.open-meteo.com"
    assert url(KEY) == "https://customer-archive-api.open-meteo.com"


def test_the_function_returns_tables_and_writes_nothing(folder):
    before = files(folder)
    fetched = loadprism.weather(folder, site="s")
    assert files(folder) == before
    assert {"latitude", "period_start", "ghi_w_m2"} <= set(fetched.weather)
    assert fetched.weather_forecasts["issue_time"].nunique() == 1


def test_bad_usage_sends_nothing(folder, server):
    assert "network folder" in run("weather", folder / "power.parquet").output
    assert "--base-url" in run("weather", folder, "--base-url", server.url[7:]).output
    assert run("weather", folder, "--no-history", "--no-forecast").exit_code == 2
    assert not server.asked


def ago(days):
    return pd.Timestamp.now("UTC").floor("D") - days * DAY


def test_past_runs_have_their_issue_times_and_a_spent_quota_is_resumed(folder, server):
    server.missing_runs = {f"{ago(18):%Y-%m-%d}T00:00"}
    spent = refusal(429, "Daily API request limit exceeded")
    server.fault = lambda _: spent if sum("run" in r for r in server.asked) > 10 else None
    options = "--backfill", f"{ago(22):%F}", "--until", f"{ago(14):%F}"
    assert run("weather", folder, *options).exit_code == 3
    server.fault, server.asked[:] = lambda _: None, []
    forget(folder)
    done = run("weather", folder, *options)
    assert done.exit_code == 0
    assert "Past runs that it lacks: 2" in done.output
    assert sum("run" in r for r in server.asked) == 7  # the five left, and the missing one twice

    for runs in open_network(folder).weather_forecasts.values():
        days = (22, 21, 20, 19, 17, 16, 15)
        assert [*runs["issue_time"].unique()] == [ago(d) + pd.Timedelta(hours=7) for d in days]
        assert (runs["period_start"] >= runs["issue_time"]).all()
    origins = pd.DataFrame({"site": ["n"], "origin": [ago(15) + DAY / 2]})
    assert set(loadprism.backtest(folder, origins=origins).summary["weather"]) == {"forecast"}


def test_satellite_irradiance_replaces_the_reanalysis_where_it_exists(folder):
    with (folder / "sites.csv").open("w") as file:
        file.write("site,latitude,longitude\nn,52.0123,-0.1\ns,40.7,-74\n")
    run("weather", folder)
    done = run("weather", folder, "--satellite")
    assert done.exit_code == 0
    assert "No satellite irradiance exists for 's'" in done.output
    for place, share in ((NORTH, SATELLITE_SHARE), ((40.7, -74.0), 1)):
        past = open_network(folder).weather[place].iloc[1 : 24 * 30]
        seconds = epoch_seconds(past["period_start"])
        np.testing.assert_allclose(past["ghi_w_m2"], share * radiation_w_m2(seconds + 3600))
        np.testing.assert_allclose(past["temperature_c"], temperature_c(seconds))


def test_an_archive_reply_with_gaps_is_not_kept_for_good(folder, server):
    for delay_days, kept in ((25, False), (6, True)):
        server.archive_delay_days, cache = delay_days, folder / f".cache-{kept}"
        loadprism.weather(folder, start=ago(30), until=ago(20), site="n", cache=cache)
        assert all(path.name.startswith("complete") for path in cache.iterdir()) == kept


def test_a_standard_plan_gets_its_forecast_and_is_told_why_not_history(folder, server, monkeypatch):
    monkeypatch.setenv("OPEN_METEO_API_KEY", KEY)
    server.plan = "standard"
    done = run("weather", folder)
    assert done.exit_code == 3
    assert "need Professional" in done.output
    assert len(open_network(folder).weather_forecasts) == 2
    assert not any("apikey" in request for request in server.asked)


def test_an_ensemble_leaves_no_hole_after_the_reanalysis(folder):
    assert run("weather", folder, "--ensemble", "ncep_gefs05").exit_code == 0
    past = open_network(folder).weather[NORTH].dropna()["period_start"]
    assert past.diff().max() == pd.Timedelta(hours=1)
    assert past.max() > pd.Timestamp.now("UTC") - pd.Timedelta(hours=3)
