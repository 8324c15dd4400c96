"""Add history and the latest forecast run from Open-Meteo to a network's weather."""

import functools
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import TypeAlias, Unpack

import numpy as np
import pandas as pd

from loadprism.io.instants import parse_instant
from loadprism.io.lazy import LazyFrames
from loadprism.io.open import open_network
from loadprism.io.open_meteo_client import (
    ARCHIVE_DELAY_DAYS,
    PAST_DAYS,
    Client,
    Request,
    ServiceError,
    forecast_request,
    history_request,
    open_client,
)
from loadprism.io.options import ReadOptions, Source, documented
from loadprism.io.save import place_columns
from loadprism.io.weather.frames import merged
from loadprism.network.errors import InputError
from loadprism.network.nearest import Place
from loadprism.network.network import Network, require_place
from loadprism.pipeline.executor import Progress

_Position: TypeAlias = tuple[float, float]
_Rows: TypeAlias = Callable[[], pd.DataFrame]

_DAY = pd.Timedelta(days=1)
_HOUR = pd.Timedelta(hours=1)
_WARM_UP = 7 * _DAY
"""The heating term looks back this far from the first reading."""

_FIRST_REANALYSIS = pd.Timestamp("1940-01-02", tz="UTC")


@dataclass(frozen=True)
class FetchedWeather:
    """A network's weather, old and new together."""

    network: Network
    """Any other function takes this as its source."""
    places_with_history: int
    places_with_new_run: int
    requests_sent: int
    failures: Mapping[str, str]

    @property
    def weather(self) -> pd.DataFrame:
        """The `weather` table."""
        return _table(self.network.weather)

    @property
    def weather_forecasts(self) -> pd.DataFrame:
        """The `weather_forecasts` table."""
        return _table(self.network.weather_forecasts)


@documented
def weather(
    source: Source,
    *,
    start: str | datetime | None = None,
    until: str | datetime | None = None,
    history: bool = True,
    forecast: bool = True,
    ensemble: str | None = None,
    api_key: str | None = None,
    base_url: str | None = None,
    cache: str | Path | None = None,
    progress: Progress | None = None,
    **read: Unpack[ReadOptions],
) -> FetchedWeather:
    """Fetch the weather that a network's sites lack. Nothing is written, except to `cache`.

    Args:
        start: History from then. Default: a week before a site's first reading.
        until: History to then. A forecast cannot be had for the past, so this leaves it out.
        history: Fetch the past hours that are missing.
        forecast: Add the latest run.
        ensemble: A model whose members replace the single run.
        api_key: Default: the variable OPEN_METEO_API_KEY.
        base_url: Another Open-Meteo server. Default: the variable OPEN_METEO_URL.
        cache: A folder for the replies.
    """
    now = pd.Timestamp.now("UTC")
    first, last = parse_instant(start, "--start"), parse_instant(until, "--until")
    forecast = forecast and (last is None or last >= now)
    if not (history or forecast) or (ensemble and not forecast):
        raise InputError("--no-forecast and a past --until each need history, and no --ensemble.")
    if first is not None and first >= min(last or now, now):
        raise InputError(f"--start {first:%Y-%m-%d} must lie before --until and the present.")
    network = open_network(source, **read)
    key = api_key or os.environ.get("OPEN_METEO_API_KEY", "").strip() or None
    base_url = base_url or os.environ.get("OPEN_METEO_URL")
    with open_client(base_url, key, Path(cache) if cache else None, now) as client:
        job = _Job(network, client, progress)
        job.locate(first)
        # A missed run is gone for good, so forecasts get the quota first.
        if forecast:
            job.fetch_runs(ensemble)
        if history:
            job.fetch_history(min(last or now, now - (ARCHIVE_DELAY_DAYS - 1) * _DAY), now)
    return job.result()


