"""The encoder model on the real networks, under the backtest protocol; and what it costs.

python benchmarks/encoder_scores.py [wpd] [nyc] [speed] [memory]
"""

import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from forecast_scores import DATA, NETWORKS, show
from forecast_speed import timed
from scale import measure
from threadpoolctl import threadpool_limits

import loadprism
from loadprism.forecasting.record import Record
from loadprism.io.instants import read_origins
from loadprism.network.grid import epoch_seconds
from loadprism.pipeline.train import load_method
from loadprism.simulate.network import SyntheticNetwork


def scores(name):
    folder, started = DATA / name, time.perf_counter()
    found = loadprism.backtest(
        folder, origins=folder / "origins.csv", method=["structural", "encoder"], scenario="all"
    ).scores
    show(f"{name}, in {time.perf_counter() - started:.0f} s", found)
    fresh = found[(found["scenario"] == "fresh") & (found["lead"] == "all")]
    print(fresh.pivot(index="site", columns="method", values=["score", "coverage"]).round(3))


def speed():
    """Training's wall-clock time, and a compiled forecast's CPU time, structural refit included."""
    for name in NETWORKS:
        network, started = loadprism.open_network(DATA / name), time.perf_counter()
        trained = loadprism.train(network)
        print(f"{name}: trained in {time.perf_counter() - started:.0f} s. {trained!r}")
        with tempfile.TemporaryDirectory() as folder:
            trained.save(folder)
            method, seconds = load_method(Path(folder)), []
        for site, rows in read_origins(DATA / name / "origins.csv").groupby("site"):
            origins_s = sorted(epoch_seconds(rows["origin"]).tolist())
            data = network.site_data(site)
            record = Record(data, origins_s[0], origins_s[-1], observed_stands_in=True)
            forecaster = method(data)
            with threadpool_limits(1):
                seconds += [timed(forecaster, record.known_at(each))[1] for each in origins_s]
        print(f"{name}: {np.mean(seconds[1:]):.3f} CPU-seconds a forecast", flush=True)


def memory():
    """Of the `train` command, on synthetic networks ten times apart in sites times history."""
    for sites, years in ((50, 3), (250, 6)):
        with tempfile.TemporaryDirectory() as folder:
            SyntheticNetwork(sites, years).save(Path(folder))
            options = "--past-origins", "200", "--workers", "1"
            *_, peak_bytes = measure("train", folder, "--out", Path(folder, "model"), *options)
        print(f"{sites} sites, {years} years: at most {peak_bytes / 1e6:.0f} MB", flush=True)


if __name__ == "__main__":
    parts = {name: partial(scores, name) for name in NETWORKS} | {"speed": speed, "memory": memory}
    for part in sys.argv[1:] or parts:
        parts[part]()
