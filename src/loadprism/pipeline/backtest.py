"""`backtest`: forecasts from past origins, scored against what happened."""

import math
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Unpack

import pandas as pd
import pyarrow as pa

from loadprism.forecasting.origins import rolling_origins
from loadprism.forecasting.outages import SCENARIOS
from loadprism.forecasting.record import Record
from loadprism.forecasting.rows import forecast_rows
from loadprism.forecasting.scores import (
    ALL_SITES,
    REFERENCE,
    mean_scores,
    outcomes_of,
    scores_of,
    tally_table,
)
from loadprism.io.instants import read_origins
from loadprism.io.open import open_network
from loadprism.io.options import ReadOptions, Source, documented
from loadprism.io.reading import several
from loadprism.network.display import Displayed
from loadprism.network.errors import InputError, NoReadingsError
from loadprism.network.grid import epoch_seconds
from loadprism.network.network import Network, SiteData
from loadprism.pipeline.executor import Progress
from loadprism.pipeline.job import Job
from loadprism.pipeline.methods import METHODS, UNTRAINED, Method, chosen
from loadprism.pipeline.resume import Tables
from loadprism.pipeline.surveys import Lenders
from loadprism.pipeline.train import backtest_method

_FORECAST_S = 0.07
_SHOWN = ["method", "scenario", "score", "mae", "coverage", "skill", "skill_low", "skill_high"]


@dataclass(frozen=True, repr=False)
class Scores(Displayed):
    """What a backtest found."""

    scores: pd.DataFrame
    """By method, scenario, site and band of leads. `weather` says what the forecasts were given."""
    by_lead_day: pd.DataFrame
    """The same measures over all sites, for each day of the horizon."""
    origins: pd.DataFrame
    """Each site's origins, with `skipped`: the scenarios that left no reading to forecast from."""
    failures: dict[str, str]
    """The sites that have no rows, and why."""

    @property
    def summary(self) -> pd.DataFrame:
        """One row for each method and scenario."""
        overall = (self.scores["site"] == ALL_SITES) & (self.scores["lead"] == "all")
        return self.scores[overall].reset_index(drop=True)

    def shown(self) -> list[str | pd.DataFrame]:
        return [self.summary[[*_SHOWN, "weather"]]]


@dataclass(frozen=True, repr=False)
class BacktestResult(Scores):
    """The tables of `backtest`."""

    forecasts: pd.DataFrame


def backtest_sites(
    network: Network,
    job: Job,
    origins: pd.DataFrame | None,
    method: str | Iterable[str] | None,
    scenario: str | Iterable[str] | None,
    keep: Callable[[pa.Table], object],
) -> Scores:
    """Run the backtest, handing each site's forecast rows to `keep`."""
    names = chosen("method", method or UNTRAINED, METHODS)
    scenarios = chosen("scenario", scenario or "fresh", (*SCENARIOS, "all"))
    scenarios = tuple(SCENARIOS) if "all" in scenarios else scenarios
    origins = rolling_origins(network, job.until) if origins is None else origins
    origins = origins if job.until is None else origins[origins["origin"] < job.until]
    if origins.empty:
        raise InputError("No origin is left. Check the origins table, --site and --until.")
    by_site = {
        str(site): sorted(set(epoch_seconds(rows["origin"]).tolist()))
        for site, rows in origins.groupby("site", sort=False)
    }
    lenders = Lenders(network, int(origins["origin"].min().timestamp()))
    tallies, done, failures = [], [], dict[str, str]()
    work_s = _FORECAST_S * len(origins) * len(scenarios) * (len(by_site) > 1)
    with job.executor(math.inf if "encoder" in names else work_s) as pool:
        methods = {
            n: UNTRAINED.get(n) or backtest_method(network, origins, pool, job) for n in names
        }
        work = partial(_backtest_site, methods=methods, scenarios=scenarios, until=job.until)
        for rows, tally, tried in job.results(
            pool,
            work,
            lambda site: (_site_data(network, lenders, site), by_site[site]),
            by_site,
            failures,
        ):
            keep(rows)
            tallies.append(tally.to_pandas())
            done.append(tried.to_pandas())
    return _scores(pd.concat(tallies), pd.concat(done, ignore_index=True), failures, job.seed)