@dataclass
class _Job:
    """What has been fetched so far, by place."""

    network: Network
    client: Client
    progress: Progress | None
    sites: dict[_Position, list[str]] = field(default_factory=dict)
    starts: dict[_Position, pd.Timestamp] = field(default_factory=dict)
    runs: dict[_Position, tuple[pd.Timestamp, _Rows]] = field(default_factory=dict)
    pasts: dict[_Position, list[_Rows]] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    stopped_by: ServiceError | None = None

    def locate(self, start: pd.Timestamp | None) -> None:
        """Sites within about a kilometre share a place, and reveal no more than that."""
        for name, site in self.network.sites.items():
            try:
                require_place(site)
                first = start or self.network.power[name]["period_start"].min() - _WARM_UP
                if pd.isna(first):
                    raise InputError(f"Site {name!r} has no readings. Pass --start.")
            except InputError as error:
                self.failures[name] = str(error)
                continue
            place = round(site.latitude, 2), round(site.longitude, 2)
            self.sites.setdefault(place, []).append(name)
            self.starts[place] = max(min(first, self.starts.get(place, first)), _FIRST_REANALYSIS)

    def fetch_runs(self, ensemble: str | None) -> None:
        answers = self._fetch({place: [forecast_request(place, ensemble)] for place in self.sites})
        # Open-Meteo does not say when a run came out. It had by now, so no backtest sees it early.
        issued = pd.Timestamp.now("UTC").ceil("s")
        for place, rows in answers.items():
            if rows and _is_new(_run(rows[0](), issued), self.network.weather_forecasts.get(place)):
                self.runs[place] = issued, rows[0]

    def fetch_history(self, end: pd.Timestamp, now: pd.Timestamp) -> None:
        requests = {
            place: _history_requests(place, self._stored(place)[0], start, end, now)
            for place, start in self.starts.items()
        }
        self.pasts = self._fetch(requests)
        for place, (issued, rows) in self.runs.items():
            if len(self.pasts[place]) == len(requests[place]):
                self.pasts[place].append(functools.partial(_recent_days, rows, issued))

    def result(self) -> FetchedWeather:
        pasts = [place for place, rows in self.pasts.items() if rows]
        if len(self.failures) == len(self.network.sites) and not (pasts or self.runs):
            raise InputError(next(iter(self.failures.values())))
        network = replace(
            self.network,
            weather=_with(self.network.weather, pasts, self._past),
            weather_forecasts=_with(self.network.weather_forecasts, list(self.runs), self._archive),
        )
        sent = self.client.requests_sent
        return FetchedWeather(network, len(pasts), len(self.runs), sent, self.failures)

    def _fetch(self, requests: Mapping[_Position, list[Request]]) -> dict[_Position, list[_Rows]]:
        answers: dict[_Position, list[_Rows]] = {place: [] for place in requests}
        for done, (place, asked) in enumerate(requests.items(), start=1):
            try:
                for request in asked:
                    if self.stopped_by:
                        raise self.stopped_by
                    answers[place].append(self.client.fetch(request))
            except InputError as error:
                self.stopped_by = error if isinstance(error, ServiceError) else None
                self.failures |= dict.fromkeys(self.sites[place], str(error))
            if self.progress:
                self.progress(done, len(requests))
        return answers

    def _stored(self, place: _Position) -> tuple[pd.DataFrame, pd.DataFrame]:
        """A place's settled rows, and the last days if they came with a forecast run."""
        rows = self.network.weather.get(place)
        if rows is None or rows.empty:
            return (pd.DataFrame({"period_start": pd.DatetimeIndex([], tz="UTC")}),) * 2
        runs, last = self.network.weather_forecasts.get(place), rows["period_start"].max()
        from_run = runs is not None and (runs["issue_time"].dt.floor("h") == last + _HOUR).any()
        provisional = from_run & (rows["period_start"] > last - (PAST_DAYS + 1) * _DAY)
        return rows[~provisional], rows[provisional]

    def _past(self, place: _Position) -> pd.DataFrame:
        settled, provisional = self._stored(place)
        return merged([settled, *(rows() for rows in self.pasts[place]), provisional])

    def _archive(self, place: _Position) -> pd.DataFrame:
        issued, rows = self.runs[place]
        earlier = self.network.weather_forecasts.get(place)
        return merged([*([] if earlier is None else [earlier]), _run(rows(), issued)])


def _history_requests(
    place: _Position,
    stored: pd.DataFrame,
    start: pd.Timestamp,
    end: pd.Timestamp,
    now: pd.Timestamp,
) -> list[Request]:
    """For each calendar year, the days from its first missing hour to its last."""
    # The hour before a midnight is reported at that midnight, so a request takes one more day.
    hours = pd.date_range(start.floor("D"), end.floor("D") - _DAY, freq="h", inclusive="left")
    needed = stored.reindex(columns=["period_start", "temperature_c", "ghi_w_m2"]).dropna()
    missing = hours.difference(pd.DatetimeIndex(needed["period_start"])).to_series()
    return [
        history_request(place, year.min().date(), (year.max() + _DAY).date(), now.date())
        for _, year in missing.groupby(missing.dt.year)
    ]


def _run(rows: pd.DataFrame, issued: pd.Timestamp) -> pd.DataFrame:
    ahead = rows[rows["period_start"] >= issued.floor("h")]
    return ahead.assign(issue_time=issued.as_unit("us"))


def _recent_days(rows: _Rows, issued: pd.Timestamp) -> pd.DataFrame:
    """The hours before a run, from its control member, until the reanalysis replaces them."""
    past = rows()
    if "member" in past:
        past = past[past["member"] == 0].drop(columns="member")
    return past[past["period_start"] < issued.floor("h")]


def _is_new(run: pd.DataFrame, archive: pd.DataFrame | None) -> bool:
    """Whether a run says anything that the archive's latest does not."""
    if run.empty or archive is None or archive.empty:
        return not run.empty
    latest = archive[archive["issue_time"] == archive["issue_time"].max()]
    latest = latest[latest["period_start"] >= run["period_start"].min()]
    variables = run.columns.difference(["issue_time", "member", "period_start"])
    old, new = (rows.reindex(columns=variables).dropna(how="all") for rows in (latest, run))
    return not np.array_equal(old, new, equal_nan=True)


def _with(
    tables: Mapping[Place, pd.DataFrame],
    changed: list[_Position],
    rows_of: Callable[[_Position], pd.DataFrame],
) -> Mapping[Place, pd.DataFrame]:
    readers: dict[Place, _Rows] = {p: functools.partial(tables.__getitem__, p) for p in tables}
    readers.update((place, functools.partial(rows_of, place)) for place in changed)
    return LazyFrames(readers, 100_000_000)


def _table(tables: Mapping[Place, pd.DataFrame]) -> pd.DataFrame:
    parts = [rows.assign(**place_columns(place)) for place, rows in tables.items()]
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()
