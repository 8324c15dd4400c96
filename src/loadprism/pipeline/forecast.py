"""`forecast`: each site's and group's next 14 days, and the limits that they may pass."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple, Unpack

import pandas as pd

from loadprism.forecasting.breaches import QUANTILE
from loadprism.forecasting.origins import latest_origin_s
from loadprism.forecasting.outages import Outage
from loadprism.forecasting.protocol import QUANTILES
from loadprism.forecasting.trajectories import MOST_SAMPLES, Joint, Sampled
from loadprism.io.instants import parse_instant
from loadprism.io.open import open_network
from loadprism.io.options import ReadOptions, Source, documented
from loadprism.neighbours.survey import FromNeighbours
from loadprism.network.arrays import Floats
from loadprism.network.display import Displayed
from loadprism.network.errors import InputError
from loadprism.network.grid import instant_of
from loadprism.network.network import Network, SiteData
from loadprism.network.ratings import has_limits
from loadprism.network.site import Site
from loadprism.pipeline.durations import network_durations
from loadprism.pipeline.executor import Progress
from loadprism.pipeline.forecast_tables import SiteForecast, breach_table, profile_of
from loadprism.pipeline.groups import GroupSums
from loadprism.pipeline.job import Job
from loadprism.pipeline.methods import UNTRAINED, Method, chosen
from loadprism.pipeline.site_forecast import Inputs, SiteWork, received
from loadprism.pipeline.state import StateFolder
from loadprism.pipeline.stored_model import load_method
from loadprism.pipeline.surveys import Lenders, Surveys

_SITE_S = 0.3


@dataclass(frozen=True)
class Request:
    """The options of `forecast`."""

    origin: str | pd.Timestamp | None = None
    model: str | Path | None = None
    limit_mw: float | None = None
    components: bool = False
    normal: bool = False
    samples: int | None = None
    quantile: float = QUANTILE
    state: str | Path | None = None

    def __post_init__(self) -> None:
        if self.limit_mw is not None and not 0 < self.limit_mw < math.inf:
            raise InputError(
                f"The limit is {self.limit_mw} MW. Give a positive size: it applies to import and "
                "export alike."
            )
        if self.samples is not None and not 1 <= self.samples <= MOST_SAMPLES:
            raise InputError(f"Ask for between 1 and {MOST_SAMPLES:,} samples, not {self.samples}.")
        if not 0.01 <= self.quantile <= 0.99:
            raise InputError(f"The quantile is {self.quantile}. Give one from 0.01 to 0.99.")

    def rated(self, site: Site) -> Site:
        if self.limit_mw is None:
            return site
        return replace(
            site, limit_mw=self.limit_mw, export_limit_mw=None, limit_mva=None, ratings=None
        )


@dataclass(frozen=True, repr=False)
class ForecastResult(Displayed):
    """The tables of `forecast`."""

    forecasts: pd.DataFrame
    notes: pd.DataFrame
    """`site` and `note`: the cause and remedy of each fault in the input that a `warning` names."""
    failures: dict[str, str]
    """The sites and groups that have no rows, and why."""
    breaches: pd.DataFrame
    samples: pd.DataFrame | None
    groups: tuple[str, ...]
    """The names in `site` that are sums of others."""

    def profile(self, column: str = "p50") -> pd.DataFrame:
        """One quantile, with a column for each metered site: the input of a power-flow tool."""
        (column,), rows = chosen("quantile", column, QUANTILES), self.forecasts
        by_site = rows[~rows["site"].isin(self.groups)].set_index("period_start")
        return profile_of({str(n): mw for n, mw in by_site.groupby("site", sort=False)[column]})

    def shown(self) -> list[str | pd.DataFrame]:
        notes = (f"{site}: {note}" for site, note in self.notes.to_numpy())
        return [self.forecasts, *[self.breaches][: len(self.breaches)], *notes]


class _Member(NamedTuple):
    """What a site adds to its groups."""

    forecast: Sampled
    inputs: Inputs
    parts_mw: dict[str, Sampled]
    drawn: Sampled | None

    def plus(self, other: _Member) -> _Member:
        return _Member(
            self.forecast.plus(other.forecast),
            self.inputs.plus(other.inputs),
            {name: part.plus(other.parts_mw[name]) for name, part in self.parts_mw.items()},
            self.drawn and other.drawn and self.drawn.plus(other.drawn),
        )


def forecast_sites(
    network: Network, job: Job, failures: dict[str, str], request: Request
) -> Iterator[SiteForecast]:
    """Each site's forecast, in order. A group's follows that of its last member."""
    start = parse_instant(request.origin, "--origin")
    origin_s = int(start.timestamp()) if start else latest_origin_s(network, job.until)
    everyone = {n: request.rated(site) for n, site in {**network.sites, **network.groups}.items()}
    with_limits = any(map(has_limits, everyone.values()))
    sums, awaited = GroupSums(network, _Member.plus), dict.fromkeys(network.groups)

    def result(
        name: str, made: Joint | Sampled, inputs: Inputs, parts_mw: dict[str, Floats]
    ) -> partial[SiteForecast]:
        site = replace(everyone[name], timezone=everyone[name].timezone or inputs.timezone)
        return partial(SiteForecast, site, origin_s, made, inputs, parts_mw)

    for joint, inputs, parts_mw in _made(network, job, failures, request, origin_s):
        drawn = joint.sampled(request.samples, job.seed) if request.samples else None
        yield result(joint.name, joint, inputs, parts_mw)(drawn, request.quantile, with_limits)
        if not sums.groups_of(joint.name):
            continue
        parts = {name: Sampled(joint.grid, mw[:, None]) for name, mw in parts_mw.items()}
        for name in sums.add(joint.name, _Member(joint.sampled(), inputs, parts, drawn)):
            total = sums.total(name)
            sums.forget(name)
            del awaited[name]
            parts_mw = {name: part.import_mw[:, 0] for name, part in total.parts_mw.items()}
            group = result(name, total.forecast, total.inputs._replace(findings=[]), parts_mw)
            yield group(total.drawn, request.quantile, with_limits)
    for name in awaited:
        try:
            sums.total(name)
        except InputError as fault:
            failures[name] = str(fault)


def _made(
    network: Network, job: Job, failures: dict[str, str], request: Request, origin_s: int
) -> Iterator[tuple[Joint, Inputs, dict[str, Floats]]]:
    late_s = max(origin_s - int(job.until.timestamp()), 0) if job.until else 0
    outage = Outage(late_s, late_s, weather_late_s=late_s, neighbours_lost_s=late_s)
    method: Method = load_method(Path(request.model)) if request.model else UNTRAINED["structural"]
    lenders, known_s = Lenders(network, origin_s), origin_s - late_s
    state = StateFolder(Path(request.state)) if request.state else None
    with job.executor(_SITE_S * len(network.sites)) as executor:
        # The card's devices depend on what its neighbours tell.
        surveys = Surveys(network, executor, instant_of(known_s)) if request.components else None
        durations = cache(partial(network_durations, network, executor, known_s))

        def load(name: str) -> tuple[SiteData, FromNeighbours | None, bytes | None]:
            told = surveys.told(name) if surveys else None
            return lenders.load_if_stalled(name, known_s), told, state.read(name) if state else None

        work = SiteWork(method, origin_s, outage, request.components)
        names = surveys.names if surveys else network.sites
        for tables in job.results(executor, work, load, names, failures):
            joint, inputs, parts_mw = received(tables)
            if state and (content := tables[-1]["state"][0].as_py()):
                state.write(joint.name, content)
            if request.normal:
                joint = joint.in_normal_running()
            elif joint.abnormal and joint.abnormal.gain == 1:
                joint = replace(joint, durations=durations())
            yield joint, inputs, parts_mw


@documented
def forecast(
    source: Source,
    *,
    origin: str | pd.Timestamp | None = None,
    model: str | Path | None = None,
    limit_mw: float | None = None,
    components: bool = False,
    normal: bool = False,
    samples: int | None = None,
    quantile: float = QUANTILE,
    state: str | Path | None = None,
    until: str | pd.Timestamp | None = None,
    seed: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
    **read: Unpack[ReadOptions],
) -> ForecastResult:
    """Thirteen quantiles of each site's and group's reading for 14 days, and its breaches.

    Args:
        origin: Default: the newest reading or weather run.
        model: A folder that `train` wrote.
        limit_mw: This limit, as import or export, in place of each site's own.
        components: Adds the parts of the median.
        normal: Forecast normal running: no load transfer, and healthy generators.
        samples: The number of joint trajectories to return.
        quantile: The one at which a breach's excess and energy are given.
        state: A folder that makes the next run cheaper. It changes no result.
        seed: Only `samples` depend on it.
    """
    job, failures = Job.of(until, seed, workers, scheduler, progress), dict[str, str]()
    request = Request(origin, model, limit_mw, components, normal, samples, quantile, state)
    network = open_network(source, **read)
    rows, notes, breaches, drawn = [], [], [], []
    for each in forecast_sites(network, job, failures, request):
        rows.append(each.rows)
        notes += [(each.site.name, note) for note in each.inputs.findings]
        breaches += each.breach_rows()
        drawn += [each.sample_rows()] if samples else []
    return ForecastResult(
        pd.concat(rows, ignore_index=True),
        pd.DataFrame(notes, columns=["site", "note"]),
        failures,
        breach_table(breaches),
        pd.concat(drawn, ignore_index=True) if drawn else None,
        tuple(network.groups),
    )
