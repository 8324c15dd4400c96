from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from simulated import GRID, SITE, SUN, demand_mw, site_data, solar_mw, weather_table, wind_mw

from loadprism.io.open import open_network
from loadprism.network.errors import InputError
from loadprism.network.network import Cell
from loadprism.prepare.clock import dusk_offset_min
from loadprism.prepare.flags import flag_names
from loadprism.prepare.history import history_of
from loadprism.prepare.readings import readings_of
from loadprism.prepare.sign import check_sign

FARM = replace(SITE, name="farm", kind="solar")
MONTH = site_data(demand_mw()[:1440])


def test_given_flags_and_exclusions_are_kept_and_no_reading_is_lost():
    power = MONTH.power.assign(flag=["ok", "Conflict", None, "meter swap"] + [""] * 1436)
    power.loc[7, "power_mw"] = 16777.215
    middle = GRID.times[:7] + pd.Timedelta(minutes=10)
    exclusions = pd.DataFrame({"start": [middle[5]], "end": [middle[6]]})
    history = history_of(replace(MONTH, power=power, exclusions=exclusions))
    expected = "ok conflict ok excluded ok excluded excluded sentinel ok"
    assert " ".join(flag_names(history.flags[:9])) == expected
    np.testing.assert_array_equal(history.observed_mw, power["power_mw"])


def test_the_step_comes_from_the_readings_known_so_far():
    upgraded = replace(MONTH, power=MONTH.power.drop(range(1, 700, 2)))
    assert readings_of(upgraded).grid.step_s == 1800
    early = readings_of(upgraded, GRID.times[601]).grid
    assert (early.step_s, early.size) == (3600, 300)


@pytest.mark.parametrize(
    ("data", "until", "message"),
    [
        (site_data(np.full(9, np.nan)), None, "has no readings"),
        (site_data(np.empty(0)), None, "has no readings"),
        (MONTH, GRID.times[0], "its first is at 2022-01-01"),
        (replace(MONTH, site=replace(SITE, latitude=np.nan)), None, "--lat"),
    ],
)
def test_a_site_that_cannot_be_prepared_says_why(data, until, message):
    with pytest.raises(InputError, match=message):
        history_of(data, until)


@pytest.mark.parametrize(("row", "stamp"), [(0, "1970-01-01"), (1439, "9999-12-31")])
def test_a_stray_stamp_is_named(row, stamp):
    power = MONTH.power.copy()
    power.loc[row, "period_start"] = pd.Timestamp(stamp, tz="UTC")
    with pytest.raises(InputError, match=stamp):
        history_of(replace(MONTH, power=power))


def test_generators_behind_a_site_are_summed_on_its_grid():
    output = solar_mw()[:1440]
    faulty = site_data(np.where(np.arange(1400) == 24, 9999, output[:1400]), FARM)
    hourly = replace(faulty, power=site_data(output).power[::2])
    expected = output + np.repeat(output[::2], 2)
    expected[24], expected[1400:] = np.nan, np.nan
    behind = history_of(replace(MONTH, generators=(faulty, hourly))).behind_mw
    np.testing.assert_allclose(behind["solar"], expected)
    assert history_of(MONTH).behind_mw == {}


@pytest.mark.parametrize(
    "data",
    [
        site_data(-demand_mw()),
        site_data(-demand_mw()[:96]),
        site_data(8 * solar_mw() - demand_mw()),
        site_data(3 * wind_mw() - demand_mw()),
        site_data(0.01 - solar_mw(), FARM),
        replace(MONTH, generators=(site_data(-solar_mw(), FARM),)),
    ],
)
def test_a_reversed_sign_is_refused(data):
    with pytest.raises(InputError, match="--import-negative"):
        history_of(data)


@pytest.mark.parametrize("export_mw", [20 * solar_mw(), 20 * wind_mw(), 10.0])
def test_true_export_is_accepted(export_mw):
    history = history_of(site_data(demand_mw() - export_mw))
    assert np.mean(history.usable_mw < 0) > 0.3


def test_without_a_place_a_negative_series_is_questioned():
    data = site_data(-demand_mw(), replace(SITE, latitude=np.nan, longitude=np.nan))
    (note,) = check_sign(data.site, readings_of(data))
    assert "--import-negative" in note


@pytest.mark.parametrize(
    ("hours", "words"), [(1, "1 hour late"), (-1, "1 hour early"), (2, "2 hours late")]
)
def test_power_off_the_sun_is_noted_with_its_offset(hours, words):
    power = demand_mw() - solar_mw()
    assert history_of(site_data(power)).notes == ()
    (note,) = history_of(site_data(np.roll(power, 2 * hours))).notes
    assert words in note


@pytest.mark.parametrize("what", ["Power", "Irradiance"])
def test_a_farm_or_irradiance_off_the_sun_is_noted_then_refused(what):
    def notes(periods):
        light = np.roll(solar_mw(), periods)
        if what == "Power":
            return history_of(site_data(light, FARM)).notes
        cell = Cell(0, weather_table(GRID.seconds, ghi_w_m2=700 * light))
        return history_of(replace(MONTH, weather=(cell,))).notes

    assert notes(0) == ()
    assert notes(-2)[0].startswith(f"{what} is stamped about 1 hour early")
    with pytest.raises(InputError, match=r"offset \+1(1[5-9]|2[0-5]) minutes"):
        notes(4)


def test_panels_that_face_west_are_not_a_wrong_clock():
    facing_west = solar_mw() * (1 - 0.8 * SUN.east)
    assert history_of(site_data(facing_west, FARM)).notes == ()


@pytest.mark.parametrize("name", ["wpd", "nyc", "hamelin", "kelmarsh"])
def test_real_sites_pass_until_their_sign_or_clock_is_changed(shared, name):
    network = open_network(shared / "data" / name)
    for site in network.sites.values():
        data = network.site_data(site.name)
        history = history_of(data)
        assert history.notes == ()
        with pytest.raises(InputError, match="--import-negative"):
            history_of(replace(data, power=data.power.assign(power_mw=-data.power["power_mw"])))
        for hours in (-2, -1, 1, 2) if site.kind == "substation" else ():
            shifted = np.roll(history.usable_mw, hours * history.grid.per_hour)
            assert dusk_offset_min(shifted, history.conditions) == pytest.approx(60 * hours, abs=20)


def test_a_real_stuck_thermometer_is_missing(shared):
    history = history_of(open_network(shared / "data" / "hamelin").site_data("hamelin"))
    temperature_c = pd.Series(history.conditions.temperature_c, history.grid.times)
    assert temperature_c["2020-06-30 13:00":][:214].isna().all()
    assert temperature_c.isna().sum() < 250
