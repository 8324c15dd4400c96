"""What needs the whole network, learned from a sample before any site is finished."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import pandas as pd

from loadprism.calibration.gate import LENGTHS, Gate, Length, Verdict, held_out_verdict, length_of
from loadprism.calibration.noise import Donor
from loadprism.calibration.trial import Trial, pooled_verdict, trial_of
from loadprism.convex.options import ModelOptions
from loadprism.convex.pooling import Pool
from loadprism.devices import families
from loadprism.devices.solar import Solar
from loadprism.network.grid import YEAR_S, instant_of
from loadprism.network.network import Network
from loadprism.pipeline.executor import Workers, map_sites
from loadprism.pipeline.held_out import held_out
from loadprism.pipeline.sample import Sample, TemplateData, sample_of, template_data

SAMPLE_SITES = 8
GATE_DRAWS = 400
"""In a round: a true 80% then has a standard error of 2 points, a fifth of its margin."""
MOST_ROUNDS = 3

_LEAST_TEMPLATES = 4
_HELD_OUT_YEARS, _TRIALS = 1.7, 4
"""The history that can spare a year, and the fewest years to hold out over all sites."""
_PINNED = Verdict("untested", "The capacity was given, not estimated.")


@dataclass(frozen=True)
class FirstPass:
    """Small enough to travel with every site."""

    gate: Gate = field(default_factory=Gate)
    pool: Pool | None = None
    """What short histories shrink towards."""


def first_pass(
    network: Network,
    executor: Workers,
    *,
    until: pd.Timestamp | None,
    options: ModelOptions,
    seed: int,
) -> FirstPass:
    """Test the card interval, and fill the pool. A site that fails here only leaves the sample."""
    if not network.weather:
        return FirstPass()
    sample = sample_of(network, executor, SAMPLE_SITES, until=until, options=options, seed=seed)
    load = partial(template_data, network, sample)
    verdicts, solar = {}, [q.family.name for q in Solar.quantities if q.family]
    for length in LENGTHS:
        test = _Test(
            _cuts(sample, length, until), sample.donors, options, seed, GATE_DRAWS, (*families(),)
        )
        for family, verdict in _verdicts(test, executor, load).items():
            is_pinned = options.capacity != "fitted" and family in solar
            verdicts[family, length] = _PINNED if is_pinned else verdict
    later_years = _later_years(network, sample, executor, until, options)
    return FirstPass(Gate(verdicts, later_years), sample.pool())


def _later_years(
    network: Network,
    sample: Sample,
    executor: Workers,
    until: pd.Timestamp | None,
    options: ModelOptions,
) -> Verdict:
    names = [name for name, member in sample.members.items() if member.years > _HELD_OUT_YEARS]
    work = partial(held_out, until=until, options=options, years=-(-_TRIALS // max(len(names), 1)))
    outcomes = (outcome for _, outcome in map_sites(executor, work, network.site_data, names))
    trials = [trial for outcome in outcomes if isinstance(outcome, list) for trial in outcome]
    return held_out_verdict(sum(r.low <= came <= r.high for r, came in trials), len(trials))


@dataclass(frozen=True)
class _Test:
    """One round of trials, shared evenly among the sites in `cuts`."""

    cuts: Mapping[str, pd.Timestamp | None]
    donors: Sequence[Donor]
    options: ModelOptions
    seed: int
    draws: int
    families: tuple[str, ...]
    repeat: int = 0

    def __call__(self, data: TemplateData) -> Trial:
        template = data.template(self.cuts[data.site.site.name], self.options)
        draws = math.ceil(self.draws / len(self.cuts))
        return trial_of(template, self.donors, draws, self.seed, self.families, self.repeat)


def _verdicts(
    test: _Test, executor: Workers, load: Callable[[str], TemplateData]
) -> dict[str, Verdict]:
    """A family that ends a round close to losing its interval is drawn again."""
    trials: list[Trial] = []
    verdicts: dict[str, Verdict] = {}
    while test.families and test.repeat < MOST_ROUNDS:
        outcomes = map_sites(executor, test, load, test.cuts)
        trials += [outcome for _, outcome in outcomes if isinstance(outcome, Trial)]
        for family in test.families:
            if tested := [trial for trial in trials if family in trial.coverage]:
                verdicts[family] = pooled_verdict(family, tested)
        close = tuple(family for family, verdict in verdicts.items() if verdict.is_close)
        test = replace(test, families=close, repeat=test.repeat + 1)
    return verdicts


def _cuts(
    sample: Sample, length: Length, until: pd.Timestamp | None
) -> dict[str, pd.Timestamp | None]:
    """The sites that stand for histories of one length, and where each is cut.

    Sites outside the sample may be shorter than any in it, so longer ones are cut down for them.
    """
    cuts = {name: until for name, m in sample.members.items() if length_of(m.years) == length}
    for name, member in sample.members.items():
        if sample.is_whole or len(cuts) >= _LEAST_TEMPLATES:
            break
        if name not in cuts and member.years > length.typical_years:
            end_s = member.start_s + length.typical_years * YEAR_S
            cuts[name] = instant_of(end_s)
    return cuts
