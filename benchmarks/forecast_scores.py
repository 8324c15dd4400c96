"""The forecasters' scores on the real networks: every scenario, no archive of runs, and the peers.

    python benchmarks/forecast_scores.py [scenarios] [stalls] [no-archive] [peers]

Real networks are read from $LOADPRISM_DATA/data (default: ../shared). `peers` scores the forecasts
that the scripts in benchmarks/peers have cached.
"""

import os
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import loadprism
from loadprism.forecasting.baselines import analogue
from loadprism.forecasting.protocol import Forecast
from loadprism.forecasting.record import Record
from loadprism.forecasting.scores import ALL_SITES, LEAD_BANDS, outcomes_of, scores_of, tally_table
from loadprism.forecasting.structural.forecaster import Structural
from loadprism.io.instants import read_origins
from loadprism.network.grid import epoch_seconds

DATA = Path(os.environ.get("LOADPRISM_DATA", Path(__file__).parents[2] / "shared")) / "data"
CACHE = Path(__file__).parent / "cache"
NETWORKS = ("wpd", "nyc")


def show(title, scores):
    overall = scores[scores["site"] == ALL_SITES].set_index(["method", "scenario"])
    table = overall.pivot(columns="lead", values="score")[list(LEAD_BANDS)]
    extra = ["coverage", "below_p1", "below_p99", "skill", "skill_low", "skill_high"]
    table = overall.loc[overall["lead"] == "all", extra].join(table)[[*LEAD_BANDS, *extra]]
    print(f"\n{title}\n{table.round(3).to_string()}", flush=True)


def scored(name, methods):
    """Methods given as `make(site name)`, with fresh inputs, beside `analogue`."""
    network, tables = loadprism.open_network(DATA / name), []
    for site, rows in read_origins(DATA / name / "origins.csv").groupby("site"):
        data, origins_s = network.site_data(site), sorted(epoch_seconds(rows["origin"]).tolist())
        record = Record(data, origins_s[0], origins_s[-1], observed_stands_in=True)
        forecasters = {"analogue": analogue} | {m: make(site) for m, make in methods.items()}
        outcomes, tallies = outcomes_of(data), {}
        for known in map(record.known_at, origins_s):
            for method, forecaster in forecasters.items():
                tally = outcomes.tally(known.horizon, forecaster(known).quantiles_mw)
                tallies[method, "fresh", known.origin_s] = tally
        tables.append(tally_table(site, tallies))
    return scores_of(pd.concat(tables), seed=0)


def scenarios():
    for name in NETWORKS:
        folder = DATA / name
        found = loadprism.backtest(
            folder, origins=folder / "origins.csv", method="structural", scenario="all"
        )
        show(name, found.scores)


def stalls():
    folder, names = DATA / "ausgrid", ["fresh", "power_stalled_3d", "power_absent", "feed_absent"]
    found = loadprism.backtest(
        folder, origins=folder / "origins.csv", method="structural", scenario=names
    )
    show("ausgrid", found.scores)


def no_archive():
    def latest_run_only(_site):
        structural = Structural()
        return lambda k: structural(replace(k, runs=k.runs.issued(k.runs.issue_s[-1], k.origin_s)))

    show("nyc, given only the latest run", scored("nyc", {"structural": latest_run_only}))


def peers():
    def cached(folder):
        return lambda site: (
            lambda known: Forecast(np.load(folder / site / f"{known.origin_s}.npz")["quantiles_mw"])
        )

    for name in NETWORKS:
        folders = {peer: CACHE / peer / name for peer in ("chronos-2", "openstef")}
        show(f"{name}, peers", scored(name, {peer: cached(f) for peer, f in folders.items()}))
        for peer, folder in folders.items():
            cpu_s = np.mean([np.load(file)["cpu_s"] for file in folder.glob("*/*.npz")])
            print(f"{peer}: {cpu_s:.2f} CPU-seconds a forecast, refits included")


if __name__ == "__main__":
    parts = {"scenarios": scenarios, "stalls": stalls, "no-archive": no_archive, "peers": peers}
    for part in sys.argv[1:] or parts:
        parts[part]()
