import os
import signal
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from running import network_named, shorten_gate

import loadprism

NAMES = ["<b>a</b>", "b", "c", "d", "e", "f", "g", "empty"]


@pytest.fixture(scope="module", autouse=True)
def short_gate():
    with pytest.MonkeyPatch.context() as monkeypatch:
        shorten_gate(monkeypatch)
        yield


@pytest.fixture(scope="module")
def network():
    whole = network_named(NAMES, years=1)
    return replace(whole, power=whole.power | {"empty": whole.power["empty"][:0]})


@pytest.fixture(scope="module")
def local(network):
    return loadprism.fit(network, workers=1)


def assert_same(one, other):
    for table in ("cards", "components", "pv_by_season_year", "transfers", "notes"):
        pd.testing.assert_frame_equal(getattr(one, table), getattr(other, table), rtol=1e-9)
    assert one.failures == other.failures


def test_a_bad_site_is_named_and_the_rest_come_in_order(local):
    assert list(local.failures) == ["empty"]
    assert local.cards["site"].unique().tolist() == NAMES[:-1]
    assert local.components["site"].unique().tolist() == NAMES[:-1]


def test_components_add_up_to_the_readings(network, local):
    c = local.components.query("site == 'b'")
    total = c.base_mw + c.heating_mw + c.cooling_mw - c.pv_mw - c.wind_mw + c.residual_mw
    np.testing.assert_allclose(total, network.power["b"]["power_mw"], atol=1e-5)


def test_a_notebook_shows_the_cards_and_failures_with_names_as_text(local):
    html = local._repr_html_()
    assert "&lt;b&gt;a&lt;/b&gt;" in html
    assert "<b>" not in html
    assert all("pv_capacity" in shown and "empty" in shown for shown in (html, repr(local)))


def test_local_workers_give_the_same_results(network, local):
    assert_same(loadprism.fit(network, workers=2), local)


@pytest.fixture(scope="module")
def cluster():
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster:
        yield cluster


@pytest.mark.parametrize(
    ("command", "table", "options"),
    [
        ("forecast", "forecasts", {}),
        (
            "backtest",
            "scores",
            {"origins": pd.DataFrame({"site": ["b"], "origin": "2025-06-01T00:00Z"})},
        ),
        ("study", "coverage", {"draws": 4}),
    ],
)
def test_the_other_commands_run_on_dask_too(network, cluster, command, table, options):
    run = partial(getattr(loadprism, command), network, site="b", **options)
    tasks_before = cluster.scheduler.n_tasks
    remote = run(scheduler=cluster.scheduler_address)
    assert cluster.scheduler.n_tasks > tasks_before
    pd.testing.assert_frame_equal(getattr(remote, table), getattr(run(workers=1), table))


def test_a_dask_cluster_that_loses_a_worker_gives_the_same_results(network, local, cluster):
    with Client(cluster) as client:
        victim, _ = client.run(os.getpid).values()

        def kill_mid_run(done, _total):
            if done == 1:
                os.kill(victim, signal.SIGKILL)

        result = loadprism.fit(network, scheduler=cluster.scheduler_address, progress=kill_mid_run)
        assert victim not in client.run(os.getpid).values()
    assert_same(result, local)
