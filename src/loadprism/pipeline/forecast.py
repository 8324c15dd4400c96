"""`forecast`: each site's next 14 days."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple, Unpack

import numpy as np
import pandas as pd
import pyarrow as pa

from loadprism.devices import part_columns
from loadprism.forecasting.components import median_parts
from loadprism.forecasting.limits import chance_of_passing
from loadprism.forecasting.origins import latest_origin_s
from loadprism.forecasting.outages import Outage
from loadprism.forecasting.protocol import AsOfView
from loadprism.forecasting.record import Record
from loadprism.forecasting.rows import forecast_rows
from loadprism.io.instants import parse_instant
from loadprism.io.open import open_network
from loadprism.io.options import ReadOptions, Source, documented
from loadprism.neighbours.survey import FromNeighbours
from loadprism.network.display import Displayed
from loadprism.network.errors import InputError
from loadprism.network.grid import instant_of
from loadprism.network.network import Network, SiteData
from loadprism.pipeline.executor import Progress
from loadprism.pipeline.job import Job
from loadprism.pipeline.methods import UNTRAINED, Method
from loadprism.pipeline.resume import Tables
from loadprism.pipeline.surveys import Lenders, Surveys
from loadprism.pipeline.train import load_method
from loadprism.prepare.flags import really_flowed

_SITE_S = 0.3
_RECENT_DAYS = 7


class SiteForecast(NamedTuple):
    rows: pd.DataFrame
    recent: pd.DataFrame
    """The last week's readings, but for the meter's faults: `period_start` and `power_mw`."""
    issue_time: pd.Timestamp
    """Of the newest weather run; NaT if there was none."""
    findings: list[str]
    """What is wrong with the site's input, and the remedy."""


@dataclass(frozen=True, repr=False)
class ForecastResult(Displayed):
    """The rows of `forecast`."""

    forecasts: pd.DataFrame
    notes: pd.DataFrame
    """`site` and `note`: the cause and remedy of each fault in the input that a `warning` names."""
    failures: dict[str, str]
    """The sites that have no rows, and why."""

    def shown(self) -> list[str | pd.DataFrame]:
        return [self.forecasts, *(f"{site}: {note}" for site, note in self.notes.to_numpy())]


def forecast_sites(
    network: Network,
    job: Job,
    failures: dict[str, str],
    origin: str | pd.Timestamp | None = None,
    model: str | Path | None = None,
    limit_mw: float | None = None,
    components: bool = False,
) -> Iterator[SiteForecast]:
    """Each site's forecast, in order."""
    if limit_mw is not None and not 0 < limit_mw < math.inf:
        raise InputError(
            f"The limit is {limit_mw} MW. Give a positive size: it applies to import and "
            "export alike."
        )
    start = parse_instant(origin, "--origin")
    origin_s = int(start.timestamp()) if start else latest_origin_s(network, job.until)
    late_s = max(origin_s - int(job.until.timestamp()), 0) if job.until else 0
    has_limits = any(site.limit_mw for site in network.sites.values())
    work = partial(
        _forecast_site,
        method=load_method(Path(model)) if model else UNTRAINED["structural"],
        origin_s=origin_s,
        outage=Outage(
            power_lost_s=late_s,
            runs_missed_s=late_s,
            weather_late_s=late_s,
            neighbours_lost_s=late_s,
        ),
        limit_mw=limit_mw or (math.nan if has_limits else None),
        components=components,
    )
    lenders, known_s = Lenders(network, origin_s), origin_s - late_s
    with job.executor(_SITE_S * len(network.sites)) as executor:
        # The card's devices depend on what its neighbours tell.
        surveys = Surveys(network, executor, instant_of(known_s)) if components else None

        def load(name: str) -> tuple[SiteData, FromNeighbours | None]:
            return lenders.load_if_stalled(name, known_s), surveys.told(name) if surveys else None

        names = surveys.names if surveys else network.sites
        for tables in job.results(executor, work, load, names, failures):
            rows, recent, found = (table.to_pandas() for table in tables)
            yield SiteForecast(rows, recent, rows.pop("issue_time").iloc[0], list(found["note"]))


@documented
def forecast(
    source: Source,
    *,
    origin: str | pd.Timestamp | None = None,
    model: str | Path | None = None,
    limit_mw: float | None = None,
    components: bool = False,
    until: str | pd.Timestamp | None = None,
    seed: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
    **read: Unpack[ReadOptions],
) -> ForecastResult:
    """Thirteen quantiles of each site's reading, for the 14 days from `origin`.

    Args:
        origin: Default: the newest reading or weather run.
        model: A folder that `train` wrote.
        limit_mw: Adds the chance of passing this limit, as import or export.
        components: Adds the parts of the median.
        seed: A forecast draws nothing at random, so every seed gives the same one.
    """
    job, failures = Job.of(until, seed, workers, scheduler, progress), dict[str, str]()
    network = open_network(source, **read)
    sites = list(forecast_sites(network, job, failures, origin, model, limit_mw, components))
    notes = [(site.rows["site"].iloc[0], note) for site in sites for note in site.findings]
    rows = pd.concat([site.rows for site in sites], ignore_index=True)
    return ForecastResult(rows, pd.DataFrame(notes, columns=["site", "note"]), failures)


def _forecast_site(
    task: tuple[SiteData, FromNeighbours | None],
    method: Method,
    origin_s: int,
    outage: Outage,
    limit_mw: float | None,
    components: bool,
) -> Tables:
    """`limit_mw` is NaN where each site has its own limit or none, and None if no site has one."""
    data, told = task
    record = Record(data, origin_s - outage.power_lost_s, origin_s)
    known = record.known_at(origin_s, outage, refusing=True)
    result = method(data)(known)
    rows = forecast_rows(known, result)
    if limit_mw is not None:
        limit_mw = (data.site.limit_mw or math.nan) if math.isnan(limit_mw) else limit_mw
        chance = chance_of_passing(result.quantiles_mw, limit_mw).round(4)
        rows["limit_mw"] = float(limit_mw)
        rows["limit_probability"] = math.nan if math.isnan(limit_mw) else chance
    if components:
        parts = part_columns(median_parts(known, result, told))
        rows = rows.assign(**parts).astype(dict.fromkeys(parts, np.float32))
    issued_s = float(known.runs.issue_s[-1]) if len(known.runs.issue_s) else math.nan
    rows["issue_time"] = pd.to_datetime([issued_s] * len(rows), unit="s", utc=True)
    found = pd.DataFrame(
        {"note": [finding.text for finding in known.history.findings]}, dtype="str"
    )
    tables = rows, _recent(known), found
    return tuple(pa.Table.from_pandas(table, preserve_index=False) for table in tables)


def _recent(known: AsOfView) -> pd.DataFrame:
    history, week = known.history, slice(-_RECENT_DAYS * known.horizon.per_day, None)
    flowed = really_flowed(history.flags, history.observed_mw)
    power_mw = np.where(flowed, history.site.meter_sign * history.observed_mw, np.nan)[week]
    starts = pd.to_datetime(history.grid.seconds[week], unit="s", utc=True)
    return pd.DataFrame({"period_start": starts, "power_mw": power_mw})
