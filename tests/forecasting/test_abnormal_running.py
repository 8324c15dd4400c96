from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from simulated import SimulatedSite, day

import loadprism
from loadprism.network.grid import instant_of
from loadprism.network.network import Network

SITE, FARM = (SimulatedSite(days=220, step_s=1800, kind=kind) for kind in ("substation", "solar"))
ORIGIN = instant_of(day(200))


def ahead(site, change, kind=None, tables=None, **options):
    """The forecast of changed readings, and the readings that followed."""
    power_mw = change(site.data.power.set_index("period_start")["power_mw"])
    network = Network(
        {"a": replace(site.data.site, name="a", kind=kind or site.kind)},
        {"a": power_mw.reset_index()},
        {None: site.weather},
        {None: site.with_runs([200]).weather_forecasts[0].table},
        **tables or {},
    )
    rows = loadprism.forecast(network, origin=ORIGIN, **options).forecasts
    return rows.set_index("period_start"), power_mw[rows["period_start"]]


def since(days, until=-99):
    times = SITE.data.power["period_start"]
    return times.between(*(ORIGIN - pd.Timedelta(days=d) for d in (days, until))).to_numpy()


def unchanged(power_mw):
    return power_mw


@pytest.mark.parametrize(("days", "step_mw"), [(2, 1.0), (7, -1.0), (30, 1.0)])
def test_a_step_is_followed_and_warned_of_and_normal_running_leaves_it_out(days, step_mw):
    def switched(power_mw):
        return power_mw + step_mw * since(days)

    clean, _ = ahead(SITE, unchanged)
    rows, actual_mw = ahead(SITE, switched, components=True)
    normal, _ = ahead(SITE, switched, normal=True)
    assert set(clean["warning"]) == {""}
    assert set(rows["warning"]) == set(normal["warning"]) == {"abnormal_running"}
    assert actual_mw.between(rows["p5"], rows["p95"]).mean() > 0.85
    assert ((rows["p50"] - clean["p50"]) / step_mw)[336:].mean() > 0.7
    assert (normal["p50"] - clean["p50"]).abs().mean() < 0.1
    parts_mw = rows.eval("base_mw + heating_mw + cooling_mw - pv_mw - wind_mw")
    np.testing.assert_allclose(parts_mw, rows["p50"], atol=1e-4)


def test_a_transfer_that_has_ended_leaves_no_trace():
    rows, _ = ahead(SITE, lambda mw: mw + 1.0 * since(12, 2))
    assert set(rows["warning"]) == {""}
    assert (rows["p50"] - ahead(SITE, unchanged)[0]["p50"]).abs().mean() < 0.03


def test_the_user_has_the_last_word():
    start = ORIGIN - pd.Timedelta(days=3)
    word = {"site": ["a"], "start": [start], "end": [ORIGIN], "verdict": ["not_transfer"]}
    rows, _ = ahead(SITE, lambda mw: mw + since(2), tables={"overrides": pd.DataFrame(word)})
    assert set(rows["warning"]) == {""}


def test_a_farm_at_half_capacity_is_whole_again_in_normal_running():
    def halved(power_mw):
        return power_mw * np.where(since(10), 0.5, 1)

    clean, _ = ahead(FARM, unchanged)
    assert set(clean["warning"]) == {""}
    for normal, share in ((False, 0.5), (True, 1)):
        rows, _ = ahead(FARM, halved, normal=normal)
        assert set(rows["warning"]) == {"reduced_capacity"}
        assert rows["p50"].sum() / clean["p50"].sum() == pytest.approx(share, rel=0.15)


@pytest.mark.parametrize(("kind", "lowest_mw"), [("battery", -2.0), ("generator", 0.0)])
def test_dispatched_plant_keeps_its_sign_and_its_rating(kind, lowest_mw):
    def dispatched(power_mw):
        hour, rng = power_mw.index.hour, np.random.default_rng(0)
        runs = rng.uniform(0.8, 1, len(hour)) * (rng.random(len(hour)) < 0.9)
        return 0 * power_mw + runs * (2.0 * (hour // 3 == 6) + lowest_mw * (hour < 3))

    rows, actual_mw = ahead(SITE, dispatched, kind, limit_mw=1.5, components=True)
    assert set(rows["warning"]) == {""}
    assert (rows["p50"] - actual_mw).abs().mean() < 0.15
    assert rows["p99"].max() < 2.5
    assert rows["p1"].min() >= 1.25 * lowest_mw
    assert rows["limit_probability"][rows.index.hour == 19].mean() > 0.5
    np.testing.assert_allclose(rows["base_mw"], -rows["p50"], atol=1e-5)


def test_the_end_of_an_old_transfer_is_not_the_opening_of_another():
    rows, _ = ahead(SITE, lambda mw: mw + 0.5 * since(130, 104))
    assert set(rows["warning"]) == {""}
