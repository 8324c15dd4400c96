"""Repeats, steps and gaps."""

import numpy as np
import pandas as pd
import pytest
from exports import assert_same, load_mw, power_of
from hypothesis import given
from hypothesis import strategies as st

from loadprism.io.open import open_network
from loadprism.network.errors import InputError


def test_equal_repeats_are_merged_and_differing_ones_flagged_and_reported():
    series = load_mw()
    network = open_network(pd.concat([series, series[3:5], series[7:8] + 1]).rename("MW"))
    power = network.power["site"]
    assert list(np.flatnonzero(power["flag"] == "conflict")) == [7]
    assert list(power["power_mw"].drop(7)) == list(series.drop(series.index[7]))
    assert "Merged 2 repeated" in network.notes[1]
    assert "Flagged 1 repeated stamps with conflicting values, from 2024-01-12 03:30" in str(
        network.notes
    )


def test_a_conflict_among_finer_readings_flags_their_half_hour():
    series = load_mw(freq="5min")
    power = open_network(pd.concat([series, series[8:9] + 1]).rename("MW")).power["site"]
    assert list(np.flatnonzero(power["flag"] == "conflict")) == [1]


def test_two_series_with_nothing_to_tell_them_apart_are_refused():
    with pytest.raises(InputError, match=r"most stamps.*repeat"):
        open_network(pd.concat([load_mw(), load_mw(seed=1)]).rename("MW"))


@given(seed=st.integers(0, 99), lost=st.sampled_from([0.1, 0.5]), end=st.booleans())
def test_lost_and_shuffled_rows_change_no_other_reading(seed, lost, end):
    series = load_mw(periods=500).sample(frac=1 - lost, random_state=seed)
    energy = (500 * series).rename("kWh").shift(freq="30min" if end else "0min")
    assert_same(power_of(energy, stamp="end" if end else "start"), series.sort_index())


@pytest.mark.parametrize("stamp", ["start", "end"])
@pytest.mark.parametrize(("before", "after"), [(30, 15), (10, 30), (60, 30), (5, 60)])
def test_energy_is_right_on_both_sides_of_a_change_of_step(before, after, stamp):
    spans = (("2024-01-01", before), ("2024-01-03", after))
    parts = {m: load_mw(start, 2 * 1440 // m, f"{m}min") for start, m in spans}
    energy = [(p * m / 60).shift(freq=f"{m * (stamp == 'end')}min") for m, p in parts.items()]
    expected = pd.concat(parts.values()).resample(f"{max(before, after, 30)}min").mean()
    assert_same(power_of(pd.concat(energy).rename("MWh"), stamp=stamp), expected)


def test_a_day_of_every_other_reading_invents_none():
    series = load_mw(periods=48 * 30)
    series = series.drop(series.index[101:149:2])
    assert_same(power_of(series.rename("MW")).dropna(), series)


@pytest.mark.parametrize(("zone", "freq"), [("Asia/Kolkata", "h"), ("Asia/Kathmandu", "30min")])
def test_periods_keep_their_place_in_zones_off_the_hour(zone, freq):
    local = load_mw(freq=freq).tz_localize(None)
    expected = local.tz_localize(zone).tz_convert("UTC")
    assert_same(power_of(local.rename("MW"), timezone=zone), expected)


@pytest.mark.parametrize("freq", ["30min", "h"])
def test_a_clock_that_wanders_by_seconds(freq):
    series = load_mw(freq=freq)
    wander = pd.to_timedelta(np.random.default_rng(0).integers(-20, 20, len(series)), unit="s")
    assert_same(power_of(series.set_axis(series.index + wander).rename("MW")), series)


def test_a_period_needs_half_of_its_readings():
    series = load_mw(periods=120, freq="5min")
    found = power_of(series.drop(series.index[[6, 7, 8, 12, 13, 14, 15]]).rename("MW"))
    assert found.iloc[1] == pytest.approx(series.iloc[9:12].mean())
    assert np.isnan(found.iloc[2])


def test_readings_that_straddle_half_hours_are_shared_by_time():
    series = load_mw(periods=72, freq="20min")
    expected = series.resample("10min").ffill().reindex(load_mw(freq="10min").index).ffill()
    assert_same(power_of(series.rename("MW")), expected.resample("30min").mean())


def test_a_logger_that_records_only_changes_is_weighted_by_time():
    seconds = load_mw(periods=6 * 3600, freq="s")
    changes = pd.concat([seconds[:1], seconds.sample(200, random_state=0)]).sort_index()
    expected = changes.reindex(seconds.index).ffill().resample("30min").mean()
    found = power_of(changes.rename("MW"))
    np.testing.assert_allclose(found[:11], expected[:11], rtol=0.02)


def test_daily_readings_are_too_coarse():
    with pytest.raises(InputError, match="1 day apart, which is too coarse"):
        open_network(load_mw(freq="D").rename("MW"))


def test_mva_is_unsigned_unless_it_goes_negative():
    series = load_mw().rename("MVA")
    assert "power_mva" in open_network(series, import_negative=True).power["site"]
    assert "power_mw" in open_network(series - 2).power["site"]


def test_a_row_that_spells_its_site_another_way_is_still_that_sites():
    series = load_mw(freq="5min")
    frame = series.rename("MW").to_frame().assign(site="North")
    frame.iloc[1, 1] = "NORTH "
    assert_same(power_of(frame), series.resample("30min").mean())


def test_a_meter_that_lost_most_rows_is_not_taken_for_a_logger_of_changes():
    series = load_mw(periods=6000, freq="5min").sample(frac=0.12, random_state=0).sort_index()
    assert "held" not in str(open_network(series.rename("MW")).notes)
