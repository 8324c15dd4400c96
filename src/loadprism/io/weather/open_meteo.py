"""Open-Meteo's JSON, saved to a file or fresh from its API."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from loadprism.io.reading import Reading
from loadprism.io.tables.columnar import read_frame
from loadprism.io.tables.open import read_json, records_table
from loadprism.io.tables.table import error_in, words
from loadprism.io.time.timeline import Clock
from loadprism.io.weather.providers import Provider, open_meteo_provider
from loadprism.io.weather.table import WeatherFile, read_weather_table

_MEMBER = re.compile(r"(.*?)(?:_member(\d+))?")
_SECTIONS = ("hourly", "minutely_15", "daily")


def parse_reply(reply: Mapping[str, Any]) -> pd.DataFrame:
    """One place's reply in the vocabulary, with a `member` column if it is an ensemble."""
    frames = {
        member: next(iter(file.places.values()))[0]()
        for member, file in _members("Open-Meteo's reply", reply, Reading({})).items()
    }
    if list(frames) == [0]:
        return frames[0]
    return pd.concat([f.assign(member=member) for member, f in frames.items()], ignore_index=True)


def read_weather_json(path: Path, reading: Reading, clock: Clock) -> list[WeatherFile]:
    """A reply, a list of replies, or a plain list of rows. An ensemble gives its control."""
    document = read_json(path)
    replies = document if isinstance(document, list) else [document]
    if isinstance(document, list) and not any(_section(reply) for reply in replies[:1]):
        table = records_table(path, document, reading.options)
        return [read_weather_table(table, Provider(), clock, reading)]
    return [next(iter(_members(str(path), reply, reading).values())) for reply in replies]


def _section(reply: object) -> str | None:
    return next((name for name in _SECTIONS if name in _keyed(reply)), None)


def _keyed(reply: object) -> dict[str, Any]:
    items = reply.items() if isinstance(reply, Mapping) else ()
    return {words(key).replace(" ", "_"): value for key, value in items}


def _members(source: str, document: object, reading: Reading) -> dict[int, WeatherFile]:
    reply, section = _keyed(document), _section(document)
    if not section:
        reason = f" It says: {reply['reason']}" if "reason" in reply else ""
        raise error_in(source, f"it is not an Open-Meteo reply with 'hourly' weather.{reason}")
    try:
        series, units = _keyed(reply[section]), _keyed(reply[f"{section}_units"])
        cells = {"": (float(reply["latitude"]), float(reply["longitude"]))}
        provider = open_meteo_provider(float(reply["utc_offset_seconds"]), cells)
        time = series["time"]
        if units.get("time") == "unixtime":
            time = pd.to_datetime(time, unit="s", utc=True)
        members: dict[int, dict[str, Any]] = {}
        for key, values in series.items():
            if key != "time" and (found := _MEMBER.fullmatch(key)):
                columns = members.setdefault(int(found[2] or 0), {"time": time})
                columns[f"{found[1]} ({units.get(key)})"] = values
        tables = {n: read_frame(source, pd.DataFrame(members[n])) for n in sorted(members) or [0]}
    except (KeyError, TypeError, ValueError) as fault:
        cause = f"{fault} is missing" if isinstance(fault, KeyError) else fault
        raise error_in(source, f"the reply is incomplete ({cause}). Download it again.") from fault
    return {n: read_weather_table(t, provider, Clock(), reading) for n, t in tables.items()}
