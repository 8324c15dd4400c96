"""Gather the series of one or more power files into sites."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise, takewhile
from pathlib import Path

from loadprism.io.folder import Revisions, without_weather
from loadprism.io.names import Names, label
from loadprism.io.options import Source
from loadprism.io.power.flows import meters_of
from loadprism.io.power.meter import Meter
from loadprism.io.power.nged import read_power_json
from loadprism.io.power.series import Channel
from loadprism.io.power.table import PowerFile, read_power_table
from loadprism.io.reading import Reading
from loadprism.io.tables.open import open_table, sources_in, stem, suffix
from loadprism.io.tables.table import listing
from loadprism.io.time.periods import NO_PERIOD
from loadprism.io.time.timeline import Clock
from loadprism.network.errors import InputError
from loadprism.network.grid import WEEK_S

_DATE_IN_NAME = re.compile(
    r"(?i)[-_ .]*((?<!\d)(19|20)\d\d([-_.]?[01]\d)?([-_.]?[0-3]\d)?(?!\d)"
    r"|(?<![a-z])(q[1-4]|part[-_ ]?\d+|jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?"
    r"|aug(ust)?|sep(tember)?|oct(ober)?|nov(ember)?|dec(ember)?)(?![a-z]))"
)


def read_power(
    source: Source, reading: Reading, listed: Collection[str]
) -> tuple[dict[str, Meter], Clock]:
    """Each site's meter, spelled as `listed` spells it, and the first file's clock."""
    files: list[PowerFile] = []
    faults: dict[str, InputError] = {}
    known, revised = Names(listed), isinstance(source, Revisions)
    sources = sources_in(source)
    for each in without_weather(sources, reading.options) or sources:
        name = label(stem(each)) if isinstance(each, Path) else PowerFile.stem
        try:
            file = _read_file(each, reading, known)
            files.append(replace(file, stem=name, revises=file.revises or revised))
        except InputError as error:
            faults[name] = error
    if not files:
        raise next(iter(faults.values())) if faults else InputError("No power file was given.")
    summed = bool(reading.options.get("sum") or reading.options.get("export"))
    if faults and (summed or revised):
        raise next(iter(faults.values()))
    reading.describe([file.note for file in files], "power")
    meters = _meters(_joined_in_time(files, known, reading.notes), summed, Names(listed))
    if summed:
        parts = [part for meter in meters.values() for part in meter.parts if part]
        reading.notes.append(f"Combined {listing(parts, 6)} into {listing(meters, 6)}.")
    for name, fault in faults.items():
        meters.setdefault(known.spelled(name), Meter(PowerFile({}, "", Clock()))).fault = fault
    return meters, files[0].clock


def _read_file(source: Source, reading: Reading, sites: Names) -> PowerFile:
    if suffix(source) == ".json":
        return read_power_json(source, reading)
    return read_power_table(open_table(source, "power", reading.options), reading, sites)


def _meters(files: Sequence[PowerFile], summed: bool, names: Names) -> dict[str, Meter]:
    """A sum is of each site's parts or, if none has any, of all the series."""
    series = list(_told_apart(files))
    has_parts = any(part for _, _, part, _ in series)
    sites = {site for _, site, _, _ in series}
    whole = (len(sites) == 1 and min(sites)) or _shared_stem(files)
    owners = Counter(part for part, _ in {(part, file.stem) for file, _, part, _ in series})
    parts: dict[tuple[PowerFile, str], list[str]] = {}
    for file, site, part, _ in series:
        parts.setdefault((file, site), []).append(part)
    meter_names = {key: _meter_names(each) for key, each in parts.items()}
    meters: dict[str, Meter] = {}
    part_names = Names()
    for file, site, part, channels in series:
        if summed:
            name, part = (site or file.stem, part) if has_parts else (whole, site or file.stem)
        elif shared := meter_names[file, site][part]:
            name = f"{site or file.stem} {shared}" if site or owners[part] > 1 else shared
        else:
            name = site or file.stem
        meter = meters.setdefault(names.learn(name), Meter(file, bool(site)))
        meter.parts.setdefault(part_names.learn(part), []).extend(channels)
    return meters


def _meter_names(parts: list[str]) -> dict[str, str]:
    """What the channels of each meter have in common; nothing, if they are all of one meter."""
    meters, names = meters_of(parts), dict[str, str]()
    for meter in meters:
        first, *others = (re.split("[_ ]+", part) for part in meter)
        shared = " ".join(word for word in first if all(word in other for other in others))
        names |= dict.fromkeys(meter, (shared if len(meters) > 1 else "") if others else meter[0])
    return names


def _told_apart(files: Sequence[PowerFile]) -> Iterator[tuple[PowerFile, str, str, list[Channel]]]:
    """A feed can give two series one name, such as a substation and its generator."""
    numbered = {(site, label(file.details.get("id"))) for file in files for site, _ in file.series}
    namesakes = Counter(site for site, number in numbered if site and number)
    for file in files:
        for (site, part), channels in file.series.items():
            name = f"{site} {file.details.get('id')}" if namesakes[site] > 1 else site
            yield file, name, part, channels


def _joined_in_time(files: Sequence[PowerFile], listed: Names, notes: list[str]) -> list[PowerFile]:
    """Files get one name if they abut, or if they follow each other and differ by a date in it."""
    filled = [file for file in files if all(file.series.values())]
    unnamed = [f for f in filled if f.stem not in listed and not any(site for site, _ in f.series)]
    if len(unnamed) < 2:
        return list(files)
    spans = {file: _span(file) for file in unnamed}
    families: dict[str, list[PowerFile]] = {}
    for file in unnamed:
        families.setdefault(undated(file.stem), []).append(file)
    if len(families) > 1 and _continue(list(spans.values()), WEEK_S):
        families = {"": unnamed}
    stems: dict[PowerFile, str] = {}
    for name, family in families.items():
        follow = family[0].revises or _continue([spans[file] for file in family], None)
        if len(family) > 1 and follow:
            stems |= dict.fromkeys(family, name or _shared_stem(family))
            joined = listing((file.stem for file in family), 4)
            notes.append(f"Joined {joined} in time as {stems[family[0]]!r}.")
    return [replace(file, stem=stems.get(file, file.stem)) for file in files]


def undated(name: str) -> str:
    return _DATE_IN_NAME.sub("", name).strip("-_ .")


def _shared_stem(files: Sequence[PowerFile]) -> str:
    """The words with which all of the files' names begin."""
    columns = zip(*(re.split(r"([-_ .]+)", file.stem) for file in files), strict=False)
    shared = takewhile(lambda words: len(set(words)) == 1, columns)
    return "".join(words[0] for words in shared).strip("-_ .") or "site"


def _span(file: PowerFile) -> tuple[int, int]:
    seconds = next(iter(file.series.values()))[0].records()["seconds"]
    return int(seconds[seconds != NO_PERIOD].min()), int(seconds.max())


def _continue(spans: list[tuple[int, int]], longest_gap_s: int | None) -> bool:
    """Whether each span starts about where the one before it ends."""
    return all(
        end - later_start < min(end - start, later_end - later_start) / 2
        and (longest_gap_s is None or later_start - end <= longest_gap_s)
        for (start, end), (later_start, later_end) in pairwise(sorted(spans))
    )
