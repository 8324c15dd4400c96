import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from simulated import GRID, demand_mw, solar_mw, wind_mw

from loadprism.io.open import open_network
from loadprism.prepare.flags import Flag
from loadprism.prepare.power_faults import flags_of
from loadprism.prepare.readings import readings_of

NOON = 48 * 200 + 24
DAYS = np.arange(GRID.size) / 48
METERS = {"substation": demand_mw, "solar": solar_mw, "wind": wind_mw}


def line(values):
    return np.linspace(values[0], values[-1] + 0.3, len(values) + 2)[1:-1]


FAULTS = {
    "a dropout": ("substation", NOON, 1, lambda x: 0, Flag.FALSE_ZERO),
    "a day of zeros": ("substation", NOON, 48, lambda x: 0, Flag.FALSE_ZERO),
    "frozen for hours": ("substation", NOON, 12, lambda x: x[0], Flag.STUCK),
    "frozen for days": ("substation", NOON, 144, lambda x: x[0], Flag.STUCK),
    "an overflow": ("substation", NOON, 1, lambda x: 16777.215, Flag.SENTINEL),
    "months of -9999": ("substation", NOON, 9000, lambda x: -9999, Flag.SENTINEL),
    "days in kW": ("substation", NOON, 200, lambda x: 1000 * x, Flag.SENTINEL),
    "months in kW": ("substation", NOON, 4000, lambda x: 1000 * x, Flag.SENTINEL),
    "infinity": ("substation", NOON, 1, lambda x: np.inf, Flag.SENTINEL),
    "a spike": ("substation", NOON, 1, lambda x: 2 * x, Flag.SPIKE),
    "a dip": ("substation", NOON, 2, lambda x: 0.3 * x, Flag.SPIKE),
    "a spike at the end": ("substation", GRID.size - 1, 1, lambda x: 3 * x, Flag.SPIKE),
    "a doubled evening": ("substation", NOON + 9, 14, lambda x: 2 * x, Flag.SPIKE),
    "a filled gap": ("substation", NOON, 60, line, Flag.STRAIGHT_LINE),
    "copied days": (
        "substation",
        NOON,
        144,
        lambda x: np.tile(demand_mw()[NOON - 48 : NOON], 3),
        Flag.COPIED,
    ),
    "a copied week": (
        "substation",
        NOON,
        336,
        lambda x: demand_mw()[NOON - 336 : NOON],
        Flag.COPIED,
    ),
    "a start in kW": ("substation", 0, 48 * 60, lambda x: 1000 * x, Flag.COMMISSIONING),
    "a start at half scale": ("substation", 0, 48 * 20, lambda x: x / 2, Flag.COMMISSIONING),
    "a half-built farm": ("wind", 0, 48 * 40, lambda x: 0.3 * x, Flag.COMMISSIONING),
    "a farm frozen at noon": ("solar", NOON, 144, lambda x: 1.0, Flag.STUCK),
    "a silent farm": ("solar", NOON, 48 * 5, lambda x: 0, Flag.FALSE_ZERO),
    "a farm's spike": ("solar", NOON, 1, lambda x: 3, Flag.SPIKE),
    "a farm above capacity": ("wind", NOON, 6, lambda x: x + 2, Flag.SPIKE),
    "a frozen wind farm": ("wind", NOON, 24, lambda x: 0.4, Flag.STUCK),
}


@pytest.mark.parametrize("decimals", [2, 12])
@pytest.mark.parametrize(("kind", "start", "length", "fault", "flag"), FAULTS.values(), ids=FAULTS)
def test_a_fault_is_flagged_and_little_else(kind, start, length, fault, flag, decimals):
    power, rows = METERS[kind](), slice(start, start + length)
    power[rows] = fault(power[rows])
    flags = flags_of(power.round(decimals), 48, kind)
    assert np.mean(flags[rows] == flag) > 0.95
    assert np.count_nonzero(flags) <= length + (
        144 if flag == Flag.COMMISSIONING else 48 if length > 100 else 2
    )


REAL = {
    "demand": ("substation", demand_mw()),
    "a coarse meter": ("substation", (demand_mw() * 4).round() / 4),
    "hourly values written twice": ("substation", np.repeat(demand_mw()[::2], 2)),
    "a flow through zero": ("substation", (demand_mw() - 4 * solar_mw()).round(1)),
    "a wind-driven flow": ("substation", (demand_mw() - 6 * wind_mw()).round(2)),
    "no export allowed": ("substation", (demand_mw() - 4 * solar_mw()).clip(0).round(2)),
    "an export cap": ("substation", np.maximum(demand_mw() - 6 * solar_mw(), -2)),
    "a cold spell": ("substation", demand_mw() * (1 + 0.8 * np.exp(-((DAYS - 380) ** 2) / 2))),
    "a heat wave that a front ends": (
        "substation",
        demand_mw() * (1 + (DAYS - 200.3).clip(0) * 3 * (DAYS < 200.75)),
    ),
    "a car park that idles": (
        "substation",
        ((demand_mw() - 2.3).clip(0) * (DAYS % 7 < 5)).round(3),
    ),
    "nights and clipping": ("solar", solar_mw().round(2)),
    "a draw at night": ("solar", solar_mw() - 0.004),
    "calms and gales": ("wind", wind_mw().round(2)),
}


