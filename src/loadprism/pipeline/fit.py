"""`fit`: every site's card and components."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

import pandas as pd

from loadprism.convex.options import ModelOptions
from loadprism.convex.site_model import SiteModel
from loadprism.io.open import open_network
from loadprism.io.options import ReadOptions, Source, documented
from loadprism.network.display import Displayed
from loadprism.network.network import Network
from loadprism.pipeline.executor import Progress
from loadprism.pipeline.first_pass import FirstPass, first_pass
from loadprism.pipeline.groups import Row, Task, for_parent, sites_then_groups
from loadprism.pipeline.job import Job
from loadprism.pipeline.kept_gate import KeptGate
from loadprism.pipeline.modelled import modelled
from loadprism.pipeline.site_fit import SiteFit, site_fit
from loadprism.pipeline.stored_model import open_model

if TYPE_CHECKING:
    from loadprism.neural.trained import Trained

_SITE_S = 1.5  # with its share of the first pass, in the few-site networks where this matters


@dataclass(frozen=True, repr=False)
class FitResult(Displayed):
    """The tables of `fit`, each with a `site` column."""

    cards: pd.DataFrame
    components: pd.DataFrame
    capacity: pd.DataFrame
    """Each generator's size over time."""
    planning: pd.DataFrame
    """Peaks, minimum and growth, by season."""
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
    finish: Callable[[SiteFit], Row],
    failures: dict[str, str],
    encoder: str | Path | None = None,
    kept: KeptGate | None = None,
) -> Iterator[Row]:
    """`finish` of each site's fit, and then each group's. It runs on the worker, beside the fit."""
    network = replace(network, weather_forecasts={})  # not worth sending to the workers
    trained = open_model(Path(encoder)) if encoder else None
    with job.executor(_SITE_S * len(network.sites)) as executor:
        whole = network.whole()
        made = partial(first_pass, whole, executor, until=job.until, options=options, seed=job.seed)
        shared = kept.first_pass(whole, made.keywords, made) if kept else made()
        work = partial(_fit_and_finish, shared, job.until, options, trained, finish)
        yield from sites_then_groups(
            network, job, executor, work, failures, one_by_one=bool(trained)
        )


@documented
def fit(
    source: Source,
    *,
    options: ModelOptions | None = None,
    encoder: str | Path | None = None,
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
        encoder: A folder that `train` wrote, for its effective weather and expected readings.
    """
    job, failures = Job.of(until, seed, workers, scheduler, progress), dict[str, str]()
    network = open_network(source, **read)
    fits: dict[str, Row] = dict(
        fit_sites(network, options or ModelOptions(), job, _tables, failures, encoder)
    )
    names = (name for name in (*network.sites, *network.groups) if name in fits)
    models, sites = zip(*map(fits.__getitem__, names), strict=True)
    tables = {
        name: pd.concat([s[name] for s in sites if len(s[name])] or [table], ignore_index=True)
        for name, table in sites[0].items()
    }
    by_site = {model.site.name: model for model in models if model}
    return FitResult(**tables, models=by_site, failures=failures)


def _fit_and_finish(
    shared: FirstPass,
    until: pd.Timestamp | None,
    options: ModelOptions,
    encoder: Trained | None,
    finish: Callable[[SiteFit], Row],
    task: Task,
) -> Row:
    data, told, _ = task
    site = modelled(data, until, options, shared.pool, told, encoder)
    return (*finish(site_fit(site, data, shared.gate, until)), for_parent(site))


def _tables(fit: SiteFit) -> tuple[str, tuple[SiteModel | None, dict[str, pd.DataFrame]]]:
    unnamed = {
        "pv_by_season_year": fit.pv_by_season_year,
        "notes": pd.DataFrame({"note": fit.notes}),
    }
    tables = {k: table.assign(site=fit.site.name)[["site", *table]] for k, table in unnamed.items()}
    return fit.site.name, (fit.model, {**fit.tables, "components": fit.components, **tables})
