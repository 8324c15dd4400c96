"""Planning figures describe the site as it now stands, over every season, or are withheld."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from known_site import card_of, fitted, known_site

import loadprism
from loadprism.calibration.gate import held_out_verdict
from loadprism.pipeline.held_out import held_out, later_years
from loadprism.pipeline.modelled import modelled

KNOWN = known_site(minutes=60)
TIMES, DEMAND_MW = KNOWN.table.index, KNOWN.power(pv=0)
SOLAR_MW, LAST_YEAR = 2 * KNOWN.table.pv, TIMES >= "2022-07-01"
PEAKS = ["peak_demand", "peak_demand_cold"]


def card_for(demand_mw, known=KNOWN, **fields):
    return card_of(known.data(demand_mw - SOLAR_MW, **fields))


@pytest.mark.parametrize("since", ["2022-10-05", "2023-04-12"])
@pytest.mark.parametrize(("scale", "offset_mw"), [(1.5, 0), (0.7, 0), (1, 2), (1, -1)])
def test_a_lasting_transfer_gives_the_figures_of_a_site_that_always_was_so(since, scale, offset_mw):
    now_mw = scale * DEMAND_MW + offset_mw
    switched, always = card_for(now_mw.where(since <= TIMES, DEMAND_MW)), card_for(now_mw)
    np.testing.assert_allclose(switched.estimate[PEAKS], always.estimate[PEAKS], rtol=0.05)
    lows = switched.estimate.minimum_net_load, always.estimate.minimum_net_load
    assert lows[0] == pytest.approx(lows[1], abs=0.05 * DEMAND_MW.max())
    assert f"before {since[:7]}" in switched.note.peak_demand


@pytest.mark.parametrize(
    ("first", "last", "season"),
    [("2021-07-01", "2022-09-30", "midsummer"), ("2022-11-10", "2023-03-10", "midwinter")],
)
def test_a_year_that_lacks_a_season_has_no_headroom(first, last, season):
    lost = (first <= TIMES) & (last >= TIMES)
    power_mw = (DEMAND_MW - SOLAR_MW)[~lost & (TIMES < "2023-06-10")]
    card = card_of(KNOWN.data(power_mw, site={"limit_mw": 9.0}))
    lines = card.loc[["peak_demand", "minimum_net_load", "headroom"]]
    assert set(lines.status) == {"withheld"}
    assert lines.note.str.contains(season).all()


def test_the_peak_is_dated_and_never_below_a_reading_that_was_kept():
    day = TIMES.floor("D") == "2023-01-17"
    surge_mw = 2 * np.exp(-(((TIMES.hour - 17) / 3) ** 2)) * day
    result = fitted(KNOWN.data(DEMAND_MW + surge_mw - SOLAR_MW))
    line = result.card.set_index("quantity").loc["peak_demand"]
    kept = result.components.query("flag == 'ok'").set_index("period_start").observed_mw
    assert kept.idxmax().date().isoformat() == "2023-01-17"
    assert line.estimate >= kept.max()
    assert f"{kept.idxmax():%Y-%m-%d at %H:%M} GMT" in line.note


@pytest.fixture(scope="module")
def cooled():
    """A site 12 °C warmer, whose air conditioning draws 0.3 MW a degree above 18 °C."""
    air_c = KNOWN.table.temperature_c + 12
    demand_mw = KNOWN.power(pv=0, heating=0) + 0.3 * (air_c.rolling(3).mean().bfill() - 18).clip(0)
    warm = replace(KNOWN, table=KNOWN.table.assign(temperature_c=air_c))
    return demand_mw, air_c, card_for(demand_mw, warm, site={"limit_mw": 12.0})


def test_the_minimum_of_a_site_that_cools_is_not_in_summer(cooled):
    demand_mw, _, card = cooled
    net_mw = (demand_mw - SOLAR_MW)[LAST_YEAR]
    assert card.estimate.minimum_net_load <= net_mw.quantile(0.01)
    assert card.estimate.minimum_net_load == pytest.approx(net_mw.min(), abs=0.4)
    assert net_mw[net_mw.index.month.isin([6, 7, 8])].min() > net_mw.min() + 0.6


def test_cooling_has_a_slope_and_a_peak_in_severe_heat(cooled):
    demand_mw, air_c, card = cooled
    assert card.estimate.cooling_slope == pytest.approx(3, rel=0.1)
    design_c = float(card.note.peak_demand_hot.split(" °C")[0].split()[-1])
    days = (
        pd.DataFrame({"air_c": air_c, "mw": demand_mw})
        .resample("D")
        .agg({"air_c": "mean", "mw": "max"})
    )
    hottest = days.nlargest(10, "air_c").mean()
    true_mw = hottest.mw + 0.3 * (design_c - hottest.air_c)
    assert card.estimate.peak_demand_hot == pytest.approx(true_mw, rel=0.04)
    assert card.estimate.headroom_hot == 12 - card.estimate.peak_demand_hot


def test_a_real_winter_does_not_speak_for_a_city_that_peaks_in_summer(shared):
    data = loadprism.open_network(shared / "data" / "nyc").site_data("nyc")
    power = data.power[data.power["period_start"].between("2023-10-01", "2024-04-30")]
    assert "midsummer" in card_of(replace(data, power=power)).note.peak_demand


def test_winter_days_without_weather_do_not_cost_the_cold_peak():
    lost = (TIMES >= "2023-01-09") & (TIMES < "2023-01-14")
    gappy = replace(
        KNOWN, table=KNOWN.table.assign(temperature_c=KNOWN.table.temperature_c.mask(lost))
    )
    found, whole = card_for(DEMAND_MW, gappy).estimate, card_for(DEMAND_MW).estimate
    assert found.peak_demand_cold == pytest.approx(whole.peak_demand_cold, rel=0.03)


def test_a_real_fortnights_transfer_in_a_cold_spell_is_not_taken_for_the_weather(shared):
    data = loadprism.open_network(shared / "data" / "wpd").site_data("mousehole")
    during = data.power["period_start"].between("2020-12-29 11:00", "2021-01-12 11:00")
    switched = replace(
        data, power=data.power.assign(power_mw=data.power["power_mw"] * (1 + 0.6 * during))
    )
    assert card_of(switched).estimate.peak_demand == pytest.approx(
        card_of(data).estimate.peak_demand, rel=0.05
    )


def test_every_headline_line_has_a_range_that_is_no_narrower_without_an_input(cooled):
    limits = {"limit_mw": 9.0, "export_limit_mw": 1.0}
    weather = ("temperature_c", "ghi_w_m2", "wind_speed_100m_m_s")
    card = card_of(KNOWN.data(weather=weather, site=limits))
    lines = card[(card.status != "withheld") & (card.index != "peak_metered")]
    assert {"wind_capacity", "heating_slope_seasonal", "headroom_export", *PEAKS} <= {*lines.index}
    assert (
        (lines.low <= lines.estimate) & (lines.estimate <= lines.high) & (lines.low < lines.high)
    ).all()
    assert card.high.headroom == pytest.approx(9 - card.low.peak_demand)
    assert card.low.headroom_export == pytest.approx(1 + card.low.minimum_net_load)
    assert cooled[2].low.cooling_slope - 0.1 < 3 < cooled[2].high.cooling_slope + 0.1
    sunless, sizing = card_of(KNOWN.data(weather=weather[:1])), [*PEAKS, "minimum_net_load"]
    assert ((sunless.high - sunless.low)[sizing] >= (card.high - card.low)[sizing]).all()


def test_the_planning_table_has_each_seasons_extremes_and_growth_without_the_weather():
    years = np.arange(len(TIMES)) / 8766
    demand_mw = DEMAND_MW + 0.4 * years
    table = fitted(KNOWN.data(demand_mw - SOLAR_MW)).planning.set_index(["year", "season"])
    winter, row = demand_mw["2022-12":"2023-02"], table.loc[2022, "winter"]
    metered = (demand_mw - SOLAR_MW)[winter.index]
    assert (row.metered_peak_mw, row.metered_peak_time) == (metered.max(), metered.idxmax())
    assert (row.minimum_mw, row.minimum_time) == (metered.min(), metered.idxmin())
    assert row.gross_peak_low < winter.max() < row.gross_peak_high
    assert (table.gross_peak_mw >= table.metered_peak_mw).all()
    assert row.growth == pytest.approx(0.4 / table.corrected_peak_mw[2021, "winter"], abs=0.015)


def test_growth_since_the_peak_is_counted():
    years = np.arange(len(TIMES)) / 8766
    grown = card_for(DEMAND_MW * (1 + 0.2 * years)).loc["peak_demand"]
    assert grown.estimate > 1.04 * (DEMAND_MW * (1 + 0.2 * years))[LAST_YEAR].max()
    assert "has grown" in grown.note


@pytest.mark.parametrize(
    ("site", "since"), [("geevor", "2021-06-20"), ("staplegrove", "2021-06-20")]
)
def test_a_real_lasting_rise_counts_even_if_it_is_listed_as_another_transfer(shared, site, since):
    data = loadprism.open_network(shared / "data" / "wpd").site_data(site)
    times, power_mw = data.power["period_start"], data.power["power_mw"]
    switched, always = (
        card_of(
            replace(data, power=data.power.assign(power_mw=power_mw * (1 + 0.5 * (times >= at))))
        )
        for at in (since, "2000")
    )
    assert not switched.estimate.peak_demand_cold < 0.85 * always.estimate.peak_demand_cold


def test_later_years_test_the_ranges_and_can_refute_them(shared):
    data = loadprism.open_network(shared / "data" / "us_zones").site_data("pjm_west")
    options = loadprism.ModelOptions()
    trials = held_out(data, options, later_years(modelled(data, None, options).split, 3))
    assert len(trials) == 6
    assert sum(figure.low <= came <= figure.high for figure, came in trials) >= 4
    assert held_out_verdict(4, 6).allows_interval
    assert not held_out_verdict(1, 8).allows_interval
