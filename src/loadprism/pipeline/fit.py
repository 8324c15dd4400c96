"""`fit`: every site's card and components."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar, Unpack

import pandas as pd

from loadprism.convex.options import ModelOptions
from loadprism.convex.site_model import SiteModel
from loadprism.io.instants import parse_instant
from loadprism.io.open import open_network
from loadprism.io.options import ReadOptions, Source, documented
from loadprism.network.network import Network, SiteData
from loadprism.pipeline.executor import Progress, map_sites, open_executor, successes
from loadprism.pipeline.first_pass import first_pass
from loadprism.pipeline.resume import Checkpoints
from loadprism.pipeline.site_fit import SiteFit, fit_site

_Result = TypeVar("_Result")
_SITE_S = 1.5  # with its share of the first pass, in the few-site networks where this matters


@dataclass(frozen=True, repr=False)
class FitResult:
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

    def __repr__(self) -> str:
        return "\n\n".join(t.to_string(max_rows=80, **_DISPLAY) for t in self._shown())

    def _repr_html_(self) -> str:
        return "".join(t.to_html(max_rows=80, border=0, **_DISPLAY) for t in self._shown())

    def _shown(self) -> list[pd.DataFrame]:
        cards = self.cards.set_index(["site", "quantity"]).drop(columns="estimate_points")
        failed = pd.Series(self.failures, name="failed because").to_frame()
        return [cards, failed] if self.failures else [cards]


_DISPLAY: dict[str, Any] = {"na_rep": "", "float_format": "{:,.2f}".format}


@dataclass(frozen=True)
class FitRun:
    """What to fit, and on which processors."""

    options: ModelOptions
    until: pd.Timestamp | None = None
    seed: int = 0
    workers: int | None = None
    scheduler: str | None = None
    progress: Progress | None = None

    def stream(
        self,
        network: Network,
        finish: Callable[[SiteFit], _Result],
        failures: dict[str, str],
        saved: Checkpoints | None = None,
    ) -> Iterator[_Result]:
        """`finish` of each site's fit, in order; it runs on the worker, beside the fit."""
        until, options = self.until, self.options
        network = replace(network, weather_forecasts={})  # not worth sending to the workers
        work_s = _SITE_S * len(network.sites)
        with open_executor(self.workers, self.scheduler, work_s=work_s) as executor:
            shared = first_pass(network, executor, until=until, options=options, seed=self.seed)
            fit_one = partial(fit_site, shared=shared, until=until, options=options)
            outcomes = map_sites(
                saved.over(executor) if saved else executor,
                partial(_fit_and_finish, fit_one, finish),
                network.site_data,
                network.sites,
                self.progress,
            )
            yield from successes(outcomes, failures)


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
    cut = parse_instant(until, "until")
    run = FitRun(options or ModelOptions(), cut, seed, workers, scheduler, progress)
    failures: dict[str, str] = {}
    models, sites = zip(*run.stream(open_network(source, **read), _tables, failures), strict=True)
    cards, components, solar, transfers, notes = (
        pd.concat([t for t in tables if len(t)] or tables[:1], ignore_index=True)
        for tables in zip(*sites, strict=True)
    )
    by_site = {model.site.name: model for model in models if model}
    return FitResult(cards, components, solar, transfers, notes, by_site, failures)


def _fit_and_finish(
    fit_one: Callable[[SiteData], SiteFit], finish: Callable[[SiteFit], _Result], data: SiteData
) -> _Result:
    return finish(fit_one(data))


def _tables(fit: SiteFit) -> tuple[SiteModel | None, list[pd.DataFrame]]:
    unnamed = (fit.pv_by_season_year, fit.transfers, pd.DataFrame({"note": fit.notes}))
    named = (table.assign(site=fit.site.name)[["site", *table]] for table in unnamed)
    return fit.model, [fit.card, fit.components, *named]
