"""The gate's test: how often the card interval holds a known answer at one site."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from loadprism.calibration.draws import NOISES, Draws, batch_sizes
from loadprism.calibration.gate import Verdict, label_of
from loadprism.calibration.noise import Donor, lenders
from loadprism.calibration.template import TemplateSite
from loadprism.convex.card_interval import card_intervals, slope_figures
from loadprism.devices import families, family_of
from loadprism.devices.quantity import Interval

_BATCH, _MOST_BATCHES = 50, 100


@dataclass(frozen=True)
class Trial:
    """One site's result."""

    site: str
    draws: int
    own_noise: bool
    """No other site could lend residuals."""
    coverage: Mapping[str, Sequence[float]]
    """For each family, in the order of `NOISES`."""


def trial_of(
    template: TemplateSite,
    donors: Sequence[Donor],
    count: int,
    seed: int,
    wanted: Collection[str] | None = None,
    repeat: int = 0,
) -> Trial:
    """Fit `count` synthetic substations in each noise cell, just as the site itself was fitted.

    If given, only the `wanted` families are tested. Each `repeat` has draws of its own.
    """
    problem = template.searching.problem
    design = problem.design
    tested = {
        name: family
        for name in (*design.quantities, *slope_figures(design))
        if (family := family_of(name)) and (wanted is None or family.name in wanted)
    }
    held = defaultdict(list)
    sizes = batch_sizes(count, _BATCH) if tested else []
    for batch, size in enumerate(sizes, repeat * _MOST_BATCHES):
        draws = Draws(template, donors, size, seed, batch)
        noises = draws.noise_moments(design).values()
        truths = {name: draws.truth(name) for name in sorted({f.truth for f in tested.values()})}
        cleans = (design.moments(truth.power) for truth in truths.values())
        moments = np.concatenate([clean + noise for clean in cleans for noise in noises], axis=2)
        intervals = card_intervals(problem, moments, slopes=True)
        for quantity, family in tested.items():
            cells = (part.reshape(len(truths), len(NOISES), size) for part in intervals[quantity])
            interval = Interval(*(part[[*truths].index(family.truth)] for part in cells))
            if quantity in (values := truths[family.truth].values):
                held[family.name].append(interval.holds(values[quantity]))
    coverage = {family: np.hstack(parts).mean(axis=1).tolist() for family, parts in held.items()}
    return Trial(
        template.name, count, lenders(template.name, donors)[0].site == template.name, coverage
    )


def pooled_verdict(family: str, trials: Sequence[Trial]) -> Verdict:
    """Pool the trials that tested a family."""
    counts = [trial.draws for trial in trials]
    shares = np.average([trial.coverage[family] for trial in trials], axis=0, weights=counts)
    sites = tuple(dict.fromkeys(trial.site for trial in trials))
    where = f"{len(sites)} of this network's sites" if len(sites) > 1 else "one site"
    whose = "its own" if all(trial.own_noise for trial in trials) else "real"
    tested, untested = families()[family].tested, families()[family].untested
    sentence = (
        f"On {sum(counts)} synthetic substations built on {where} with {tested}, the 80% interval "
        f"held the truth {shares[0]:.0%} of the time with {whose} residuals as noise and "
        f"{shares[1]:.0%} with independent noise; not tested: {untested}."
    )
    coverage = dict(zip(NOISES, shares.tolist(), strict=True))
    return Verdict(label_of(shares.tolist()), sentence, coverage, sum(counts), sites)
