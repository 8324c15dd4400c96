"""Known answers, and the changes of input that must not change an answer."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from known_site import OXFORD, SLOPES, SYDNEY, card_of, fitted, known_site, red

from loadprism import open_network
from loadprism.convex.options import ModelOptions
from loadprism.convex.solver import Problem
from loadprism.convex.split import split_history
from loadprism.network.errors import InputError
from loadprism.network.network import SiteData
from loadprism.network.site import Site
from loadprism.prepare.history import history_of

BAND_SLOPES = [f"heating_slope_{band}" for band in SLOPES]
WINDY = ("temperature_c", "ghi_w_m2", "wind_speed_100m_m_s")


@pytest.mark.parametrize(("site", "minutes"), [(OXFORD, 30), (SYDNEY, 60)])
def test_a_noise_free_truth_is_recovered_exactly_once_penalties_vanish(site, minutes):
    known = known_site(site, days=500, minutes=minutes)
    history = history_of(known.data(known.power(noise=0)))
    fit = split_history(history, ModelOptions(model="reference", harmonics=False, drift=False)).fit
    faint = [replace(term, ridge=1e-10) for term in fit.design.columns.values()]
    coefficients = Problem(fit.design, faint).solve(fit.moments)[0, :, 0] * fit.point_mw
    found = [fit.design.quantities[name] @ coefficients for name in (*BAND_SLOPES, "pv_capacity")]
    np.testing.assert_allclose(found, [*SLOPES.values(), 2.0], rtol=1e-8)


@pytest.mark.parametrize("model", ["default", "reference"])
@pytest.mark.parametrize(("site", "minutes"), [(OXFORD, 30), (SYDNEY, 60)])
def test_a_noisy_truth_is_recovered_in_either_hemisphere(site, minutes, model):
    known = known_site(site, minutes=minutes)
    result = fitted(known.data(), model=model)
    card, parts = result.card.set_index("quantity").estimate, result.components
    np.testing.assert_allclose(card[BAND_SLOPES], list(SLOPES.values()), rtol=0.06)
    assert card.pv_energy == pytest.approx(2 * known.table.pv.mean() * 8766, rel=0.06)
    assert card.pv_capacity == pytest.approx(2 * known.table.pv.max(), rel=0.1)
    assert np.abs(parts.heating_mw - known.table.heating.to_numpy()).mean() < 0.05
    assert parts.wind_mw.isna().all()  # the weather has no wind speed
    net = parts.base_mw + parts.heating_mw + parts.cooling_mw.fillna(0) - parts.pv_mw
    np.testing.assert_allclose(net + parts.residual_mw, parts.observed_mw, atol=1e-9)
    assert result.transfers.empty


def test_growing_solar_is_followed_year_by_year():
    known = known_site()
    size = np.where(known.table.index < "2022-07-01", 1.0, 2.5)
    years = fitted(known.data(known.power(pv=size))).pv_by_season_year
    assert years.season_year.tolist() == [2021, 2022]
    np.testing.assert_allclose(
        years.capacity_mw, np.array([1, 2.5]) * known.table.pv.max(), atol=0.2
    )
    assert (years.low < years.capacity_mw).all()


def test_error_in_the_irradiance_shrinks_the_reference_model_but_not_the_default():
    known = known_site()
    showers = np.exp(0.4 * red(np.random.default_rng(1), len(known.table), 1.5) - 0.08)
    seen = replace(known, table=known.table.assign(ghi_w_m2=known.table.ghi_w_m2 * showers))
    truth = 2 * known.table.pv.mean() * 8766
    assert card_of(seen.data(), model="reference").estimate.pv_energy < 0.7 * truth
    assert card_of(seen.data()).estimate.pv_energy == pytest.approx(truth, rel=0.12)


def test_demand_that_follows_cloud_does_not_prove_solar():
    known = known_site()
    dullness = -known.table.ghi_w_m2.rolling("4h").mean() / 1000
    card = card_of(known.data(known.power(pv=0) + 0.25 * dullness))
    assert (card.low[["pv_capacity", "pv_energy"]] == 0).all()
    assert card.high.pv_capacity < 0.3


@pytest.mark.parametrize("wind", [0.0, 1.5])
def test_wind_is_found_only_where_it_is(wind):
    known = known_site(days=400)
    result = fitted(known.data(known.power(wind=wind), WINDY))
    assert result.components.wind_mw.mean() == pytest.approx(
        wind * known.table.wind.mean(), rel=0.1
    )
    card = result.card.set_index("quantity")
    assert card.estimate.wind_capacity == pytest.approx(wind, rel=0.15)


def test_patchy_wind_costs_no_history():
    known = known_site(days=400)
    speed = known.table.wind_speed_100m_m_s.where(known.table.index > "2021-10-01")
    result = fitted(
        replace(known, table=known.table.assign(wind_speed_100m_m_s=speed)).data(None, WINDY)
    )
    assert result.flag_counts == {"ok": len(speed)}
    assert result.card.set_index("quantity").status.wind_capacity == "withheld"


def test_cooling_is_told_from_heating():
    known = known_site(days=400)
    cooling = 2 * (known.table.temperature_c.rolling("3h").mean() - 18).clip(0) / 10
    parts = fitted(known.data(known.power() + cooling)).components
    assert parts.cooling_mw.sum() == pytest.approx(cooling.sum(), rel=0.1)


def test_heating_that_follows_the_season_is_in_the_seasonal_slope():
    known = known_site()
    season = (
        (0.6 * np.cos(2 * np.pi * (known.table.index.day_of_year - 20) / 365)).to_numpy().clip(0)
    )
    days = known.table.assign(heating=known.table.heating + season).resample("D").mean()
    cold = days[days.temperature_c < 12]
    truth = -10 * np.polyfit(cold.temperature_c, cold.heating, 1)[0]
    card = card_of(known.data(known.power() + season)).estimate
    assert card.heating_slope_seasonal == pytest.approx(truth, rel=0.08)
    np.testing.assert_allclose(card[BAND_SLOPES], list(SLOPES.values()), rtol=0.1)
    assert (
        card_of(known.data(known.power(heating=0) + season)).estimate.heating_slope_seasonal < 0.05
    )


def test_a_metered_generator_is_taken_out_first():
    known = known_site(days=400)
    output = (3 * known.table.pv).mask(known.table.index.day_of_year == 200)
    farm = SiteData(Site("farm", 51.7, -1.2, kind="solar"), output.rename("power_mw").reset_index())
    result = fitted(known.data(known.power(pv=5), generators=(farm,)))
    hidden = result.card.set_index("quantity").estimate.pv_capacity
    assert hidden == pytest.approx(card_of(known.data()).estimate.pv_capacity, rel=0.02)
    assert result.components.pv_mw.mean() == pytest.approx(5 * known.table.pv.mean(), rel=0.04)
    assert result.flag_counts["generator_missing"] >= 48


@settings(max_examples=3)
@given(scale=st.sampled_from([1e-3, 0.37, 1e3]), seed=st.integers(0, 9))
def test_units_and_row_order_change_nothing(scale, seed):
    known = known_site(days=300, minutes=60)
    tables = {
        "sites": pd.DataFrame([{"site": "a", "latitude": 51.75, "longitude": -1.25}]),
        "power": known.power().rename("power_mw").reset_index().assign(site="a"),
        "weather": known.table[["temperature_c", "ghi_w_m2"]].reset_index(),
    }
    plain = card_of(open_network(tables).site_data("a"))
    tables["power"]["power_mw"] *= scale
    shuffled = {name: table.sample(frac=1, random_state=seed) for name, table in tables.items()}
    card = card_of(open_network(shuffled).site_data("a"))
    numbers = ["estimate", "low", "high"]
    np.testing.assert_allclose(card[numbers] / scale, plain[numbers], rtol=1e-6)


def test_nothing_past_the_cut_is_used():
    known, cut = known_site(), pd.Timestamp("2022-09-10 12:00Z")
    later = known.table.index >= cut
    changed = replace(known, table=known.table.mul(np.where(later, 0.3, 1), axis=0))
    before, after = fitted(known.data(), until=cut), fitted(changed.data(), until=cut)
    pd.testing.assert_frame_equal(before.card, after.card, check_exact=True)
    pd.testing.assert_frame_equal(before.components, after.components, check_exact=True)
    assert after.components.period_start.max() < cut


def test_a_window_and_exclusions_leave_their_rows_out():
    known = known_site()
    times = known.table.index
    wrong = known.power(pv=np.where((times < "2022-06-30") | (times.month == 5), 6, 2))
    may = pd.DataFrame({"start": [pd.Timestamp("2023-05-01", tz="UTC")]})
    may["end"] = may.start + pd.Timedelta(days=31)
    result = fitted(known.data(wrong, exclusions=may), window_years=1)
    card = result.card.set_index("quantity").estimate
    assert card.pv_capacity == pytest.approx(2 * known.table.pv.max(), rel=0.1)
    assert result.flag_counts["excluded"] == pytest.approx((365 + 31) * 48, abs=48)


def test_capacity_can_be_pinned_to_a_value_or_the_register():
    known = known_site()
    dates = pd.to_datetime(["2020-01-01", "2022-07-01"], utc=True)
    register = pd.DataFrame({"date": dates, "pv_capacity_mw": [1.0, 1.5]})
    assert card_of(known.data(), capacity=1.25).estimate.pv_capacity == pytest.approx(1.25)
    years = fitted(known.data(register=register), capacity="register").pv_by_season_year
    np.testing.assert_allclose(
        years[["capacity_mw", "register_mw"]], [[1, 1], [1.5, 1.5]], atol=1e-3
    )
    with pytest.raises(InputError, match="register has no entry"):
        fitted(known.data(), capacity="register")


def test_without_bounds_a_slope_may_be_negative():
    known = known_site(days=400)
    data = known.data(known.power(heating=-0.5))
    assert card_of(data).estimate.heating_slope_night == pytest.approx(0, abs=1e-9)
    assert card_of(data, bounds=False).estimate.heating_slope_night == pytest.approx(-0.4, abs=0.08)


def test_absent_weather_drops_rows_and_is_counted():
    known = known_site(days=400)
    gap = known.table.index.month == 3
    table = known.table.assign(temperature_c=known.table.temperature_c.mask(gap))
    result = fitted(replace(known, table=table).data())
    assert result.flag_counts["no_weather"] == gap.sum()
    assert result.components.heating_mw[gap].isna().all()
    slope = result.card.set_index("quantity").estimate.heating_slope_evening
    assert slope == pytest.approx(SLOPES["evening"], rel=0.1)
