"""What each part of the encoder model is worth on `ausgrid`, one change at a time.

    python benchmarks/ablations.py [SEED]...

Each variant is trained on the readings to 7 January 2021, for a third of the usual rounds. It is
tested on later origins at sites that `origins.csv` does not score. Forecast scores are shares of
the structural forecaster's, for a fixed blend and for the model alone. The last figure is the mean
error, in points, with which it reconstructs later weeks from the neighbours.
"""

import sys

import numpy as np
import pandas as pd
from neighbours import DATA, opened

from loadprism.forecasting.record import Record
from loadprism.forecasting.structural.forecaster import Structural
from loadprism.neighbours.told import with_neighbours
from loadprism.network.grid import DAY_S
from loadprism.neural.blend import Blend, relative_scores, scores_by_share
from loadprism.neural.examples import Views
from loadprism.neural.forecaster import changes_of
from loadprism.neural.reconstruction import Reconstruction
from loadprism.neural.settings import Settings
from loadprism.neural.training import Trainer
from loadprism.pipeline.examples import network_examples
from loadprism.pipeline.executor import Workers
from loadprism.pipeline.job import Job
from loadprism.pipeline.surveys import Surveys
from loadprism.prepare.history import history_of

UNTIL_S = int(pd.Timestamp("2021-01-07 01:00", tz="UTC").timestamp())
ORIGINS_S = UNTIL_S + 20 * DAY_S * np.arange(4)
ROUNDS, SITES, BLEND = 10, 12, Blend(model=(0.5, 0.5, 0.5))
OUTAGES = ("weather_absent", "irradiance_absent", "temperature_absent", "power_stalled_3d")
VARIANTS = {
    "default": {},
    "value and mask (GRU-D)": {"encoder": "gru_d"},
    "zero-fill": {"encoder": "zero_fill"},
    "random dropout": {"dropout": "random"},
    "no physics": {"physics": False},
    "no time or space": {"time_and_space": False},
    "one model a site": {},
}


class Tests:
    """One site's."""

    def __init__(self, data, told, turn):
        self.history = history_of(data)
        self.told = told.on(self.history.grid)
        record = Record(data, ORIGINS_S[0], ORIGINS_S[-1], observed_stands_in=True)
        structural, self.forecasts = Structural(), []
        for i, origin_s in enumerate(ORIGINS_S.tolist()):
            for inputs, scenario in (("fresh", "fresh"), ("outages", OUTAGES[(turn + i) % 4])):
                known = record.known_at(origin_s, scenario)
                self.forecasts.append((inputs, known, structural.details(known)))

    def scores(self, trained):
        history, found = self.history, {"fresh": 0, "outages": 0}
        for inputs, known, details in self.forecasts:
            actual_mw = history.usable_mw[history.grid.period_at(known.origin_s) :][
                : known.horizon.size
            ]
            changes, _ = changes_of(trained, known, details)
            found[inputs] += (
                scores_by_share(actual_mw, details.forecast.quantiles_mw, changes)
                / details.point_mw
            )
        under_sky = with_neighbours(history, self.told).conditions
        past = Reconstruction(trained, history.conditions, under_sky, self.told.nearby)
        hidden = (history.grid.seconds > UNTIL_S) & (history.grid.seconds // (7 * DAY_S) % 3 == 0)
        miss_mw = history.usable_mw - past.expected_mw(np.where(hidden, np.nan, history.usable_mw))
        return found | {"reconstruction": np.nanmean(np.abs(miss_mw[hidden])) / details.point_mw}


def trained_on(examples, settings, seed):
    return Trainer(settings, seed).fit(dict(examples), UNTIL_S, UNTIL_S, lambda _: Blend())


def ablate(seeds):
    network, scored = opened("ausgrid"), set(pd.read_csv(DATA / "ausgrid/origins.csv").site)
    job, surveys = Job(), Surveys(network, Workers(), None, one_by_one=True)
    names = [name for name in surveys.names if name not in scored][5::12][:SITES]
    tests = {name: Tests(*surveys.load(name), turn) for turn, name in enumerate(names)}
    with job.executor() as executor:
        made = {
            outages: network_examples(
                network, job, executor, UNTIL_S, Views(0, outages, UNTIL_S), 400, {}
            )
            for outages in (True, False)
        }
    for seed, (variant, change) in ((s, v) for s in seeds for v in VARIANTS.items()):
        settings = Settings(rounds=ROUNDS, **change)
        examples = made[settings.dropout == "outages"]
        if variant == "one model a site":
            own = ({site: examples[site]} for site in map(network.sites.get, names))
            models = [trained_on(each, Settings(), seed) for each in own]
        else:
            models = [trained_on(examples, settings, seed)] * len(names)
        found = [tests[name].scores(model) for name, model in zip(names, models, strict=True)]
        shares = {
            k: relative_scores(sum(f[k] for f in found), BLEND).values()
            for k in ("fresh", "outages")
        }
        cells = "  ".join(f"{k}: blend {a:.3f}, alone {b:.3f}" for k, (a, b) in shares.items())
        error = np.median([f["reconstruction"] for f in found])
        print(f"{variant:24} seed {seed}  {cells}  reconstruction {error:.2f}", flush=True)


if __name__ == "__main__":
    ablate([int(seed) for seed in sys.argv[1:]] or [0])
