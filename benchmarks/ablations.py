"""What each part of the encoder model is worth: one change at a time, with three seeds each.

    python benchmarks/ablations.py [wpd] [nyc] [synthetic]

Each variant is trained once, and tested on the months that follow. On the real networks these are
months that the backtests do not score. Scores are shares of the structural forecaster's on the same
rows. A seed sets the first weights and the batches; all seeds share the examples.
"""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd
from biased_network import biased_network
from forecast_scores import DATA
from threadpoolctl import threadpool_limits

import loadprism
from loadprism.forecasting.protocol import MEDIAN, PERCENTILES
from loadprism.forecasting.record import Record
from loadprism.forecasting.structural.forecaster import Structural
from loadprism.network.grid import DAY_S, HOUR_S
from loadprism.neural.correction import relative_score
from loadprism.neural.descent import corrections
from loadprism.neural.examples import ExampleMaker, Examples, Targets, gathered
from loadprism.neural.places import Places
from loadprism.neural.rows import import_positive, rows_of, unit_mw_of
from loadprism.neural.settings import Settings
from loadprism.neural.training import Trainer
from loadprism.pipeline.examples import training_set_of
from loadprism.pipeline.executor import Workers
from loadprism.prepare.readings import readings_of

SEEDS = 3
TRAINING_ORIGINS = 700
TEST_ORIGINS = 24
TEST_ROWS = 84
OUTAGES = ("weather_absent", "power_stalled_3d", "storm_outage", "all_absent")
PERIODS = {
    "wpd": ("2020-03-01", "2020-06-24"),
    "nyc": ("2024-05-01", "2024-07-17"),
    "synthetic": ("2025-01-01", "2025-06-15"),
}
VARIANTS = {
    "default": {},
    "value and mask (GRU-D)": {"encoder": "gru_d"},
    "zero-fill": {"encoder": "zero_fill"},
    "random dropout": {"dropout": "random"},
    "no dropout": {"dropout": "none"},
    "one model a site": {},
    "no physics": {"physics": False},
    "no time or space": {"time_and_space": False},
}


def network_named(name):
    if name == "synthetic":
        return biased_network()
    network = loadprism.open_network(DATA / name)
    if name == "wpd":  # the other three sites' records start too late
        return replace(network, sites={k: network.sites[k] for k in ("stentaway", "newton_downs")})
    return network


def tests_of(data, first_s, last_s):
    """A site's test rows: with fresh inputs, and in each outage by turns."""
    record, structural = Record(data, first_s, last_s, observed_stands_in=True), Structural()
    readings, rng, made = readings_of(data), np.random.default_rng(0), {"fresh": [], "outage": []}
    origins_s = np.linspace(first_s, last_s, TEST_ORIGINS).astype(np.int64) // HOUR_S * HOUR_S
    for i, origin_s in enumerate(origins_s.tolist()):
        for scenario in ("fresh", *OUTAGES[i % 2 :: 2]):
            known = record.known_at(origin_s, scenario)
            details, grid = structural.details(known), known.horizon
            median_mw = import_positive(known, details.forecast.quantiles_mw)[:, MEDIAN]
            error_mw = known.history.site.meter_sign * readings.usable_on(grid) - median_mw
            periods = rng.permutation(np.flatnonzero(~np.isnan(error_mw)))[:TEST_ROWS]
            unit_mw, ones = unit_mw_of(details)[periods], np.ones(len(periods), int)
            outcomes = Targets(
                error_mw[periods] / unit_mw,
                unit_mw / details.point_mw,
                origin_s * ones,
                grid.seconds[periods],
                ones > 0,
            )
            made["fresh" if scenario == "fresh" else "outage"].append(
                Examples(rows_of(known, details, data, periods), outcomes)
            )
    return {inputs: gathered(parts) for inputs, parts in made.items()}


def measured(trained, site, tests):
    """Each kind of test's score and p5-p95 coverage at one site."""
    found, model = {}, trained.model()
    for inputs, test in tests.items():
        rows, trust = test.rows.located(site, trained.description.places), trained.description.trust
        correction = trust.applied(corrections(model, rows), rows, test.outcomes.lead_days)
        low, high = (
            correction.offsets(test.rows.offsets)[:, PERCENTILES.index(p)] for p in (5, 95)
        )
        inside = (low <= test.outcomes.target) & (test.outcomes.target <= high)
        found[inputs] = relative_score(correction, test)
        found[f"{inputs} coverage"] = inside[np.ptp(test.rows.offsets, axis=1) > 1].mean()
    return found


def ablate(name):
    network = network_named(name)
    first_s, last_s = (int(pd.Timestamp(date, tz="UTC").timestamp()) for date in PERIODS[name])
    training_set = training_set_of(network, [first_s], TRAINING_ORIGINS, seed=0)
    made = {
        outages: training_set.examples(network, ExampleMaker(0, outages, last_s), Workers(), None)
        for outages in (True, False)
    }
    tests = {s: tests_of(network.site_data(s), first_s + DAY_S, last_s) for s in network.sites}
    results = []
    for variant, change in VARIANTS.items():
        settings = Settings(**change)
        examples = made[settings.dropout == "outages"]
        groups = (
            [[site] for site in examples] if variant == "one model a site" else [list(examples)]
        )
        for group in groups:
            examples = training_set.known_by(
                first_s, {site: examples[site] for site in group}, Places()
            )
            for seed in range(SEEDS):
                trained = Trainer(settings, seed).fit(*examples, first_s).model
                results += [
                    {"variant": variant, "seed": seed}
                    | measured(trained, network.sites[site], tests[site])
                    for site in group
                ]
    by_seed = pd.DataFrame(results).groupby(["variant", "seed"], sort=False).mean()
    table = by_seed.groupby("variant", sort=False).agg(["mean", "std"])
    print(f"\n{name}\n{table.round(3).to_string()}", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        for name in sys.argv[1:] or PERIODS:
            ablate(name)
