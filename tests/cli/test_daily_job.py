"""A fortnight of the three commands that a scheduler runs."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from open_meteo_server import refusal, serving, temperature_c
from running import run

import loadprism
from loadprism.forecasting.structural import refits

DAY, FIRST = pd.Timedelta(days=1), pd.Timestamp("2025-03-20 11:00", tz="UTC")
LATE_DAY, REVISED_DAY, MISSED_DAY = 4, 7, 10
TIMES = pd.date_range(FIRST - 170 * DAY, FIRST + 14 * DAY, freq="30min")
HOURS = TIMES.tz_convert("Europe/London").hour
POWER_MW = pd.Series(
    5
    + 2 * (HOURS // 2 == 9)
    - 0.02 * temperature_c(TIMES.as_unit("s").asi8)
    + np.random.default_rng(0).normal(0, 0.1, len(TIMES)),
    TIMES,
)


def feed(folder, power_mw):
    """One window of NGED's feed."""
    data = [
        {"startTime": at.isoformat(), "endTime": (at + DAY / 48).isoformat(), "value": round(mw, 3)}
        for at, mw in power_mw.items()
    ]
    about = {
        "TimeSeriesId": 7,
        "TimeSeriesName": "town",
        "Units": "MW",
        "SubstationType": "Primary",
    }
    folder.mkdir(parents=True)
    document = about | {"Latitude": 51.2, "Longitude": -1.8, "data": data or None}
    (folder / "TimeSeries_7.json").write_text(json.dumps(document))
    return folder


@pytest.fixture
def server(monkeypatch):
    with serving() as server:
        for name, value in {"OPEN_METEO_URL": server.url, "no_proxy": "127.0.0.1"}.items():
            monkeypatch.setenv(name, value)
        monkeypatch.delenv("OPEN_METEO_API_KEY", raising=False)
        yield server


def test_a_fortnight_with_a_late_feed_a_revision_and_a_missed_run(tmp_path, server, monkeypatch):
    network, state, out = tmp_path / "network", tmp_path / "state", tmp_path / "out"
    files = ["--out", out / "f.parquet", "--breaches", out / "b.csv", "--nged", tmp_path / "nged"]
    sent_until, warnings, revised = TIMES[0], [], FIRST - 20 * DAY
    for number in range(14):
        now = FIRST + number * DAY
        monkeypatch.setattr(pd.Timestamp, "now", lambda _=None, now=now: now)
        arrived = POWER_MW[sent_until : now - DAY / 48]
        if number == REVISED_DAY:
            arrived = pd.concat([POWER_MW[[revised]] + 0.2, arrived])
        if number != LATE_DAY:
            window, sent_until = feed(tmp_path / "feed" / str(number), arrived), now
            assert run("check", window, "--out", network).exit_code == 0
        (network / "limits.csv").write_text("site,months,import_mw\ntown,Oct-Mar,6.5\ntown,4-9,6\n")
        server.bias_c += 0.1
        server.fault = lambda _, number=number: number == MISSED_DAY and refusal(401, "No")
        assert run("weather", network).exit_code == 2 * (number == MISSED_DAY)
        done = run("forecast", network, "--origin", now, "--state", state, *files)
        assert done.exit_code == 0, done.output

        rows, breaches = pd.read_parquet(out / "f.parquet"), pd.read_csv(out / "b.csv")
        warnings.append(rows["warning"][0])
        assert f"{now + DAY:%a %d %b} 18:00" in done.output
        assert len(breaches) == 14
        assert set(breaches["start"].str[11:16] + breaches["end"].str[11:16]) == {"18:0020:00"}
        assert (breaches["limit_mw"] == np.where(breaches["start"] < "2025-04", 6.5, 6)).all()
        assert (
            breaches["start"].str.endswith("+01:00") == (breaches["start"] > "2025-03-30")
        ).all()
        if number in (1, LATE_DAY, REVISED_DAY, 13):
            stateless = loadprism.forecast(network, origin=now).forecasts
            pd.testing.assert_frame_equal(rows, stateless, check_dtype=False, atol=1e-5)

    expected = {LATE_DAY: "power_late_6h", MISSED_DAY: "weather_stale_1d"}
    assert warnings == [expected.get(number, "") for number in range(14)]
    held = loadprism.open_network(network).power["town"].set_index("period_start")["power_mw"]
    assert len(held) == (170 + 13) * 48
    assert held[revised] == pytest.approx(POWER_MW[revised] + 0.2, abs=1e-3)

    solves, solved = [], refits._solved
    monkeypatch.setattr(refits, "_solved", lambda *given: solves.append(1) or solved(*given))

    def count():
        solves.clear()
        again = loadprism.forecast(network, origin=now, state=state).forecasts
        pd.testing.assert_frame_equal(again, stateless, atol=1e-5)
        return len(solves)

    assert count() == 1
    (file,) = state.iterdir()
    for damage in (lambda b: b[:1000], lambda b: b[:-99] + bytes(9) + b[-90:], lambda _: b""):
        file.write_bytes(damage(file.read_bytes()))
        assert (count(), count()) == (14, 1)
    shutil.rmtree(state)
    assert count() == 14
