"""Zones, clock changes and the order of day and month."""

import pandas as pd
import pytest
from exports import assert_same, iso, load_mw, power_of, rows, written

from loadprism.io.instants import parse_instant, read_origins
from loadprism.io.open import open_network
from loadprism.network.errors import InputError


def wall_clock(series, zone):
    return series.tz_convert(zone).tz_localize(None).rename("MW")


def test_fifty_settlement_periods_start_at_the_local_midnight(tmp_path):
    text = rows(
        "Settlement Date,Settlement Period,MW", ["2023-10-29"] * 50, range(1, 51), range(50)
    )
    found = power_of(written(tmp_path / "a.csv", text))
    assert list(found.index) == list(load_mw("2023-10-28 23:00", 50).index)


def test_a_settlement_period_that_a_short_day_lacks_names_its_row(tmp_path):
    text = rows("settlementDate,settlementPeriod,MW", ["2024-03-31"] * 47, range(1, 48), range(47))
    with pytest.raises(InputError, match=r"row 48: period 47 does not exist on 2024-03-31.* 46"):
        open_network(written(tmp_path / "a.csv", text))


def test_a_wall_clock_across_both_changes_gives_the_utc_instants():
    series = load_mw("2023-10-01", 48 * 200)
    local = wall_clock(series, "Europe/London")
    for table in (local, local[::-1], local.sort_index(kind="stable")):
        assert_same(power_of(table, timezone="europe/london"), series)


def test_period_ends_stamped_on_the_clock_of_the_periods_start():
    series = load_mw("2023-10-01", 48 * 200)
    ends = wall_clock(series, "Europe/London").shift(freq="30min")
    assert_same(power_of(ends, timezone="Europe/London", stamp="end"), series)


def test_a_placeholder_at_a_skipped_time_is_dropped(tmp_path):
    text = "title\n\ntime,MW\n2024-03-31 00:30,1\n\n2024-03-31 01:30,{}\n2024-03-31 02:00,3\n"
    found = power_of(written(tmp_path / "a.csv", text.format(0)), timezone="Europe/London")
    assert list(found) == [1, 3]


def test_a_repeated_hour_that_appears_once_is_flagged():
    local = wall_clock(load_mw("2023-10-28"), "Europe/London")
    power = open_network(local[~local.index.duplicated()], timezone="Europe/London").power["site"]
    assert (power["flag"] == "conflict").sum() == 2


@pytest.mark.parametrize(
    ("start", "zone", "hint"),
    [
        ("2024-03-30", "Europe/London", "01:00 is skipped.*--timezone Europe/London"),
        ("2024-03-30", "Europe/Paris", "02:00 is skipped.*Central Europe"),
        ("2024-03-09", "America/Chicago", "North America"),
        ("2023-10-28", "Europe/London", "01:00 is repeated.*--timezone Europe/London"),
        ("2024-03-30", "UTC", "No hour is skipped.*--timezone UTC"),
        ("2024-06-01", "UTC", "no hint"),
    ],
)
def test_naive_stamps_need_a_zone_and_the_error_says_what_they_suggest(start, zone, hint):
    with pytest.raises(InputError, match=hint):
        open_network(wall_clock(load_mw(start), zone))


def test_day_order_is_settled_by_the_whole_column_or_asked_for(tmp_path, monkeypatch):
    monkeypatch.setattr("loadprism.io.tables.delimited._BLOCK_BYTES", 1000)
    series = load_mw("2024-02-01", 24 * 13, "h")
    for spelling in ("{0.day}/{0.month}/{0.year} {0.hour}:00", "{0:%m-%d-%y %H:%M}"):
        lines = rows("time,MW", map(spelling.format, series.index), series)
        assert_same(power_of(written(tmp_path / "a.csv", lines), timezone="UTC"), series)
    short = written(tmp_path / "a.csv", "\n".join(lines.splitlines()[:49]))
    with pytest.raises(InputError, match=r"day or the month first.*--date-order"):
        open_network(short, timezone="UTC")
    assert_same(power_of(short, timezone="UTC", date_order="mdy"), series[:48])


def test_a_two_digit_year_first_is_not_taken_for_the_day(tmp_path):
    series = load_mw("2024-02-01", 24 * 5, "h")
    text = rows("time,MW", series.index.strftime("%y/%m/%d %H:%M"), series)
    path = written(tmp_path / "a.csv", text)
    with pytest.raises(InputError, match="--date-order"):
        open_network(path, timezone="UTC")
    assert_same(power_of(path, timezone="UTC", date_order="ymd"), series)


