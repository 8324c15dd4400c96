"""What each place lacks, asked of Open-Meteo and merged with what the network holds."""

import functools
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from loadprism.io.lazy import LazyFrames
from loadprism.io.open_meteo_client import Client, ServiceError
from loadprism.io.open_meteo_requests import (
    ARCHIVE_DELAY_DAYS,
    FIRST_RUN,
    FIRST_SATELLITE,
    PAST_DAYS,
    SATELLITE_DELAY_DAYS,
    SATELLITE_REACH_DEG,
    Position,
    Request,
    ensemble_request,
    forecast_request,
    history_request,
    past_run_request,
    satellite_request,
)
from loadprism.io.save import place_columns
from loadprism.io.tables.table import listing
from loadprism.io.weather.frames import merged
from loadprism.network.errors import InputError
from loadprism.network.nearest import Place
from loadprism.network.network import Network, require_place
from loadprism.pipeline.executor import Progress

type _Rows = Callable[[], pd.DataFrame]

_DAY = pd.Timedelta(days=1)
_HOUR = pd.Timedelta(hours=1)
_WARM_UP = 7 * _DAY
"""The heating term looks back this far from the first reading."""

_FIRST_REANALYSIS = pd.Timestamp("1940-01-02", tz="UTC")
_LEAST_DELAY, _UNTOLD_DELAY = 6 * _HOUR, 8 * _HOUR
"""From a run's initialisation to its issue. Open-Meteo gives 4 to 6 hours or more."""


@dataclass(frozen=True)
class FetchedWeather:
    """A network's weather, old and new together."""

    network: Network
    """Any other function takes this as its source."""
    places_with_history: int
    places_with_new_run: int
    requests_sent: int
    failures: Mapping[str, str]
    notes: tuple[str, ...]
    """What was asked for and does not exist."""

    @property
    def weather(self) -> pd.DataFrame:
        """The `weather` table."""
        return _table(self.network.weather)

    @property
    def weather_forecasts(self) -> pd.DataFrame:
        """The `weather_forecasts` table."""
        return _table(self.network.weather_forecasts)


