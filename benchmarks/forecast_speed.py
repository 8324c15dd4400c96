"""CPU-seconds of the structural forecaster on one thread: warm, at the backtests' origins; and
cold, as `forecast` runs it on five-year synthetic sites.

    python benchmarks/forecast_speed.py
"""

import time

import numpy as np
from forecast_scores import DATA, NETWORKS
from threadpoolctl import threadpool_limits

import loadprism
from loadprism.forecasting.record import Record
from loadprism.forecasting.structural.forecaster import Structural
from loadprism.io.instants import read_origins
from loadprism.network.grid import epoch_seconds
from loadprism.simulate.network import SyntheticNetwork

SITES = 15


def timed(work, *arguments, **keywords):
    started = time.process_time()
    return work(*arguments, **keywords), time.process_time() - started


def warm(name):
    network, seconds = loadprism.open_network(DATA / name), []
    for site, rows in read_origins(DATA / name / "origins.csv").groupby("site"):
        origins_s = sorted(epoch_seconds(rows["origin"]).tolist())
        data, structural = network.site_data(site), Structural()
        record = Record(data, origins_s[0], origins_s[-1], observed_stands_in=True)
        for origin_s in origins_s:
            known, view_s = timed(record.known_at, origin_s)
            seconds.append((timed(structural, known)[1], view_s))
    forecast_s, view_s = np.mean(seconds, axis=0)
    print(f"{name}: refit and forecast {forecast_s:.3f}; preparing any method's view {view_s:.3f}")


def cold():
    network = SyntheticNetwork(SITES, years=5).network()
    _, seconds = timed(loadprism.forecast, network, workers=1)
    print(f"cold, five years: {seconds / SITES:.3f} a site")


if __name__ == "__main__":
    with threadpool_limits(1):
        for name in NETWORKS:
            warm(name)
        cold()
