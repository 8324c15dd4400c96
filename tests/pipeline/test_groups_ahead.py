from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from town import NAMES, TIMES, net_mw, town

import loadprism
from loadprism.network.site import Site

EAST, WEST = NAMES[:3], NAMES[3:5]
ORIGIN = TIMES[48 * 250]


def grouped(power_mw):
    """`east` and the metered `site 5` lie under `top`; `site 5` has the west under it."""
    network = town(power_mw[NAMES[:6]])
    parents = dict.fromkeys(EAST, "east") | dict.fromkeys(WEST, "site 5") | {"site 5": "top"}
    sites = {name: replace(site, parent=parents[name]) for name, site in network.sites.items()}
    limit_mw = float(power_mw[EAST].sum(axis=1)[-48 * 30 :].quantile(0.97))
    groups = {
        "east": Site("east", np.nan, np.nan, parent="top", limit_mw=limit_mw),
        "top": Site("top", np.nan, np.nan),
    }
    return replace(network, sites=sites, groups=groups)


def test_a_groups_samples_are_its_members_and_its_band_is_narrower_than_theirs():
    result = loadprism.forecast(grouped(net_mw()), origin=ORIGIN, samples=600)
    samples = result.samples.pivot(
        index=["sample", "period_start"], columns="site", values="power_mw"
    )
    assert len(samples) == 600 * 672
    np.testing.assert_allclose(samples["east"], samples[EAST].sum(axis=1), atol=1e-4)
    np.testing.assert_allclose(samples["top"], samples["east"] + samples["site 5"], atol=1e-4)

    p95 = result.forecasts.pivot(index="period_start", columns="site", values="p95")
    below = samples <= p95.reindex(samples.index, level="period_start")
    np.testing.assert_allclose(below.mean(), 0.95, atol=0.01)
    assert p95["east"].mean() < p95[EAST].sum(axis=1).mean()
    assert set(result.breaches["site"]) == {"east"}
    assert list(result.profile()) == ["period_start", *NAMES[:6]]

    alone = loadprism.forecast(grouped(net_mw()), origin=ORIGIN, site="east", seed=3)
    pd.testing.assert_frame_equal(alone.breaches, result.breaches)


def test_a_failed_member_fails_its_groups_and_no_others():
    network = grouped(net_mw().assign(**{"site 5": 0.0}))
    result = loadprism.forecast(network, origin=ORIGIN)
    assert set(result.failures) == {"site 5", "top"}
    assert "cannot be counted as zero" in result.failures["top"]
    assert "east" in set(result.forecasts["site"])


def test_a_backtest_scores_a_group_as_well_as_a_meter_of_its_sum():
    """Its members' errors are mostly shared, so independent samples would cover far too little."""
    times = TIMES[48 * 130 : 48 * 255 : 48 * 14]
    origins = pd.merge(
        pd.DataFrame({"site": ["east", "site 5"]}), times.to_frame(name="origin"), "cross"
    )
    network = grouped(net_mw().assign(**{"site 5": net_mw()[EAST].sum(axis=1)}))
    found = loadprism.backtest(network, origins=origins, method="structural")
    scores = found.scores.query("lead == 'all' and method == 'structural'").set_index("site")
    assert scores.loc["all sites", "score"] == scores.loc["site 5", "score"]
    assert scores.loc["east", "score"] == pytest.approx(scores.loc["site 5", "score"], rel=0.03)
    assert scores.loc["east", "width"] == pytest.approx(scores.loc["site 5", "width"], rel=0.1)
    assert {"east", "all groups"} < set(found.decisions["site"])
