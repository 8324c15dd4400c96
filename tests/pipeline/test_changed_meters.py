"""A changed meter, or weather that is not the site's, gives the right card or none."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from simulated import SimulatedSite, network_of

import loadprism
from loadprism.network.network import Cell
from loadprism.pipeline.first_pass import FirstPass
from loadprism.pipeline.site_fit import fit_site

DAY, HOUR = pd.Timedelta(days=1), pd.Timedelta(hours=1)
SIMULATED = SimulatedSite(days=900, pv_mw=3.0, step_s=1800)


@pytest.fixture(scope="module", params=["simulated", "real"])
def data(request):
    if request.param == "simulated":
        return SIMULATED.data
    wpd = loadprism.open_network(request.getfixturevalue("shared") / "data" / "wpd")
    host, farm = (
        wpd.power[name].set_index("period_start") for name in ("stentaway", "newton_downs")
    )
    return replace(wpd.site_data("stentaway"), power=(host - farm).dropna().reset_index())


def card_of(data):
    fit = fit_site(data, FirstPass(), until=None, options=loadprism.ModelOptions())
    return fit.card.set_index("quantity")


@pytest.fixture(scope="module")
def clean(data):
    return card_of(data)


def during(data, first, last):
    """Between these days from the start or, if negative, from the end."""
    times = data.power["period_start"]
    first, last = (times.iloc[-1 if day < 0 else 0] + day * DAY for day in (first, last))
    return times.between(first, last)


def scaled(factor, first, last):
    def change(data):
        factors = np.where(during(data, first, last), factor, 1)
        return replace(data, power=data.power.assign(power_mw=data.power["power_mw"] * factors))

    return change


def late(hours, first=0):
    def change(data):
        stamps = data.power["period_start"] + HOUR * (hours * during(data, first, 9999))
        return replace(data, power=data.power.assign(period_start=stamps))

    return change


def with_weather(change):
    return lambda d: replace(
        d, weather=tuple(Cell(c.distance_km, change(c.table)) for c in d.weather)
    )


def dated(days):
    return with_weather(lambda table: table.assign(period_start=table["period_start"] + days * DAY))


def of_another_year(table):
    other = SimulatedSite(days=1000, seed=5).weather
    start = table["period_start"].iloc[0]
    other = other[other["period_start"] >= start.replace(year=2022)]
    return other.assign(period_start=other["period_start"] - start.replace(year=2022) + start)


CASES = {
    "eleven months in kW": (scaled(1000, 0, 335), "kW", True),
    "doubled at first": (scaled(2, 0, 500), "times the rest", True),
    "nine months reversed": (scaled(-1, 250, 525), "sign is reversed", True),
    "the last days reversed": (scaled(-1, -20, 9999), "sign is reversed", True),
    "the last year late": (late(3, -365), "3 hours late", False),
    "two hours late": (late(2), "2 hours late", False),
    "four hours early": (late(-4), "4 hours early", False),
    "five hours late": (late(5), "5 hours late", False),
    "weather a day late": (dated(1), "1 day late", False),
    "weather a day early": (dated(-1), "1 day early", False),
    "last year's weather": (dated(365), "365 days late", False),
    "unrelated weather": (with_weather(of_another_year), "another year", False),
    "light in kW": (
        with_weather(lambda t: t.assign(ghi_w_m2=t["ghi_w_m2"] / 1000) if "ghi_w_m2" in t else t),
        "kW/m²",
        False,
    ),
    "weather that ends early": (
        with_weather(lambda t: t[t["period_start"] < t["period_start"].iloc[0] + 450 * DAY]),
        "no weather for the readings",
        False,
    ),
}


@pytest.mark.parametrize(("change", "cause", "has_card"), CASES.values(), ids=CASES)
def test_the_card_is_right_or_withheld_and_names_the_cause(data, clean, change, cause, has_card):
    card = card_of(change(data))
    assert cause in card.loc["pv_capacity", "note"]
    if has_card:
        lines = ["pv_capacity", "peak_demand", "peak_metered"]
        np.testing.assert_allclose(
            card.loc[lines, "estimate"], clean.loc[lines, "estimate"], rtol=0.12
        )
    else:
        assert card.loc["pv_capacity", "status"] == "withheld"


def test_the_wrong_hemisphere_is_refused(data):
    with pytest.raises(loadprism.InputError, match="latitude's sign"):
        card_of(replace(data, site=replace(data.site, latitude=-data.site.latitude)))


@pytest.mark.parametrize(
    ("case", "warning"),
    [
        ("eleven months in kW", "meter_change"),
        ("the last days reversed", "meter_change"),
        ("five hours late", "clock_offset"),
        ("weather a day late", "weather_misaligned"),
    ],
)
def test_a_forecast_leaves_the_fault_out_and_warns(case, warning):
    change, cause, _ = CASES[case]
    origin = SIMULATED.grid.times[-672]
    early = replace(SIMULATED.data, power=SIMULATED.data.power[:-672])
    result = loadprism.forecast(network_of(change(early)), origin=origin)
    rows, truth = result.forecasts, SIMULATED.power_mw[-672:]
    truth = np.roll(truth, 10) if warning == "clock_offset" else truth
    assert warning in rows["warning"][0].split(";")
    assert cause in result.notes["note"][0]
    assert np.mean((rows["p5"] < truth) & (truth < rows["p95"])) > 0.75


def overrides(verdict, start=None, end=None):
    edges = {"start": start, "end": end}
    return pd.DataFrame({k: pd.to_datetime([v], utc=True) for k, v in edges.items()}).assign(
        verdict=verdict
    )


def components(data):
    fit = fit_site(data, FirstPass(), until=None, options=loadprism.ModelOptions())
    return fit.components.set_index("period_start"), fit.transfers


def test_the_user_has_the_last_word_on_a_sign():
    data = SimulatedSite(days=200).data
    reversed_ = scaled(-1, 0, 9999)(data)
    with pytest.raises(loadprism.InputError, match="sign_right or sign_reversed"):
        components(reversed_)
    for verdict, sign in (("sign_reversed", 1), ("sign_right", -1)):
        found, _ = components(replace(reversed_, overrides=overrides(verdict)))
        np.testing.assert_allclose(found["observed_mw"], sign * data.power["power_mw"])


def test_the_user_has_the_last_word_on_flags_and_transfers():
    data = scaled(1.6, 100, 110)(scaled(3, 50, 50.2)(SimulatedSite(days=200).data))
    found, transfers = components(data)
    assert (found["flag"]["2022-02-20 02:00"], len(transfers)) == ("spike", 1)
    table = pd.concat(
        [
            overrides("keep", "2022-02-20", "2022-02-21"),
            overrides("not_transfer", "2022-04-01", "2022-05-01"),
            overrides("transfer", "2022-06-01", "2022-06-08"),
        ]
    )
    found, transfers = components(replace(data, overrides=table))
    assert transfers["start"].tolist() == [pd.Timestamp("2022-06-01", tz="UTC")]
    assert set(found["flag"][:"2022-05-30"]) == {"ok"}
    assert set(found["flag"]["2022-06-01":"2022-06-07"]) == {"transfer"}


def test_an_excursion_is_left_out_of_the_fit_but_is_the_metered_peak():
    data = scaled(3, 150.7, 150.9)(SimulatedSite(days=200).data)
    peak_mw = data.power["power_mw"].max()
    data.power.loc[300, "power_mw"] = 16777.215
    line = card_of(data).loc["peak_metered"]
    assert line["estimate"] == peak_mw
    assert "2022-05-31" in line["note"]
    assert "excursion" in line["note"]


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("kind", ["solar", "wind"])
def test_the_weather_tells_a_site_that_nearly_always_exports_from_a_reversed_one(kind, sign):
    demand, plant = SimulatedSite(days=300, pv_mw=0), SimulatedSite(days=300, kind=kind, pv_mw=5)
    engine_mw = 6 + 3 * (demand.conditions.minute // 60 > 16)
    power = demand.data.power.assign(
        power_mw=sign * (demand.power_mw - 4 * plant.power_mw - engine_mw)
    )
    if sign > 0:
        assert card_of(replace(demand.data, power=power))["estimate"].max() > 10
    elif kind == "wind":
        with pytest.raises(loadprism.InputError, match="rises with the wind"):
            card_of(replace(demand.data, power=power))
    else:
        power["power_mw"] -= engine_mw
        with pytest.raises(loadprism.InputError, match="rises with sunshine"):
            card_of(replace(demand.data, power=power))


@pytest.mark.parametrize("site", ["geevor", "mousehole"])
def test_half_a_year_of_real_storage_heaters_is_no_wrong_clock(shared, site):
    data = loadprism.open_network(shared / "data" / "wpd").site_data(site)
    power = data.power[data.power["period_start"].between("2021-01-08", "2021-07-17")]
    assert card_of(replace(data, power=power)).loc["pv_capacity", "status"] != "withheld"
