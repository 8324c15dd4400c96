"""`study`: the known-answer study, on the user's own network."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

import pandas as pd

from loadprism.calibration.arms import ARMS
from loadprism.calibration.draws import Draws, batch_sizes
from loadprism.calibration.noise import Donor, lenders
from loadprism.calibration.plan import read_plan
from loadprism.calibration.scores import draw_scores
from loadprism.calibration.study import Evidence, Setting, Study, conclude, evidence_of
from loadprism.convex.options import ModelOptions
from loadprism.io.instants import parse_instant
from loadprism.io.open import open_network
from loadprism.io.options import ReadOptions, Source, documented
from loadprism.network.errors import InputError
from loadprism.network.grid import instant_of
from loadprism.network.network import Network
from loadprism.pipeline.executor import (
    Failure,
    Progress,
    Workers,
    map_sites,
    open_executor,
    successes,
)
from loadprism.pipeline.sample import Sample, TemplateData, sample_of, template_data

MOST_DRAWS = 5000
"""Over all sites. Each leaves about a thousand scores in memory."""
_BATCH = 75
_DRAW_S = 0.15
type _Batch = tuple[pd.DataFrame, Evidence | None]


@dataclass(frozen=True)
class _Run:
    """What every task shares."""

    arms: Sequence[str]
    donors: Sequence[Donor]
    batches: Sequence[int]
    until: pd.Timestamp | None
    options: ModelOptions
    seed: int

    def __call__(self, task: tuple[TemplateData, int]) -> _Batch:
        """One batch's scores; the first batch also gathers the site's other evidence."""
        data, batch = task
        template = data.template(self.until, self.options)
        draws = Draws(template, self.donors, self.batches[batch], self.seed, batch)
        scores = draw_scores(draws, {name: ARMS[name] for name in self.arms})
        if batch:
            return scores, None
        end = instant_of(template.fit.layout.cut_s)
        cuts, replicate = [(self.until or end, template)], end - pd.DateOffset(years=1)
        with suppress(InputError):  # a year earlier, the history may be too short
            cuts.append((replicate, data.template(replicate, self.options)))
        return scores, evidence_of(draws, cuts, data.site.register)


@documented
def study(
    source: Source,
    *,
    plan: str | Path | None = None,
    draws: int = 150,
    options: ModelOptions | None = None,
    until: str | pd.Timestamp | None = None,
    seed: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
    **read: Unpack[ReadOptions],
) -> Study:
    """Build `draws` synthetic substations on each real one, and see which intervals hold.

    Args:
        plan: A TOML file. Default: the reference study's.
        draws: Synthetic substations for each real one.
        options: The model of the `default` arm.
    """
    registered, sha256 = read_plan(plan)
    cut, network = parse_instant(until, "until"), open_network(source, **read)
    substations = sum(site.kind == "substation" for site in network.sites.values())
    if not substations:
        raise InputError("The study needs a substation, and the input has only metered generators.")
    templates = min(substations, registered.sites)
    if not 1 <= draws * templates <= MOST_DRAWS:
        raise InputError(
            f"draws should be from 1 to {MOST_DRAWS // templates:,} for each of {templates} "
            f"site(s), not {draws:,}."
        )
    options, batches = (options or ModelOptions()), batch_sizes(draws, _BATCH)
    work_s = _DRAW_S * (draws + 20) * templates
    with open_executor(workers, scheduler, work_s=work_s) as executor:
        sample = sample_of(
            network, executor, registered.sites, until=cut, options=options, seed=seed
        )
        run = _Run(registered.arms_run, sample.donors, batches, cut, options, seed)
        failures: dict[str, str] = {}
        outcomes = _outcomes(run, network, sample, executor, progress)
        scores, evidence = zip(*successes(outcomes, failures), strict=True)

    sites = tuple(name for name in sample.members if name not in failures)
    own_noise = any(lenders(name, sample.donors)[0].site == name for name in sites)
    name = Path(plan).name if plan else "built-in"
    setting = Setting(registered, name, sha256, options, draws, seed, sites, substations, own_noise)
    gathered = [site for site in evidence if site]
    return conclude(setting, pd.concat(scores, ignore_index=True), gathered, failures)


def _outcomes(
    run: _Run, network: Network, sample: Sample, executor: Workers, progress: Progress | None
) -> list[tuple[str, _Batch | Failure]]:
    """Each batch under its site's name. A site that fails in one batch is left out of all."""
    tasks = {f"{i} {name}": (name, i) for name in sample.members for i in range(len(run.batches))}

    def load(key: str) -> tuple[TemplateData, int]:
        name, batch = tasks[key]
        return template_data(network, sample, name), batch

    done = [(tasks[key][0], o) for key, o in map_sites(executor, run, load, tasks, progress)]
    failed = sample.failures | {name: o for name, o in done if isinstance(o, Failure)}
    return [*failed.items(), *((name, o) for name, o in done if name not in failed)]
