"""Requests to Open-Meteo: cached, paced and retried, with a key that is never shown."""

import functools
import hashlib
import json
import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote

import httpx
import numpy as np
import pandas as pd

from loadprism.io.atomic import atomic_file
from loadprism.io.open_meteo_requests import Request
from loadprism.io.weather.open_meteo import parse_reply
from loadprism.network.errors import InputError
from loadprism.network.grid import HOUR_S

_FREE_CALLS_A_MINUTE, _FREE_CALLS_AN_HOUR = 600, 5000
_WAITS_WHEN_BUSY_S = (1, 2, 4, 8, 16, 32)
_TRIES_WHEN_DOWN = 4
_LONGEST_WAIT_S = 120


class ServiceError(InputError):
    """No further request can succeed for now, whatever its place."""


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
    _stopped_by: ServiceError | None = None
    _spent: list[tuple[float, float]] = field(default_factory=list)

    def fetch(self, request: Request) -> Callable[[], pd.DataFrame]:
        """Get the answer now. With a cache, it then waits on disk until it is called for."""
        url = f"{self.address(request.host)}/v1/{request.endpoint}"
        if self.cache is None:
            frame, _ = self._ask(url, request)
            return lambda: frame
        name = hashlib.sha256(json.dumps([url, request.query]).encode()).hexdigest()[:32]
        lasting, passing = (self.cache / f"{k}-{name}.parquet" for k in ("complete", self.hour))
        path = lasting if lasting.exists() else passing
        if not path.exists():
            frame, has_gaps = self._ask(url, request)
            # A past run is final as it stands, but the gaps of an archive may yet be filled.
            is_final = request.settled and ("run" in request.parameters or not has_gaps)
            with atomic_file(path := lasting if is_final else passing) as staged:
                frame.to_parquet(staged, compression="zstd")
        return functools.partial(_cached, path)

    def run_delay(self, model: str) -> pd.Timedelta | None:
        """From the initialisation of the model's latest run to its issue, if that is told."""
        try:
            url = f"{self.address('api')}/data/{quote(model, safe='')}/static/meta.json"
            about = self.http.get(url).raise_for_status().json()
            times = about["last_run_availability_time"], about["last_run_initialisation_time"]
            return pd.Timedelta(seconds=times[0] - times[1])
        except httpx.HTTPError, ValueError, KeyError, TypeError:
            return None

    def address(self, host: str) -> str:
        """Paid plans have hosts of their own."""
        own = f"https://{'customer-' if self.key else ''}{host}.open-meteo.com"
        return (self.base_url or own).rstrip("/")

    def _ask(self, url: str, request: Request) -> tuple[pd.DataFrame, bool]:
        """And whether any value of the reply is null."""
        if self._stopped_by:
            raise self._stopped_by
        members = 1
        try:
            self._keep_pace()
            reply = self._reply(url, request.query)
            frame = parse_reply(reply)
            members = frame["member"].nunique() if "member" in frame else 1
        except ServiceError as error:
            self._stopped_by = error
            raise
        except InputError as error:
            raise InputError(_without(self.key, str(error))) from None
        finally:
            self._spent.append((time.monotonic(), request.calls(members)))
        return frame, any(None in values for values in reply.get("hourly", {}).values())

    def _keep_pace(self) -> None:
        """Wait until the last minute has room for another request as large as its largest."""
        if self.key or not self._spent:
            return
        times_s, calls = np.transpose(self._spent)
        age_s = time.monotonic() - times_s
        if calls[age_s < HOUR_S].sum() + calls[-1] > _FREE_CALLS_AN_HOUR and not self.base_url:
            raise ServiceError("This hour's free quota is spent. Run this again in an hour.")
        age_s, calls = age_s[age_s < 60], calls[age_s < 60]
        is_over = calls[::-1].cumsum()[::-1] + calls.max(initial=0) > _FREE_CALLS_A_MINUTE
        if is_over.any():
            time.sleep(60 - age_s[is_over].min())

    def _reply(self, url: str, query: Mapping[str, str | int | float]) -> Any:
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
        except ValueError, KeyError, TypeError:
            reason = response.reason_phrase
        cause = f"HTTP {response.status_code}: {_without(self.key, reason)[:300]}"
        if response.status_code == 429 and re.search("hourly|daily", reason, re.IGNORECASE):
            raise ServiceError(f"Open-Meteo's quota is spent ({cause}). Run this again then.")
        if response.status_code == 429 or response.is_server_error:
            return cause
        if response.status_code == 400 and "key" not in reason.lower():
            raise InputError(f"Open-Meteo refused the request ({cause}).")
        if response.status_code == 403:
            raise ServiceError(
                f"Open-Meteo refused access ({cause}). Check the key and its plan: history, "
                "ensembles, past runs and satellite data need Professional. On Standard, pass "
                "--no-history."
            )
        raise ServiceError(f"Open-Meteo refused access ({cause}). Check the key and the address.")


@contextmanager
def open_client(
    base_url: str | None, key: str | None, cache: Path | None, now: pd.Timestamp
) -> Iterator[Client]:
    """The key goes in a header, because servers and libraries log addresses."""
    if base_url:
        _check_address(base_url, key)
    hour = f"{now:%Y%m%d%H}"
    for path in cache.glob("[0-9]*-*.parquet") if cache else ():
        if re.fullmatch(r"\d{10}-[0-9a-f]{32}", path.stem) and not path.stem.startswith(hour):
            path.unlink()
    if key and not (key.isascii() and key.isprintable()):
        raise InputError("The API key holds a character that no key has. Copy it again.")
    headers = {"X-Api-Key": key} if key else {}
    with httpx.Client(headers=headers, timeout=httpx.Timeout(120, connect=10)) as http:
        yield Client(http, base_url, key, cache, hour)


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
    return text.replace(key, "***") if key else text
