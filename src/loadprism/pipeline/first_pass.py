"""What needs the whole network, learned from a sample before any site is finished."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pandas as pd

from loadprism.calibration.gate import LENGTHS, Gate, Length, Verdict, held_out_verdict, length_of
from loadprism.calibration.noise import Donor
from loadprism.calibration.trial import Trial, pooled_verdict, trial_of
from loadprism.convex.options import ModelOptions
from loadprism.convex.pooling import Pool
from loadprism.devices import families
from loadprism.devices.solar import Solar
from loadprism.io.lazy import LazyFrames
from loadprism.network.grid import YEAR_S, epoch_seconds, instant_of
from loadprism.network.network import Network, SiteData
from loadprism.pipeline.executor import Workers, map_sites
from loadprism.pipeline.held_out import FEWEST_YEARS, LaterYear, held_out
from loadprism.pipeline.sample import Sample, TemplateData, sample_of, template_data
from loadprism.prepare.power_faults import strays

SAMPLE_SITES = 8
GATE_DRAWS = (200, 400, 600)
"""In each round. After the first, a true 80% lies 3.5 standard errors above the limit."""

_LEAST_TEMPLATES = 4
_MOST_YEARS = 7
"""Of a site's readings. The test's time and memory grow with their square."""
_PINNED = Verdict("untested", "The capacity was given, not estimated.")


@dataclass(frozen=True)
class FirstPass:
    """Small enough to travel with every site."""

    gate: Gate = field(default_factory=Gate)
    pool: Pool | None = None
    """What short histories shrink towards."""
    tried: tuple[str, ...] = ()
    """The substations that it rests on."""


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
    network = _latest_years(network, until)
    sample = sample_of(network, executor, SAMPLE_SITES, until=until, options=options, seed=seed)
    load = partial(template_data, network, sample)
    verdicts, solar = {}, [q.family.name for q in Solar.quantities if q.family]
    for length in LENGTHS:
        test = _Test(_cuts(sample, length, until), sample.donors, options, seed, (*families(),))
        for family, verdict in _verdicts(test, executor, load).items():
            is_pinned = options.capacity != "fitted" and family in solar
            verdicts[family, length] = _PINNED if is_pinned else verdict
    gate = Gate(verdicts, _later_years(network, sample, executor, options))
    return FirstPass(gate, sample.pool(), (*sample.members, *sample.failures))


def _latest_years(network: Network, until: pd.Timestamp | None) -> Network:
    def latest(name: str) -> pd.DataFrame:
        power = network.power[name]
        seconds = epoch_seconds(power["period_start"])
        seconds = seconds[: np.searchsorted(seconds, until.timestamp() if until else np.inf)]
        end_s = seconds[~strays(seconds)].max(initial=0)
        return power.iloc[np.searchsorted(seconds, end_s - _MOST_YEARS * YEAR_S) :]

    readers = {name: partial(latest, name) for name in network.power}
    return replace(network, power=LazyFrames(readers, 0))


def _later_years(
    network: Network, sample: Sample, executor: Workers, options: ModelOptions
) -> Verdict:
    years = {name: m.later_years for name, m in sample.members.items() if m.later_years}

    def load(name: str) -> tuple[SiteData, list[LaterYear]]:
        return network.site_data(name), years[name][: -(-FEWEST_YEARS // len(years))]

    outcomes = (found for _, found in map_sites(executor, partial(_held, options), load, years))
    trials = [trial for outcome in outcomes if isinstance(outcome, list) for trial in outcome]
    return held_out_verdict(sum(trials), len(trials))


def _held(options: ModelOptions, task: tuple[SiteData, list[LaterYear]]) -> list[bool]:
    return [bool(r.low <= came <= r.high) for r, came in held_out(task[0], options, task[1])]


@dataclass(frozen=True)
class _Test:
    """One round of trials, shared evenly among the sites in `cuts`."""

    cuts: Mapping[str, pd.Timestamp | None]
    donors: Sequence[Donor]
    options: ModelOptions
    seed: int
    families: tuple[str, ...]
    draws: int = 0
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
    for repeat, draws in enumerate(GATE_DRAWS):
        work = replace(test, draws=draws, repeat=repeat)
        outcomes = map_sites(executor, work, load, test.cuts if test.families else ())
        trials += [outcome for _, outcome in outcomes if isinstance(outcome, Trial)]
        for family in test.families:
            if tested := [trial for trial in trials if family in trial.coverage]:
                verdicts[family] = pooled_verdict(family, tested)
        close = tuple(family for family, verdict in verdicts.items() if verdict.is_close)
        test = replace(test, families=close)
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