@pytest.mark.parametrize(
    ("stamp", "message"),
    [
        ("9999-12-31T00:00:00Z", "row 12: the stamp 9999-12-31 00:00 is beyond the limits"),
        ("1970-01-01T00:00:00Z", "row 12: the stamp 1970-01-01 00:00 is beyond the limits"),
        ("2024-02-30T00:00:00Z", "row 12: in 'time', '2024-02-30T00:00:00Z' is not a date"),
        ("2024-01-12 05:00:00", "row 12: stamps with and without a UTC offset"),
        ("", "row 12: in 'time', the stamp is empty"),
    ],
)
def test_a_bad_stamp_names_its_row(tmp_path, stamp, message):
    series = load_mw()
    stamps = list(iso(series.index))
    stamps[10] = stamp
    with pytest.raises(InputError, match=message):
        open_network(written(tmp_path / "a.csv", rows("time,MW", stamps, series)))


@pytest.mark.parametrize(
    "typed",
    [
        *("2024-07-13T11:00Z", "2024-07-13 11:00", "2024-07-13 12:00+01:00", "13/7/2024 11:00"),
        *("13 July 2024 12:00 BST", pd.Timestamp("2024-07-13 07:00", tz="America/New_York")),
    ],
)
def test_a_typed_instant(typed):
    assert parse_instant(typed, "--until") == pd.Timestamp("2024-07-13 11:00", tz="UTC")


@pytest.mark.parametrize("typed", ["1/2/2024", "soon", "2024-13-01", "", "2024"])
def test_an_unclear_instant_is_refused(typed):
    with pytest.raises(InputError, match="--until"):
        parse_instant(typed, "--until")


def test_origins_keep_names_as_text(tmp_path):
    text = "Origins\n\nOrigin;Site\n13.03.2019 12:00;007\n;\n"
    origins = read_origins(written(tmp_path / "o.csv", text))
    assert origins.to_numpy().tolist() == [["007", pd.Timestamp("2019-03-13 12:00", tz="UTC")]]


def flagged(network):
    power = network.power["site"].set_index("period_start")
    return list(power.index[power["flag"] == "conflict"].strftime("%m-%d %H:%M"))


def test_a_row_labelled_with_the_skipped_hour_is_moved_and_flagged():
    series = load_mw("2024-03-09", 72, "h")
    typed = {pd.Timestamp("2024-03-10 03:00"): pd.Timestamp("2024-03-10 02:00")}
    local = wall_clock(series, "America/Chicago").rename(typed)
    assert_same(power_of(local, timezone="America/Chicago"), series)
    assert flagged(open_network(local, timezone="America/Chicago")) == ["03-10 08:00"]


def test_a_wall_clock_with_48_rows_every_day_keeps_its_summer():
    series = load_mw("2023-03-01", 48 * 260)
    local = wall_clock(series, "Europe/London")
    local = local[~local.index.duplicated()].asfreq("30min", fill_value=5.0)
    found = power_of(local, timezone="Europe/London")
    assert_same(found, series.drop(series["2023-10-29 01:00":"2023-10-29 01:30"].index))
    doubtful = ["03-26 01:00", "03-26 01:30", "10-29 00:00", "10-29 00:30"]
    assert flagged(open_network(local, timezone="Europe/London")) == doubtful


@pytest.mark.parametrize(
    ("spring", "autumn"),
    [
        ([1, 2, *range(4, 25)], [1, 2, 25, *range(3, 25)]),
        (list(range(1, 24)), list(range(1, 26))),
    ],
    ids=["by the clock", "as they elapse"],
)
@pytest.mark.parametrize("by_number", [False, True])
def test_hours_ending_on_clock_change_days(spring, autumn, by_number):
    days = {"2024-03-10": spring, "2024-11-03": autumn, "2024-11-04": range(1, 25)}
    table = pd.DataFrame([(d, h) for d in days for h in days[d]], columns=["OPR_DT", "OPR_HR"])
    series = pd.concat([load_mw("2024-03-10 06:00", 23, "h"), load_mw("2024-11-03 05:00", 49, "h")])
    table["MW"] = series.to_numpy()
    table = table.sort_values(["OPR_DT", "OPR_HR"], ignore_index=True) if by_number else table
    assert_same(power_of(table, timezone="America/Chicago"), series)


@pytest.mark.parametrize(
    ("header", "cells"),
    [("Date,MST", "%F,%H:%M"), ("start,meter_timezone", "%F %H:%M,America/Phoenix")],
)
def test_a_zone_as_a_header_or_under_any_name(tmp_path, header, cells):
    series = load_mw("2024-07-01")
    text = rows(f"{header},MW", series.index.tz_convert("America/Phoenix").strftime(cells), series)
    assert_same(power_of(written(tmp_path / "a.csv", text)), series)


def test_times_that_reach_24_00_close_their_periods(tmp_path):
    series = load_mw(periods=48, freq="h")
    stamps = [f"{time:%F},{time.hour + 1:02}:00" for time in series.index]
    path = written(tmp_path / "a.csv", rows("fecha,hora,MW", stamps, series))
    assert_same(power_of(path, timezone="UTC"), series)
