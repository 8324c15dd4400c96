"""`fit`: every site's card and components."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar, Unpack

import pandas as pd

from loadprism.convex.options import ModelOptions
from loadprism.convex.site_model import SiteModel
from loadprism.io.open import open_network
from loadprism.io.options import ReadOptions, Source, documented
from loadprism.neighbours.survey import FromNeighbours
from loadprism.network.display import Displayed
from loadprism.network.network import Network, SiteData
from loadprism.pipeline.executor import Progress
from loadprism.pipeline.first_pass import first_pass
from loadprism.pipeline.job import Job
from loadprism.pipeline.site_fit import SiteFit, fit_site
from loadprism.pipeline.surveys import Surveys

_Result = TypeVar("_Result")
_SITE_S = 1.5  # with its share of the first pass, in the few-site networks where this matters


@dataclass(frozen=True, repr=False)
class FitResult(Displayed):
    """The tables of `fit`, each with a `site` column."""

    cards: pd.DataFrame
    components: pd.DataFrame
    pv_by_season_year: pd.DataFrame
    transfers: pd.DataFrame
    notes: pd.DataFrame
    """What was inferred or left out at each site."""
    models: dict[str, SiteModel]
    """By site, for those that could be fitted."""
    failures: dict[str, str]
    """The sites that have no rows, and why."""

    def shown(self) -> list[str | pd.DataFrame]:
        return [self.cards.drop(columns="estimate_points")]


def fit_sites(
    network: Network,
    options: ModelOptions,
    job: Job,
    finish: Callable[[SiteFit], _Result],
    failures: dict[str, str],
) -> Iterator[_Result]:
    """`finish` of each site's fit, neighbours together; it runs on the worker, beside the fit."""
    network = replace(network, weather_forecasts={})  # not worth sending to the workers
    with job.executor(_SITE_S * len(network.sites)) as executor:
        shared = first_pass(
            network.whole(), executor, until=job.until, options=options, seed=job.seed
        )
        fit_one = partial(fit_site, shared=shared, until=job.until, options=options)
        work = partial(_fit_and_finish, fit_one, finish)
        surveys = Surveys(network, executor, job.until)
        yield from job.results(executor, work, surveys.load, surveys.names, failures)


@documented
def fit(
    source: Source,
    *,
    options: ModelOptions | None = None,
    until: str | pd.Timestamp | None = None,
    seed: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
    **read: Unpack[ReadOptions],
) -> FitResult:
    """Split each site's readings into components, and say how much of each there is.

    A site that cannot be fitted is named in `failures`; if none can, `InputError` is raised.

    Args:
        options: A variant of the model.
    """
    job, failures = Job.of(until, seed, workers, scheduler, progress), dict[str, str]()
    network = open_network(source, **read)
    fits = dict(fit_sites(network, options or ModelOptions(), job, _tables, failures))
    models, sites = zip(*(fits[name] for name in network.sites if name in fits), strict=True)
    cards, components, solar, transfers, notes = (
        pd.concat([t for t in tables if len(t)] or tables[:1], ignore_index=True)
        for tables in zip(*sites, strict=True)
    )
    by_site = {model.site.name: model for model in models if model}
    return FitResult(cards, components, solar, transfers, notes, by_site, failures)


def _fit_and_finish(
    fit_one: Callable[..., SiteFit],
    finish: Callable[[SiteFit], _Result],
    task: tuple[SiteData, FromNeighbours | None],
) -> _Result:
    return finish(fit_one(task[0], told=task[1]))


def _tables(fit: SiteFit) -> tuple[str, tuple[SiteModel | None, list[pd.DataFrame]]]:
    unnamed = (fit.pv_by_season_year, pd.DataFrame({"note": fit.notes}))
    solar, notes = (table.assign(site=fit.site.name)[["site", *table]] for table in unnamed)
    return fit.site.name, (fit.model, [fit.card, fit.components, solar, fit.transfers, notes])
