"""`backtest`: forecasts from past origins, scored against what happened."""

import math
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Unpack

import pandas as pd
import pyarrow as pa

from loadprism.forecasting.decisions import decisions_of, reliability_of
from loadprism.forecasting.durations import USUAL
from loadprism.forecasting.origins import rolling_origins
from loadprism.forecasting.outages import SCENARIOS
from loadprism.forecasting.rows import joined
from loadprism.forecasting.scores import (
    ALL_GROUPS,
    ALL_SITES,
    REFERENCE,
    mean_scores,
    scores_of,
)
from loadprism.io.instants import read_origins
from loadprism.io.open import open_network
from loadprism.io.options import ReadOptions, Source, documented
from loadprism.io.reading import several
from loadprism.network.display import Displayed
from loadprism.network.errors import InputError
from loadprism.network.grid import epoch_seconds
from loadprism.network.network import Network
from loadprism.pipeline.backtest_work import BacktestWork, Task
from loadprism.pipeline.durations import network_durations
from loadprism.pipeline.executor import Progress
from loadprism.pipeline.groups import group_data, members_of
from loadprism.pipeline.job import Job
from loadprism.pipeline.methods import METHODS, UNTRAINED, chosen
from loadprism.pipeline.surveys import Lenders
from loadprism.pipeline.train import backtest_method

_FORECAST_S, _WORST = 0.07, 6
_SHOWN = ["method", "scenario", "score", "mae", "coverage", "skill", "skill_low", "skill_high"]


@dataclass(frozen=True, repr=False)
class Scores(Displayed):
    """What a backtest found."""

    scores: pd.DataFrame
    """By method, scenario, site and band of leads. `weather` says what the forecasts were given."""
    by_lead_day: pd.DataFrame
    """The same measures over all sites, for each day of the horizon."""
    origins: pd.DataFrame
    """Each site's origins: whether `scored`, and the scenarios `skipped` for lack of readings."""
    failures: dict[str, str]
    """The sites that have no rows, and why."""
    decisions: pd.DataFrame
    """By method, scenario and site: the Brier score of passing a limit, and energy bought."""
    reliability: pd.DataFrame
    """Stated chances of passing a limit, beside how often it was passed."""
    worst: pd.DataFrame
    """Each method's worst few forecasts in the first scenario, with `score` and `reading_mw`."""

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
    first_s = int(origins["origin"].min().timestamp())
    tasks = _Tasks(network, Lenders(network, first_s), by_site, names, scenarios)
    found, failures, worst = [], dict[str, str](), pd.DataFrame()
    work_s = _FORECAST_S * len(origins) * len(scenarios) * (len(tasks.labels) > 1)
    with job.executor(math.inf if "encoder" in names else work_s) as pool:
        methods = {
            n: UNTRAINED.get(n) or backtest_method(network, origins, pool, job) for n in names
        }
        follows = not {"structural", "encoder"}.isdisjoint(names)
        durations = network_durations(network, pool, first_s) if follows else USUAL
        work = BacktestWork(methods, scenarios, job.until, durations)
        for rows, *tables, its_worst in job.results(pool, work, tasks.load, tasks.labels, failures):
            keep(rows)
            worst = _worst(pd.concat([worst, its_worst.to_pandas()], ignore_index=True))
            found.append([table.to_pandas() for table in tables])
    tallies, decided, tried = (
        pd.concat(each, ignore_index=True) for each in zip(*found, strict=True)
    )
    return _scores(tallies, decided, tried, worst, failures, network.groups, job.seed)


class _Tasks:
    """One for each site, and one for each group in each scenario, which bounds their memory."""

    def __init__(
        self,
        network: Network,
        lenders: Lenders,
        origins_s: dict[str, list[int]],
        methods: tuple[str, ...],
        scenarios: tuple[str, ...],
    ) -> None:
        self._network, self._lenders, self._origins_s = network, lenders, dict(origins_s)
        cases = {scenario: [(method, scenario) for method in methods] for scenario in scenarios}
        if not any(REFERENCE in each for each in cases.values()):
            cases[scenarios[0]].append(REFERENCE)
        every = [case for each in cases.values() for case in each]
        self.labels = {name: (name, every) for name in origins_s if name not in network.groups}
        for group in network.groups:
            theirs = [{*origins_s.get(name, ())} for name in network.hierarchy.members(group)]
            shared = sorted(set.intersection(*theirs)) if theirs else []
            if self._origins_s.setdefault(group, shared):
                for scenario, each in cases.items():
                    self.labels[group + f" ({scenario})" * (len(cases) > 1)] = group, each

    def load(self, label: str) -> Task:
        (name, cases), network = self.labels[label], self._network
        if name in network.sites:
            return Task(
                network.sites[name], [self._lenders.load(name)], self._origins_s[name], cases
            )
        if name not in network.groups:
            raise InputError(
                f"The origins name a site {name!r} that the input lacks. Check its name."
            )
        # In an outage the members lose their readings together, so none can stand in for another.
        names = members_of(network, name)
        members = [self._lenders.load(member, without=names) for member in names]
        return Task(group_data(network, name).site, members, self._origins_s[name], cases)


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


def _worst(rows: pd.DataFrame) -> pd.DataFrame:
    if rows.empty:
        return rows
    ranks = rows.groupby("method")["score"].rank(method="dense", ascending=False)
    return rows[ranks <= _WORST]


def _scores(
    tallies: pd.DataFrame,
    decided: pd.DataFrame,
    origins: pd.DataFrame,
    worst: pd.DataFrame,
    failures: dict[str, str],
    groups: Collection[str],
    seed: int,
) -> Scores:
    if not tallies["periods"].any():
        raise InputError(
            "No reading follows any origin, so nothing can be scored. Choose earlier ones."
        )
    origins = origins.groupby(["site", "origin", "weather"], as_index=False, sort=False).agg(
        scored=("scored", "any"), skipped=("skipped", ";".join)
    )
    origins["skipped"] = origins["skipped"].map(joined)
    weather = origins.groupby("site")["weather"].first()
    kinds = {kind for each in weather for kind in each.split(" and ")}
    weather[ALL_SITES] = weather[ALL_GROUPS] = " and ".join(sorted(kinds))
    # A group repeats its members' errors, so it stays out of their mean, unless it is all there is.
    scored = tallies.loc[tallies["periods"] > 0, "site"].drop_duplicates()
    is_group = scored.isin(groups) & (not scored.isin(groups).all())
    levels = {ALL_SITES: scored[~is_group]} | (
        {ALL_GROUPS: scored[is_group]} if is_group.any() else {}
    )
    scores = pd.concat(
        scores_of(tallies[tallies["site"].isin(names)], seed).replace({"site": {ALL_SITES: level}})
        for level, names in levels.items()
    ).reset_index(drop=True)
    decisions = pd.concat(
        decisions_of(decided[decided["site"].isin(names)], level) for level, names in levels.items()
    )
    tallies, decided = (t[t["site"].isin(levels[ALL_SITES])] for t in (tallies, decided))
    by_day = mean_scores(tallies, ["method", "scenario", "lead_day"])
    return Scores(
        scores.assign(weather=scores["site"].map(weather)),
        by_day[by_day["site"] == ALL_SITES].drop(columns="site"),
        origins,
        failures,
        decisions.reset_index(drop=True),
        reliability_of(decided),
        worst,
    )
