from dataclasses import replace

import cvxpy as cp
import numpy as np
import pytest
from simulated import SimulatedSite, day, view

from loadprism.devices.device import Penalty
from loadprism.forecasting.baselines import analogue
from loadprism.forecasting.components import median_parts
from loadprism.forecasting.outages import SCENARIOS
from loadprism.forecasting.protocol import LEVELS
from loadprism.forecasting.record import Record
from loadprism.forecasting.structural.forecaster import Structural
from loadprism.forecasting.structural.solver import SmoothProblem
from loadprism.network.grid import instant_of
from loadprism.prepare.series import red_noise

SITE = SimulatedSite(days=640)


def width(forecast):
    return forecast.quantiles_mw[:, 10] - forecast.quantiles_mw[:, 2]


def judged(site, forecaster, scenario="fresh", days=range(400, 620, 11), data=None):
    """Mean pinball loss, and the coverage of p5-p95."""
    record = Record(data or site.data, day(days[0]), day(days[-1]), observed_stands_in=True)
    views = [record.known_at(day(number), scenario) for number in days]
    miss = np.vstack([site.actual_mw(k)[:, None] - forecaster(k).quantiles_mw for k in views])
    covered = (miss[:, 2] >= 0) & (miss[:, 10] <= 0)
    return np.maximum(LEVELS * miss, (LEVELS - 1) * miss).mean(), covered.mean()


@pytest.mark.parametrize("sign", [1, -1])
def test_the_solver_agrees_with_cvxpy(sign):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((48, 6, 3))
    y = x @ [1.0, 2.0 * sign, -1.0] + rng.standard_normal((48, 6))
    ridge, smoothness = np.array([0.1, 2.0, 1.0]), np.array([3.0, 5.0, 0.5])
    terms = [Penalty(ridge[i], smoothness[i], i == 1) for i in range(3)]
    rows = np.dstack([x, y])
    coefficients = SmoothProblem(terms, 48).solve(rows.transpose(0, 2, 1) @ rows)

    own, capacity = cp.Variable((48, 3)), cp.Variable(nonneg=True)
    loss = sum(cp.sum_squares(x[p] @ own[p] + x[p, :, 1] * capacity - y[p]) for p in range(48))
    penalty = cp.sum(own**2 @ ridge) + cp.sum(cp.diff(own) ** 2 @ smoothness) + capacity**2
    cp.Problem(cp.Minimize(loss + penalty)).solve()
    expected = own.value + np.array([0, capacity.value, 0])
    np.testing.assert_allclose(coefficients, expected, atol=1e-4)


@pytest.mark.parametrize("scenario", ["fresh", "weather_absent", "power_absent"])
def test_it_is_calibrated_and_beats_analogue(scenario):
    loss, coverage = judged(SITE, Structural(), scenario)
    assert loss < (0.3 if scenario == "fresh" else 0.95) * judged(SITE, analogue)[0]
    assert 0.8 < coverage < 0.97


def test_bands_widen_with_lead_and_as_inputs_are_lost():
    record = Record(SITE.data, day(400), day(560), observed_stands_in=True)
    forecaster, origins = Structural(), [day(number) for number in range(400, 561, 40)]
    each = [[width(forecaster(record.known_at(o, name))) for name in SCENARIOS] for o in origins]
    widths = dict(zip(SCENARIOS, np.mean(each, axis=0), strict=True))
    fresh = widths.pop("fresh")
    assert fresh[0] < fresh[24] < fresh[24 * 13]
    assert {name for name, lost in widths.items() if lost.mean() < 0.99 * fresh.mean()} == set()
    assert widths["power_late_6h"][0] > 1.2 * fresh[0]
    assert widths["weather_stale_2d"][-24:].mean() > 2 * fresh[-24:].mean()
    assert widths["weather_absent"].mean() > 3 * fresh.mean()
    assert (
        widths["irradiance_absent"][::24].mean() > 1.5 * widths["irradiance_absent"][12::24].mean()
    )