@pytest.mark.parametrize(("kind", "power"), REAL.values(), ids=REAL)
def test_real_zeros_plateaus_and_extremes_are_not_flagged(kind, power):
    assert not flags_of(power, 48, kind).any()


def test_a_dropout_is_found_at_a_site_that_also_passes_through_zero():
    power = (demand_mw() - 4 * solar_mw()).round(1)
    power[NOON + 20] = 0
    assert np.flatnonzero(flags_of(power, 48, "substation")).tolist() == [NOON + 20]


def test_a_new_level_that_has_not_ended_is_left_for_a_forecast_to_follow():
    power = demand_mw()
    power[-20:] *= 1.6
    assert not flags_of(power, 48, "substation").any()


def test_an_unsigned_meter_cannot_be_negative():
    power = demand_mw()
    power[5] = -1
    assert flags_of(power, 48, "substation", unsigned=True)[5] == Flag.SENTINEL


@given(st.floats(1e-6, 1e6), st.sampled_from([1, -1]))
def test_flags_do_not_depend_on_unit_or_sign(factor, sign):
    power = demand_mw()
    for k, name in enumerate(["a dropout", "frozen for days", "a dip", "a filled gap"], start=2):
        _, _, length, fault, _ = FAULTS[name]
        power[4000 * k :][:length] = fault(power[4000 * k :][:length])
    power = power.round(2)
    expected = flags_of(power, 48, "substation")
    np.testing.assert_array_equal(flags_of(sign * factor * power, 48, "substation"), expected)


@given(
    st.lists(st.sampled_from([0, 1, 1.5, -2, 1e30, np.nan, np.inf]), min_size=1, max_size=200),
    st.sampled_from(list(METERS)),
)
@pytest.mark.filterwarnings("error")
def test_any_short_series_gets_flags(values, kind):
    flags = flags_of(np.array(values, float), 24, kind)
    np.testing.assert_array_equal(flags == Flag.MISSING, np.isnan(values))


KNOWN = {
    "stentaway": [
        ("2018-05-08 08:00", 58, Flag.FALSE_ZERO),
        ("2018-05-10 08:00", 58, Flag.SPIKE),
        ("2018-11-04 16:30", 15, Flag.SPIKE),
        ("2020-02-28 07:30", 1, Flag.FALSE_ZERO),
        ("2020-03-17 12:00", 2, Flag.FALSE_ZERO),
    ],
    "staplegrove": [("2019-11-30", 46, Flag.STRAIGHT_LINE)],
    "geevor": [
        ("2019-11-30", 46, Flag.STRAIGHT_LINE),
        ("2021-04-19 11:00", 196, Flag.STRAIGHT_LINE),
    ],
    "mousehole": [
        ("2019-11-30", 46, Flag.STRAIGHT_LINE),
        ("2021-07-13 09:00", 102, Flag.STRAIGHT_LINE),
    ],
}


@pytest.mark.parametrize("name", ["wpd", "nyc", "hamelin", "kelmarsh"])
def test_real_networks_have_their_known_faults_and_few_others(shared, name):
    network = open_network(shared / "data" / name)
    for site in network.sites:
        readings = readings_of(network.site_data(site))
        flags = pd.Series(readings.flags, readings.grid.times)
        assert not flags["2021-02-09":"2021-02-13"].any()
        for start, length, flag in KNOWN.get(site, []):
            rows = flags[start:].index[:length]
            assert (flags[rows] == flag).all()
            flags[rows] = Flag.OK
        assert (flags > Flag.MISSING).mean() < 0.003


def test_real_heat_waves_are_not_spikes(shared):
    network, hot_days = open_network(shared / "data" / "ausgrid"), ["11-16", "11-28", "11-29"]
    flagged = 0
    for site in network.sites:
        readings = readings_of(network.site_data(site))
        times = readings.grid.times[readings.flags == Flag.SPIKE].tz_convert("Australia/Sydney")
        flagged += times.strftime("%m-%d").isin(hot_days).any()
    assert flagged <= 3


def test_real_idle_chargers_are_not_faulty_and_real_copies_are(shared):
    network = open_network(shared / "data" / "plant")
    for site in ("hopkins_ev", "norway_ev"):
        assert not (readings_of(network.site_data(site)).flags == Flag.FALSE_ZERO).any()
    campus = readings_of(network.site_data("campus"))
    assert (
        pd.Series(campus.flags, campus.grid.times)["2020-01-17":"2020-01-30"] == Flag.COPIED
    ).all()
