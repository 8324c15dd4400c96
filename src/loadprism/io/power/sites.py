"""Gather the series of one or more power files into sites."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise, takewhile
from pathlib import Path

import pandas as pd

from loadprism.io.names import Names, label
from loadprism.io.options import Source
from loadprism.io.power.nged import read_power_json
from loadprism.io.power.series import Channel, read_channels, site_frame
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


@dataclass
class Meter:
    """Everything that the files hold about one site."""

    parts: dict[str, list[Channel]] = field(default_factory=dict)
    details: dict[str, object] = field(default_factory=dict)
    named: bool = True
    """False if the name is only that of its file."""
    fault: InputError | None = None

    def frame(self, reading: Reading, generator: bool) -> pd.DataFrame:
        """The site's power, with notes on how it was read in `attrs`."""
        if self.fault:
            raise InputError(*self.fault.args)
        notes: list[str] = []
        series = [read_channels(each, notes) for each in self.parts.values()]
        frame = site_frame(series, reading.flags, notes)
        # Where import is negative, a generator's output is usually positive already.
        turned = reading.options.get("import_negative") and "power_mw" in frame
        if turned and not (generator and frame["power_mw"].sum() > 0):
            frame["power_mw"] = 0.0 - frame["power_mw"]
        frame.attrs["notes"] = tuple(dict.fromkeys(notes))
        return frame


def read_power(
    source: Source, reading: Reading, listed: Collection[str]
) -> tuple[dict[str, Meter], Clock]:
    """Each site's meter, spelled as `listed` spells it, and the first file's clock."""
    files: list[PowerFile] = []
    faults: dict[str, InputError] = {}
    known = Names(listed)
    for each in _without_weather(sources_in(source), reading.options.get("weather")):
        name = label(stem(each)) if isinstance(each, Path) else PowerFile.stem
        try:
            files.append(replace(_read_file(each, reading, known), stem=name))
        except InputError as error:
            faults[name] = error
    if not files:
        raise next(iter(faults.values())) if faults else InputError("No power file was given.")
    summed = bool(reading.options.get("sum"))
    if faults and summed:
        raise next(iter(faults.values()))
    reading.describe([file.note for file in files], "power")
    meters = _meters(joined_in_time(files, known, reading.notes), summed, Names(listed))
    if summed:
        parts = [part for meter in meters.values() for part in meter.parts if part]
        reading.notes.append(f"Added {listing(parts, 6)} into {listing(meters, 6)}.")
    for name, fault in faults.items():
        meters.setdefault(known.spelled(name), Meter()).fault = fault
    return meters, files[0].clock


def _without_weather(sources: list[Source], weather: Source) -> list[Source]:
    """The weather file may lie in the folder of power files."""
    if weather is None or len(sources) == 1:
        return sources
    taken = {each.resolve() for each in sources_in(weather) if isinstance(each, Path)}
    return [each for each in sources if not (isinstance(each, Path) and each.resolve() in taken)]


def _read_file(source: Source, reading: Reading, sites: Names) -> PowerFile:
    if suffix(source) == ".json":
        return read_power_json(source, reading)
    return read_power_table(open_table(source, "power", reading.options), reading, sites)


def _meters(files: Sequence[PowerFile], summed: bool, names: Names) -> dict[str, Meter]:
    """A sum is of each site's parts or, if none has any, of all the series."""
    series = list(_told_apart(files))
    has_parts = any(part for _, _, part, _ in series)
    sites = {site for _, site, _, _ in series}
    whole = (len(sites) == 1 and min(sites)) or shared_stem(files)
    owners = Counter(part for part, _ in {(part, file.stem) for file, _, part, _ in series})
    meters: dict[str, Meter] = {}
    part_names = Names()
    for file, site, part, channels in series:
        if summed:
            name, part = (site or file.stem, part) if has_parts else (whole, site or file.stem)
        elif part:
            name, part = f"{site or file.stem} {part}" if site or owners[part] > 1 else part, ""
        else:
            name = site or file.stem
        meter = meters.setdefault(names.learn(name), Meter({}, dict(file.details), bool(site)))
        meter.parts.setdefault(part_names.learn(part), []).extend(channels)
    return meters


def _told_apart(files: Sequence[PowerFile]) -> Iterator[tuple[PowerFile, str, str, list[Channel]]]:
    """A feed can give two series one name, such as a substation and its generator."""
    numbered = {(site, label(file.details.get("id"))) for file in files for site, _ in file.series}
    namesakes = Counter(site for site, number in numbered if site and number)
    for file in files:
        for (site, part), channels in file.series.items():
            name = f"{site} {file.details.get('id')}" if namesakes[site] > 1 else site
            yield file, name, part, channels


def joined_in_time(files: Sequence[PowerFile], listed: Names, notes: list[str]) -> list[PowerFile]:
    """Files get one name if they abut, or if they follow each other and differ by a date in it."""
    unnamed = [f for f in files if f.stem not in listed and not any(site for site, _ in f.series)]
    if len(unnamed) < 2:
        return list(files)
    spans = {file: _span(file) for file in unnamed}
    families: dict[str, list[PowerFile]] = {}
    for file in unnamed:
        families.setdefault(_DATE_IN_NAME.sub("", file.stem).strip("-_ ."), []).append(file)
    if len(families) > 1 and _continue(list(spans.values()), WEEK_S):
        families = {"": unnamed}
    stems: dict[PowerFile, str] = {}
    for name, family in families.items():
        if len(family) > 1 and _continue([spans[file] for file in family], None):
            stems |= dict.fromkeys(family, name or shared_stem(family))
            joined = listing((file.stem for file in family), 4)
            notes.append(f"Joined {joined} in time as {stems[family[0]]!r}.")
    return [replace(file, stem=stems.get(file, file.stem)) for file in files]


def shared_stem(files: Sequence[PowerFile]) -> str:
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
