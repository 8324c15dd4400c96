"""The encoder model on the real networks, and what it costs.

python benchmarks/encoder_scores.py [ausgrid] [wpd] [nyc] [gaps] [farm] [memory] [large]
"""

import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from neighbours import DATA, dozens, gap_errors, hiding, opened, readings, solar_errors, with_gaps
from scale import measure

import loadprism
from loadprism.simulate.network import SyntheticNetwork

SEED = 10


def scores(name):
    """Under the backtest protocol, with retraining."""
    folder, started = DATA / name, time.perf_counter()
    found = loadprism.backtest(
        folder,
        origins=folder / "origins.csv",
        method=["structural", "encoder"],
        scenario=["fresh", "power_absent"] if name == "ausgrid" else "all",
    ).summary.pivot(index="scenario", columns="method", values=["score", "coverage"])
    found["score", "share"] = found["score", "encoder"] / found["score", "structural"]
    print(f"{name}, in {time.perf_counter() - started:.0f} s", flush=True)
    print(found.round(3).to_string(), flush=True)


def _with_and_without(network, measured):
    started, trained = time.perf_counter(), loadprism.train(network)
    print(
        f"Trained in {time.perf_counter() - started:.0f} s.",
        trained.validation.round(3).to_dict("records"),
    )
    with tempfile.TemporaryDirectory() as folder:
        trained.save(folder)
        print("Default:", measured(), "\nEncoder:", measured(encoder=folder), flush=True)


def gaps():
    """The model is trained without the deleted weeks."""
    network, deleted = with_gaps(opened("ausgrid"), SEED)
    _with_and_without(
        network, lambda **k: gap_errors(network, deleted, **k).median().round(3).to_dict()
    )


def farm():
    """Its hourly error and energy, in the first set of real demand."""
    wpd = opened("wpd")
    farm_mw = readings(wpd)["newton_downs"]["2018":"2019"].asfreq("30min")
    network, truths = hiding(next(dozens(farm_mw.index))[1], farm_mw, wpd, SEED)
    _with_and_without(network, partial(solar_errors, network, truths))


def memory():
    """Of the `train` command, on synthetic networks ten times apart in sites times history."""
    _timed((50, 3), (250, 6))


def large():
    """For a machine with a GPU."""
    _timed((2500, 2))


def _timed(*sizes):
    for sites, years in sizes:
        with tempfile.TemporaryDirectory() as folder:
            SyntheticNetwork(sites, years).save(Path(folder))
            wall_s, *_, peak_bytes = measure("train", folder, "--out", Path(folder, "model"))
        print(
            f"{sites} sites, {years} years: {wall_s:.0f} s, {peak_bytes / 1e6:.0f} MB", flush=True
        )


if __name__ == "__main__":
    parts = {name: partial(scores, name) for name in ("ausgrid", "wpd", "nyc")}
    parts |= {part.__name__: part for part in (gaps, farm, memory, large)}
    for part in sys.argv[1:] or list(parts)[:-1]:
        parts[part]()
