"""Requests to Open-Meteo: cached, paced and retried, with a key that is never shown."""

import datetime as dt
import functools
import hashlib
import json
import logging
import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote_plus

import httpx
import pandas as pd

from loadprism.io.atomic import atomic_file
from loadprism.io.weather.open_meteo import parse_reply
from loadprism.network.errors import InputError

ARCHIVE_DELAY_DAYS = 5
PAST_DAYS = 7
"""A forecast brings the days that the archive does not have yet."""

_HOURLY = "temperature_2m,shortwave_radiation,cloud_cover,dew_point_2m,wind_speed_100m"
_HOSTS = {"archive": "archive-api", "forecast": "api", "ensemble": "ensemble-api"}
_FORECAST_DAYS = 16
_FREE_CALLS_A_MINUTE = 600
_WAITS_WHEN_BUSY_S = (1, 2, 4, 8, 16, 32)
_TRIES_WHEN_DOWN = 4
_LONGEST_WAIT_S = 120


class ServiceError(InputError):
    """No further request can succeed for now, whatever its place."""


@dataclass(frozen=True)
class Request:
    """A question about one place."""

    endpoint: str
    place: tuple[float, float]
    parameters: Mapping[str, str | int]
    days: int
    settled: bool = False
    """Whether the answer will never change."""

    @property
    def query(self) -> dict[str, str | int | float]:
        where = {"latitude": self.place[0], "longitude": self.place[1]}
        form = {"hourly": _HOURLY, "wind_speed_unit": "ms", "timeformat": "unixtime"}
        return {**where, **form, **self.parameters}


def history_request(
    place: tuple[float, float], first: dt.date, last: dt.date, today: dt.date
) -> Request:
    """One reanalysis throughout: the default blends models, which puts steps in a long record."""
    dates = {"start_date": first.isoformat(), "end_date": last.isoformat()}
    settled = (today - last).days > 2 * ARCHIVE_DELAY_DAYS
    days = (last - first).days + 1
    return Request("archive", place, {**dates, "models": "era5_seamless"}, days, settled)


def forecast_request(place: tuple[float, float], ensemble: str | None) -> Request:
    """The latest run. Days count from midnight, so 14 days ahead needs more than 14."""
    span = {"forecast_days": _FORECAST_DAYS, "past_days": PAST_DAYS}
    if ensemble is None:
        return Request("forecast", place, span, sum(span.values()))
    return Request("ensemble", place, {**span, "models": ensemble}, sum(span.values()))


