"""What needs the whole network, learned from a sample before any site is finished."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from functools import partial

import pandas as pd

from loadprism.calibration.gate import LENGTHS, Gate, Length, Verdict, length_of
from loadprism.calibration.noise import Donor
from loadprism.calibration.trial import GATE_TRUTHS, Trial, trial_of, verdict_of
from loadprism.convex.options import ModelOptions
from loadprism.convex.pooling import Pool
from loadprism.network.network import Network
from loadprism.pipeline.executor import map_sites
from loadprism.pipeline.sample import HostData, Sample, host_data, sample_of
from loadprism.prepare.calendar import YEAR_DAYS
from loadprism.prepare.grid import DAY_S

SAMPLE_SITES = 8
GATE_DRAWS = 400
"""A true 80% then has a standard error of 2 points: five of them from either threshold."""

_LEAST_HOSTS = 4
_PINNED = Verdict("untested", "The capacity was given, not estimated.")


@dataclass(frozen=True)
class FirstPass:
    """Small enough to travel with every site."""

    gate: Gate = field(default_factory=Gate)
    pool: Pool | None = None
    """What short histories shrink towards."""


def first_pass(
    network: Network,
    executor: Executor,
    *,
    until: pd.Timestamp | None,
    options: ModelOptions,
    seed: int,
) -> FirstPass:
    """Test the card interval, and fill the pool. A site that fails here only leaves the sample."""
    sample = sample_of(network, executor, SAMPLE_SITES, until=until, options=options, seed=seed)
    verdicts = {}
    for length in LENGTHS:
        cuts = _cuts(sample, length, until)
        draws = -(-GATE_DRAWS // max(len(cuts), 1))
        work = partial(_trial, cuts, sample.donors, options, draws, seed)
        outcomes = map_sites(executor, work, partial(host_data, network, sample), cuts)
        trials = [outcome for _, outcome in outcomes if isinstance(outcome, Trial)]
        for family in GATE_TRUTHS:
            if tested := [trial for trial in trials if family in trial.coverage]:
                is_pinned = options.capacity != "fitted" and family != "heating"
                verdicts[family, length] = _PINNED if is_pinned else verdict_of(family, tested)
    return FirstPass(Gate(verdicts), sample.pool())


def _cuts(
    sample: Sample, length: Length, until: pd.Timestamp | None
) -> dict[str, pd.Timestamp | None]:
    """The sites that stand for histories of one length, and where each is cut.

    Sites outside the sample may be shorter than any in it, so longer ones are cut down for them.
    """
    cuts = {name: until for name, m in sample.members.items() if length_of(m.years) == length}
    for name, member in sample.members.items():
        if sample.is_whole or len(cuts) >= _LEAST_HOSTS:
            break
        if name not in cuts and member.years > length.typical_years:
            end_s = member.start_s + length.typical_years * YEAR_DAYS * DAY_S
            cuts[name] = pd.Timestamp(int(end_s), unit="s", tz="UTC")
    return cuts


def _trial(
    cuts: dict[str, pd.Timestamp | None],
    donors: Sequence[Donor],
    options: ModelOptions,
    draws: int,
    seed: int,
    data: HostData,
) -> Trial:
    return trial_of(data.host(cuts[data.site.site.name], options), donors, draws, seed)
