"""Every site's training examples, in a number of rows that does not grow with the network."""

from functools import partial

import numpy as np

from loadprism.neighbours.survey import FromNeighbours
from loadprism.network.grid import instant_of
from loadprism.network.network import Network, SiteData
from loadprism.network.site import Site
from loadprism.neural.examples import SiteExamples, Targets, Views, examples_of
from loadprism.neural.rows import KINDS, Rows
from loadprism.pipeline.executor import Failure, Workers
from loadprism.pipeline.job import Job
from loadprism.pipeline.resume import Tables, as_arrays, as_table
from loadprism.pipeline.surveys import Surveys

MOST_ROWS = 2_000_000
"""About 500 MB."""


def network_examples(
    network: Network,
    job: Job,
    executor: Workers,
    until_s: int,
    views: Views,
    origins: int,
    failures: dict[str, str],
) -> dict[Site, SiteExamples]:
    """By site, in the order of their names."""
    surveys = Surveys(network, executor, instant_of(until_s), one_by_one=True)
    names = [name for name in surveys.names if network.sites[name].kind in KINDS]
    count = max(len(names), 1)
    work = partial(_site_examples, until_s, views, MOST_ROWS // count, origins / count)
    made = {}
    for name, outcome in job.outcomes(executor, work, surveys.load, names):
        if isinstance(outcome, Failure):
            failures[name] = outcome.reason
        else:
            made[name] = _from_tables(outcome)
    return {network.sites[name]: made[name] for name in sorted(made)}


def _site_examples(
    until_s: int,
    views: Views,
    most_rows: int,
    origins: float,
    task: tuple[SiteData, FromNeighbours | None],
) -> Tables:
    own = examples_of(*task, until_s, views, most_rows, origins)
    site = {"point_mw": np.array(own.point_mw)} | (
        {} if own.links is None else {"links": own.links}
    )
    once = ({name: values[None] for name, values in each.items()} for each in (own.sizes, site))
    return tuple(map(as_table, (own.rows._asdict(), own.targets._asdict(), *once)))


def _from_tables(tables: Tables) -> SiteExamples:
    rows, targets, *once = map(as_arrays, tables)
    sizes, site = ({name: values[0] for name, values in each.items()} for each in once)
    return SiteExamples(
        Rows(**rows), Targets(**targets), sizes, site.get("links"), float(site["point_mw"])
    )