@dataclass
class Client:
    """One request at a time, as the free tier asks."""

    http: httpx.Client
    base_url: str | None
    key: str | None = field(repr=False)
    cache: Path | None
    hour: str
    """Replies that are not settled are reused only within this hour."""
    requests_sent: int = 0
    _spent: list[tuple[float, float]] = field(default_factory=list)

    def fetch(self, request: Request) -> Callable[[], pd.DataFrame]:
        """Get the answer now. With a cache, it then waits on disk until it is called for."""
        url = self.url(request.endpoint)
        if self.cache is None:
            frame = self._ask(url, request)
            return lambda: frame
        name = hashlib.sha256(json.dumps([url, request.query]).encode()).hexdigest()[:32]
        path = self.cache / f"{'settled' if request.settled else self.hour}-{name}.parquet"
        if not path.exists():
            frame = self._ask(url, request)
            with atomic_file(path) as staged:
                frame.to_parquet(staged, compression="zstd")
        return functools.partial(_cached, path)

    def url(self, endpoint: str) -> str:
        """Paid plans have hosts of their own."""
        host = f"https://{'customer-' if self.key else ''}{_HOSTS[endpoint]}.open-meteo.com"
        return f"{(self.base_url or host).rstrip('/')}/v1/{endpoint}"

    def _ask(self, url: str, request: Request) -> pd.DataFrame:
        self._keep_pace()
        reply = self._reply(url, request.query)
        try:
            frame = parse_reply(reply)
        except InputError as error:
            raise InputError(_without(self.key, str(error))) from None
        members = frame["member"].nunique() if "member" in frame else 1
        variables = len(_HOURLY.split(","))
        calls = max(1, variables * members / 10 * max(1, request.days / 14))
        self._spent.append((time.monotonic(), calls))
        return frame

    def _keep_pace(self) -> None:
        """Wait until the last minute has room for another request as large as its largest."""
        self._spent = [spent for spent in self._spent if spent[0] > time.monotonic() - 60]
        while self._spent and not self.key:
            calls = [calls for _, calls in self._spent]
            if sum(calls) + max(calls) <= _FREE_CALLS_A_MINUTE:
                return
            time.sleep(max(self._spent.pop(0)[0] + 60 - time.monotonic(), 0))

    def _reply(self, url: str, query: Mapping[str, str | int | float]) -> Any:
        query = {**query, "apikey": self.key} if self.key else query
        for tries, wait_s in enumerate((*_WAITS_WHEN_BUSY_S, None), start=1):
            self.requests_sent += 1
            busy = False
            try:
                response = self.http.get(url, params=query)
                if response.is_success:
                    return response.json()
            except (httpx.RequestError, ValueError) as error:
                cause = f"{type(error).__name__}: {error}"
            else:
                cause, busy = self._cause(response), response.status_code == 429
                if (asked := response.headers.get("Retry-After", "")).isdecimal() and wait_s:
                    wait_s = int(asked)
            if (
                wait_s is None
                or wait_s > _LONGEST_WAIT_S
                or (tries >= _TRIES_WHEN_DOWN and not busy)
            ):
                break
            time.sleep(wait_s)
        raise ServiceError(
            f"No usable answer from {httpx.URL(url).host} in {tries} tries "
            f"({_without(self.key, cause)}). Check the connection, and run this again."
        )

    def _cause(self, response: httpx.Response) -> str:
        """Why a request that is worth repeating failed. Any other failure is raised."""
        try:
            reason = str(response.json()["reason"])
        except (ValueError, KeyError, TypeError):
            reason = response.reason_phrase
        cause = f"HTTP {response.status_code}: {_without(self.key, reason)[:300]}"
        if response.status_code == 429 and re.search("hourly|daily", reason, re.IGNORECASE):
            raise ServiceError(f"Open-Meteo's quota is spent ({cause}). Run this again then.")
        if response.status_code == 429 or response.is_server_error:
            return cause
        if response.status_code == 400 and "key" not in reason.lower():
            raise InputError(f"Open-Meteo refused the request ({cause}).")
        raise ServiceError(f"Open-Meteo refused access ({cause}). Check the key and the address.")


@contextmanager
def open_client(
    base_url: str | None, key: str | None, cache: Path | None, now: pd.Timestamp
) -> Iterator[Client]:
    """A client whose key stays out of httpx's log of each address that it asks."""
    if base_url:
        _check_address(base_url, key)
    hour = f"{now:%Y%m%d%H}"
    for path in cache.glob("[0-9]*-*.parquet") if cache else ():
        if re.fullmatch(r"\d{10}-[0-9a-f]{32}", path.stem) and not path.stem.startswith(hour):
            path.unlink()

    def hide_key(record: logging.LogRecord) -> bool:
        record.msg, record.args = _without(key, record.getMessage()), ()
        return True

    log = logging.getLogger("httpx")
    log.addFilter(hide_key)
    try:
        with httpx.Client(timeout=httpx.Timeout(120, connect=10)) as http:
            yield Client(http, base_url, key, cache, hour)
    finally:
        log.removeFilter(hide_key)


def _check_address(base_url: str, key: str | None) -> None:
    try:
        url = httpx.URL(base_url)
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host or url.query:
        raise InputError("--base-url must be a server's address, such as https://meteo.example.org")
    if key and url.scheme == "http" and url.host not in ("localhost", "127.0.0.1", "::1"):
        raise InputError(f"The API key would reach {url.host} unencrypted. Use https, or no key.")


def _cached(path: Path) -> pd.DataFrame:
    try:
        return pd.read_parquet(path)
    except (OSError, ValueError) as error:
        raise InputError(
            f"The cached reply {path} is damaged. Delete it and run this again."
        ) from error


def _without(key: str | None, text: str) -> str:
    text = re.sub(r"(apikey=)[^&\s]+", r"\1***", text)
    return text.replace(key, "***").replace(quote_plus(key), "***") if key else text