@dataclass
class Fetch:
    """What has been fetched so far, by place."""

    network: Network
    client: Client
    progress: Progress | None
    sites: dict[Position, list[str]] = field(default_factory=dict)
    starts: dict[Position, pd.Timestamp] = field(default_factory=dict)
    runs: dict[Position, list[tuple[pd.Timestamp, _Rows]]] = field(default_factory=dict)
    recents: dict[Position, _Rows] = field(default_factory=dict)
    skies: dict[Position, list[_Rows]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    pasts: dict[Position, list[_Rows]] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)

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

    def fetch_latest(self, model: str, ensemble: str | None, with_past: bool) -> None:
        """The last days come with the single run."""
        kinds = [functools.partial(ensemble_request, model=ensemble)] if ensemble else []
        kinds += [functools.partial(forecast_request, model=model)] * (with_past or not ensemble)
        answers = self._fetch({place: [kind(place) for kind in kinds] for place in self.sites})
        # The run had come out by now, so no backtest sees it early.
        issued = pd.Timestamp.now("UTC").ceil("s")
        for place, rows in answers.items():
            if rows and _is_new(_run(rows[0](), issued), self.network.weather_forecasts.get(place)):
                self.runs[place] = [(issued, rows[0])]
                if len(rows) == len(kinds):
                    self.recents[place] = functools.partial(_recent_days, rows[-1], issued)

    def fetch_past_runs(self, model: str, start: pd.Timestamp, end: pd.Timestamp) -> None:
        """Each is taken to have been as long in coming out as the model's latest was."""
        if start < FIRST_RUN:
            self.notes.append(f"Open-Meteo has no past runs before {FIRST_RUN:%Y-%m-%d}.")
        told = self.client.run_delay(model)
        delay = max(_UNTOLD_DELAY if told is None else told.ceil("h"), _LEAST_DELAY)
        days = pd.date_range(max(start, FIRST_RUN).floor("D"), end - delay, freq="D")
        lacking = []
        for place in self._each_place():
            held = self.network.weather_forecasts.get(place)
            issues = [*(() if held is None else held["issue_time"].unique())]
            issues += [issued for issued, _ in self.runs.get(place, ())]
            taken = {issued.floor("D") for issued in issues}
            with self._failing(place):
                for day in (day for day in days[::-1] if (day + delay).floor("D") not in taken):
                    try:
                        rows = self.client.fetch(past_run_request(place, model, day.date()))
                    except ServiceError:
                        raise
                    except InputError as error:
                        lacking.append(f"for {day:%Y-%m-%d}: {error}")
                    else:
                        self.runs.setdefault(place, []).append((day + delay, rows))
        if lacking:
            self.notes.append(f"Past runs that it lacks: {len(lacking):,}; such as {lacking[0]}")

    def fetch_satellite(self, end: pd.Timestamp, now: pd.Timestamp) -> None:
        """All of it, as the table cannot tell which hours have it. The cache spares the old."""
        end, requests = min(end, now - SATELLITE_DELAY_DAYS * _DAY), dict[Position, list[Request]]()
        for place, start in self.starts.items():
            days = pd.date_range(max(start, FIRST_SATELLITE).floor("D"), end - _DAY).to_series()
            spans = days.groupby([days.dt.year, days.dt.month * (days.dt.year == now.year)])
            if max(map(abs, place)) <= SATELLITE_REACH_DEG:
                requests[place] = [
                    satellite_request(
                        place, span.min().date(), (span.max() + _DAY).date(), now.date()
                    )
                    for _, span in spans
                ]
        if unseen := [name for p in self.sites.keys() - requests.keys() for name in self.sites[p]]:
            self.notes.append(f"No satellite irradiance exists for {listing(sorted(unseen), 4)}.")
        self.skies = self._fetch(requests)

    def fetch_history(self, end: pd.Timestamp, now: pd.Timestamp) -> None:
        end = min(end, now - (ARCHIVE_DELAY_DAYS - 1) * _DAY)
        requests = {
            place: _history_requests(place, self._stored(place)[0], start, end, now)
            for place, start in self.starts.items()
        }
        self.pasts = self._fetch(requests)
        for place, rows in self.recents.items():
            if len(self.pasts[place]) == len(requests[place]):
                self.pasts[place].append(rows)

    def result(self) -> FetchedWeather:
        pasts = [place for place, rows in self.pasts.items() if rows or self.skies.get(place)]
        if len(self.failures) == len(self.network.sites) and not (pasts or self.runs):
            raise InputError(next(iter(self.failures.values())))
        network = replace(
            self.network,
            weather=_with(self.network.weather, pasts, self._past),
            weather_forecasts=_with(self.network.weather_forecasts, list(self.runs), self._archive),
        )
        sent = self.client.requests_sent
        return FetchedWeather(
            network, len(pasts), len(self.runs), sent, self.failures, tuple(self.notes)
        )

    def _fetch(self, requests: Mapping[Position, list[Request]]) -> dict[Position, list[_Rows]]:
        answers: dict[Position, list[_Rows]] = {place: [] for place in requests}
        for place in self._each_place():
            with self._failing(place):
                for request in requests.get(place, ()):
                    answers[place].append(self.client.fetch(request))
        return answers

    def _each_place(self) -> Iterator[Position]:
        for done, place in enumerate(self.sites, start=1):
            yield place
            if self.progress:
                self.progress(done, len(self.sites))

    @contextmanager
    def _failing(self, place: Position) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.failures |= dict.fromkeys(self.sites[place], str(error))

    def _stored(self, place: Position) -> tuple[pd.DataFrame, pd.DataFrame]:
        """A place's settled rows, and the last days if they came with a forecast run."""
        rows = self.network.weather.get(place)
        if rows is None or rows.empty:
            return (pd.DataFrame({"period_start": pd.DatetimeIndex([], tz="UTC")}),) * 2
        runs, last = self.network.weather_forecasts.get(place), rows["period_start"].max()
        from_run = runs is not None and (runs["issue_time"].dt.floor("h") == last + _HOUR).any()
        provisional = from_run & (rows["period_start"] > last - (PAST_DAYS + 1) * _DAY)
        return rows[~provisional], rows[provisional]

    def _past(self, place: Position) -> pd.DataFrame:
        settled, provisional = self._stored(place)
        rows = merged([settled, *(rows() for rows in self.pasts[place]), provisional])
        seen = [sky().filter(["period_start", "ghi_w_m2"]) for sky in self.skies.get(place, ())]
        return merged(
            [*(sky[sky["period_start"].isin(rows["period_start"])] for sky in seen), rows]
        )

    def _archive(self, place: Position) -> pd.DataFrame:
        earlier = self.network.weather_forecasts.get(place)
        runs = [_run(rows(), issued) for issued, rows in self.runs[place]]
        return merged(runs if earlier is None else [earlier, *runs])


def _history_requests(
    place: Position,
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
    """The hours before a run, until the reanalysis replaces them."""
    past = rows()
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
    changed: list[Position],
    rows_of: Callable[[Position], pd.DataFrame],
) -> Mapping[Place, pd.DataFrame]:
    readers: dict[Place, _Rows] = {p: functools.partial(tables.__getitem__, p) for p in tables}
    readers.update((place, functools.partial(rows_of, place)) for place in changed)
    return LazyFrames(readers, 100_000_000)


def _table(tables: Mapping[Place, pd.DataFrame]) -> pd.DataFrame:
    parts = [rows.assign(**place_columns(place)) for place, rows in tables.items()]
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()
