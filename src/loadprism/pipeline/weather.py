"""Add history and forecast runs from Open-Meteo to a network's weather."""

import os
from datetime import datetime
from pathlib import Path
from typing import Unpack

import pandas as pd

from loadprism.io.instants import parse_instant
from loadprism.io.open import open_network
from loadprism.io.open_meteo_client import open_client
from loadprism.io.open_meteo_requests import (
    MODEL,
)
from loadprism.io.options import ReadOptions, Source, documented
from loadprism.network.errors import InputError
from loadprism.pipeline.executor import Progress
from loadprism.pipeline.weather_fetch import Fetch, FetchedWeather


@documented
def weather(
    source: Source,
    *,
    start: str | datetime | None = None,
    until: str | datetime | None = None,
    history: bool = True,
    forecast: bool = True,
    ensemble: str | None = None,
    model: str = MODEL,
    backfill: str | datetime | None = None,
    satellite: bool = False,
    api_key: str | None = None,
    base_url: str | None = None,
    cache: str | Path | None = None,
    progress: Progress | None = None,
    **read: Unpack[ReadOptions],
) -> FetchedWeather:
    """Fetch the weather that a network's sites lack. Nothing is written, except to `cache`.

    Args:
        start: History from then. Default: a week before a site's first reading.
        until: History and past runs to then. A time in the past leaves out the latest run.
        history: Fetch the past hours that are missing.
        forecast: Add the latest run.
        ensemble: A model whose members replace the single run.
        model: That of the single runs, latest and past.
        backfill: Add a past run for each day from then that has none.
        satellite: Take past irradiance from a satellite, where one sees the site.
        api_key: Default: the variable OPEN_METEO_API_KEY.
        base_url: Another Open-Meteo server. Default: the variable OPEN_METEO_URL.
        cache: A folder for the replies.
    """
    now = pd.Timestamp.now("UTC")
    first, last = parse_instant(start, "--start"), parse_instant(until, "--until")
    forecast = forecast and (last is None or last >= now)
    runs_from = parse_instant(backfill, "--backfill")
    if not (history or forecast or runs_from) or (ensemble and not forecast):
        raise InputError("--no-forecast and a past --until each need history, and no --ensemble.")
    if satellite and not history:
        raise InputError("--satellite is part of the history. Drop it, or --no-history.")
    if first is not None and first >= min(last or now, now):
        raise InputError(f"--start {first:%Y-%m-%d} must lie before --until and the present.")
    network = open_network(source, **read)
    key = api_key or os.environ.get("OPEN_METEO_API_KEY", "").strip() or None
    base_url = base_url or os.environ.get("OPEN_METEO_URL")
    with open_client(base_url, key, Path(cache) if cache else None, now) as client:
        job = Fetch(network, client, progress)
        job.locate(first)
        # Today's forecast needs the latest run most, so that gets the quota first.
        end = min(last or now, now)
        if forecast:
            job.fetch_latest(model, ensemble, history)
        if history:
            job.fetch_history(end, now)
        if satellite:
            job.fetch_satellite(end, now)
        if runs_from:
            job.fetch_past_runs(model, runs_from, end)
    return job.result()