@pytest.mark.parametrize("latitude", [51.0, -34.0])
def test_components_recover_the_truth_and_sum_to_the_median(latitude):
    site = SimulatedSite(days=460, latitude=latitude)
    known = view(site.data, day(440))
    forecast = Structural()(known)
    parts = median_parts(known, forecast)
    base, heating, cooling, pv, wind = (
        parts[k] for k in ("base", "heating", "cooling", "pv", "wind")
    )
    np.testing.assert_allclose(base + heating + cooling - pv - wind, forecast.quantiles_mw[:, 6])
    true_pv = known.horizon.place(site.grid.seconds, site.parts_mw["pv"])
    assert pv.sum() == pytest.approx(true_pv.sum(), rel=0.15)
    assert not wind.any()


def test_the_tracker_follows_a_step_and_coasts_through_a_gap():
    """At a site whose level has wandered before, so that its hindcasts show steps to last."""
    wander = 0.06 * red_noise(np.random.default_rng(0), SITE.grid.size, 8 * 24)
    plain_data = replace(SITE.data, power=SITE.data.power.assign(power_mw=SITE.power_mw + wander))
    power = plain_data.power.copy()
    power.loc[power["period_start"] >= instant_of(day(390)), "power_mw"] += 0.3
    for scenario in ("fresh", "power_stalled_3d"):
        stepped, plain = (
            Structural()(view(data, day(400), scenario)).quantiles_mw[:24, 6].mean()
            for data in (replace(SITE.data, power=power), plain_data)
        )
        assert 0.15 < stepped - plain < 0.36


def test_a_forecast_scales_with_the_site():
    large = replace(SITE.data, power=SITE.data.power.assign(power_mw=SITE.power_mw * 4096))
    one, many = (Structural()(view(d, day(100))).quantiles_mw for d in (SITE.data, large))
    np.testing.assert_allclose(many / 4096, one, atol=1e-3)


@pytest.mark.parametrize("kind", ["solar", "wind"])
def test_a_generators_output_is_positive_bounded_and_follows_the_weather(kind):
    site = SimulatedSite(days=300, kind=kind)
    days = range(240, 280, 13)
    assert judged(site, Structural(), days=days)[0] < 0.25 * judged(site, analogue, days=days)[0]
    known = view(site.data, day(280), "all_absent")
    quantiles = Structural()(known).quantiles_mw
    assert 0 <= quantiles.min() < quantiles.max() <= 1.2 * site.power_mw.max()
    assert (quantiles[12::24] == 0).all() == (kind == "solar")


def test_an_unsigned_meter_that_exports_is_forecast_as_it_reads():
    signed = SimulatedSite(days=580, pv_mw=4.0)
    site = replace(signed)
    vars(site)["power_mw"] = np.abs(signed.power_mw)
    data = replace(site.data, power=site.data.power.rename(columns={"power_mw": "power_mva"}))
    days = range(480, 560, 13)
    loss, coverage = judged(site, Structural(), days=days, data=data)
    assert loss < 0.6 * judged(site, analogue, days=days, data=data)[0]
    assert coverage > 0.8
    assert Structural()(view(data, day(540), "weather_absent")).quantiles_mw.min() >= 0


def test_a_site_with_no_weather_at_all_is_forecast_from_its_calendar():
    data = replace(SITE.data, weather=())
    loss, coverage = judged(SITE, Structural(), data=data)
    assert loss < judged(SITE, analogue)[0]
    assert 0.8 < coverage < 0.97
    known = view(data, day(400))
    assert list(median_parts(known, Structural()(known))) == ["base"]


@pytest.mark.parametrize("days", [0, 2, 9, 20, 45])
@pytest.mark.parametrize("stand_in", [True, False])
def test_a_short_history_gets_ordered_bands_that_mostly_hold(days, stand_in):
    held = []
    for site in (SimulatedSite(days=70, seed=seed) for seed in range(4)):
        known = view(site.data, day(days), stand_in=stand_in)
        quantiles, actual = Structural()(known).quantiles_mw, site.actual_mw(known)
        assert (np.diff(quantiles) >= 0).all()
        held.append((quantiles[:, 0] < actual) & (actual < quantiles[:, -1]))
    assert np.mean(held) > 0.75


def test_readings_that_stopped_a_year_ago_still_give_the_season():
    data = replace(SITE.data, power=SITE.data.power.iloc[: 24 * 250])
    known = view(data, day(600))
    quantiles, actual = Structural()(known).quantiles_mw, SITE.actual_mw(known)
    assert np.abs(quantiles[:, 6] - actual).mean() < 0.2
    assert ((quantiles[:, 2] < actual) & (actual < quantiles[:, 10])).mean() > 0.8
