"""From a wall clock to UTC, and what a file's clock-change days say about its clock."""

import re
import zoneinfo
from datetime import timedelta, timezone, tzinfo
from functools import cache
from itertools import product

import numpy as np
import pandas as pd

from loadprism.network.arrays import Ints, Mask
from loadprism.network.errors import InputError
from loadprism.network.grid import HOUR_S

_NOT_A_TIME = np.iinfo(np.int64).min
_FARTHEST_S = 2**33
"""Zones have no rules for a stray year such as 9999, which is refused later, by its row."""
_CLOCK_FAMILIES = {
    "Europe/London": "Europe/London",
    "Europe/Berlin": "Central Europe, such as Europe/Berlin",
    "Europe/Athens": "Eastern Europe, such as Europe/Athens",
    "America/New_York": "North America, such as America/New_York",
    "Australia/Sydney": "south-east Australia, such as Australia/Sydney",
    "Pacific/Auckland": "Pacific/Auckland",
}


def zone_named(name: str, where: str) -> tzinfo:
    """An IANA zone in any letter case, or a fixed offset such as `+10:00` or `UTC-5`."""
    text = str(name).strip().casefold()
    fixed = re.fullmatch(r"(?:utc|gmt|z)?\s*(?:([-+])(1[0-4]|0?\d):?([0-5]\d)?)?", text)
    if fixed and text:
        seconds = HOUR_S * int(fixed[2] or 0) + 60 * int(fixed[3] or 0)
        return fixed_offset(-seconds if fixed[1] == "-" else seconds)
    if key := _zone_keys().get(text.replace(" ", "_")):
        return zoneinfo.ZoneInfo(key)
    raise InputError(
        f"{where}: {name!r} is not a time zone. Use a name such as Europe/London or UTC, "
        "or an offset such as +10:00."
    )


def fixed_offset(seconds: float) -> tzinfo:
    return timezone(timedelta(seconds=round(seconds)))


@cache
def _zone_keys() -> dict[str, str]:
    return {key.casefold(): key for key in zoneinfo.available_timezones()}


@cache
def abbreviations() -> dict[str, float]:
    """Seconds east of UTC, under each name such as `cest` that has only one common meaning."""
    zones = map(zoneinfo.ZoneInfo, [*_CLOCK_FAMILIES, "WET", "MST7MDT", "PST8PDT", "UTC"])
    times = (pd.Timestamp(0, tz=zone).replace(2024, month) for zone in zones for month in (1, 7))
    known = {f"{t:%Z}".lower(): t.tz_localize(None).timestamp() - t.timestamp() for t in times}
    return known | {"z": 0, "ut": 0, "mez": known["cet"], "mesz": known["cest"]}


def utc_index(seconds: Ints) -> pd.DatetimeIndex:
    return pd.DatetimeIndex((seconds * 1_000_000).view("datetime64[us]"), tz="UTC")


def shown(seconds: float) -> str:
    return str(np.datetime64(int(seconds), "s")).replace("T", " ").removesuffix(":00")


def in_zone(wall: Ints, zone: tzinfo, summer: bool) -> Ints:
    """UTC seconds, taking a repeated hour as `summer` time or not. A skipped time moves on."""
    near = wall.clip(-_FARTHEST_S, _FARTHEST_S)
    times = pd.DatetimeIndex(near.view("datetime64[s]"))
    local = times.tz_localize(zone, np.full(len(wall), summer), nonexistent="shift_forward")
    return np.asarray(local.tz_convert(None).to_numpy("datetime64[s]").view(np.int64) + wall - near)


def from_wall_clock(wall: Ints, zone: tzinfo, closes_period: bool) -> tuple[Ints, Mask, Mask]:
    """One series' stamps, in file order, as UTC seconds.

    Also returns which stamps the clock skipped, which are read as if it had not yet changed, and
    which lie in a repeated hour that the series passes only once, so that either may be meant.
    """
    readings = [_from_wall_clock(wall, zone)]
    if closes_period:
        # A period that ends as the clocks change is stamped on the old clock by some systems.
        seconds, skipped, doubtful = _from_wall_clock(wall - 1, zone)
        readings.append((seconds + 1, skipped, doubtful))
    return min(readings, key=lambda reading: reading[1].sum() + reading[2].sum())


def _from_wall_clock(wall: Ints, zone: tzinfo) -> tuple[Ints, Mask, Mask]:
    times = pd.DatetimeIndex(wall.view("datetime64[s]"))
    plain = times.tz_localize(zone, ambiguous="NaT", nonexistent="NaT").tz_convert(None)
    seconds = plain.to_numpy("datetime64[s]").view(np.int64).copy()
    odd = np.flatnonzero(seconds == _NOT_A_TIME)
    if np.count_nonzero(np.diff(wall) < 0) > len(wall) / 2:
        odd = odd[::-1]
    early, late = np.sort([in_zone(wall[odd], zone, summer) for summer in (True, False)], axis=0)
    repeats = pd.Series(wall[odd]).groupby(wall[odd])
    seconds[odd] = np.where(repeats.cumcount() % 2 == 0, early, late)
    skipped, doubtful = np.zeros((2, len(wall)), bool)
    skipped[odd] = early == late
    doubtful[odd] = (early != late) & (repeats.transform("size") == 1)
    seconds[skipped] = in_zone(wall[skipped] - HOUR_S, zone, False) + HOUR_S
    return seconds, skipped, doubtful


def clock_evidence(wall: Ints) -> tuple[str | None, str]:
    """The zone whose clock changes the stamps show, if any, and a sentence that says so."""
    stamps = np.sort(wall[abs(wall - np.median(wall)) < 1e9]) if len(wall) else wall
    covered = False
    # A second earlier, a stamp that closes its period lies within that period.
    for earlier, (name, family) in product((0, 1), _CLOCK_FAMILIES.items() if len(stamps) else ()):
        hours = np.arange(stamps[0] // HOUR_S, stamps[-1] // HOUR_S) * HOUR_S
        _, skipped, repeated = _from_wall_clock(hours, zoneinfo.ZoneInfo(name))
        for odd, passes, verb in ((skipped, 0, "skipped"), (repeated, 2, "repeated")):
            edges = hours[odd] + earlier + HOUR_S * np.arange(-1, 3)[:, None]
            before, inside, after = np.diff(np.searchsorted(stamps, edges), axis=0)
            seen = (before > 0) & (after > 0)
            covered |= bool(seen.any())
            if seen.any() and (abs(inside / before.clip(1) - passes)[seen] < 0.3).all():
                hour = shown(hours[odd][seen][0])
                hint = f"The hour from {hour} is {verb}, which suggests the clock of {family}."
                return name, hint
    if covered:
        return None, "No hour is skipped when clocks change, which suggests UTC or a fixed offset."
    return None, "The stamps cover no clock-change day, so they give no hint."