def origins_from(source: Source | None, read: ReadOptions) -> pd.DataFrame | None:
    """A user's origins, narrowed to the sites asked for."""
    if source is None:
        return None
    origins, wanted = read_origins(source), several(read.get("site"))
    return origins[origins["site"].isin(wanted)] if wanted else origins


@documented
def backtest(
    source: Source,
    *,
    origins: Source | None = None,
    method: str | Iterable[str] | None = None,
    scenario: str | Iterable[str] | None = None,
    until: str | pd.Timestamp | None = None,
    seed: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
    **read: Unpack[ReadOptions],
) -> BacktestResult:
    """Forecast from past origins with only what was known then, and score the forecasts.

    Args:
        origins: A file or frame of `site` and `origin`. Default: every 8 days of the last year.
        method: One name or several. Default: those that need no training.
        scenario: One outage or several, or `all`. Default: `fresh`.
    """
    job, rows = Job.of(until, seed, workers, scheduler, progress), list[pa.Table]()
    network, asked = open_network(source, **read), origins_from(origins, read)
    found = backtest_sites(network, job, asked, method, scenario, rows.append)
    return BacktestResult(**vars(found), forecasts=pa.concat_tables(rows).to_pandas())


def _site_data(network: Network, lenders: Lenders, site: str) -> SiteData:
    if site not in network.sites:
        raise InputError(f"The origins name a site {site!r} that the input lacks. Check its name.")
    return lenders.load(site)


def _backtest_site(
    task: tuple[SiteData, list[int]],
    methods: Mapping[str, Method],
    scenarios: tuple[str, ...],
    until: pd.Timestamp | None,
) -> Tables:
    data, origins_s = task
    record = Record(data, origins_s[0], origins_s[-1], observed_stands_in=True)
    record.known_at(origins_s[-1], refusing=True)
    outcomes = outcomes_of(data, until)
    forecasters = {name: method(data) for name, method in {**UNTRAINED, **methods}.items()}
    asked = [(method, scenario) for scenario in scenarios for method in methods]
    rows, tallies, skipped = [], {}, []
    for origin_s in origins_s:
        views = {}
        for scenario in dict.fromkeys([*scenarios, REFERENCE[1]]):
            with suppress(NoReadingsError):
                views[scenario] = record.known_at(origin_s, scenario)
        skipped.append(";".join(name for name in scenarios if name not in views))
        for method, scenario in dict.fromkeys([*asked, REFERENCE]):
            if not (known := views.get(scenario)):
                continue
            result = forecasters[method](known)
            tallies[method, scenario, origin_s] = outcomes.tally(known.horizon, result.quantiles_mw)
            if (method, scenario) in asked:
                rows.append(forecast_rows(known, result).assign(method=method, scenario=scenario))
    if not rows:
        raise InputError(f"Site {data.site.name!r} has no readings left in these scenarios.")
    weather = ("observed" if record.stands_in else "forecast") if data.weather else "none"
    origins = pd.to_datetime(origins_s, unit="s", utc=True)
    tried = {"site": data.site.name, "origin": origins, "weather": weather, "skipped": skipped}
    tables = pd.concat(rows), tally_table(data.site.name, tallies), pd.DataFrame(tried)
    return tuple(pa.Table.from_pandas(table, preserve_index=False) for table in tables)


def _scores(
    tallies: pd.DataFrame, origins: pd.DataFrame, failures: dict[str, str], seed: int
) -> Scores:
    if not tallies["periods"].any():
        raise InputError(
            "No reading follows any origin, so nothing can be scored. Choose earlier ones."
        )
    weather = origins.groupby("site")["weather"].first()
    weather[ALL_SITES] = " and ".join(sorted(set(weather)))
    scores = scores_of(tallies, seed)
    by_day = mean_scores(tallies, ["method", "scenario", "lead_day"])
    by_day = by_day[by_day["site"] == ALL_SITES].drop(columns="site")
    return Scores(scores.assign(weather=scores["site"].map(weather)), by_day, origins, failures)
