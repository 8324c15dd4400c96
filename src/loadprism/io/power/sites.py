"""Gather the series of one or more power files into sites."""

import os
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

import pandas as pd

from loadprism.io.options import Source
from loadprism.io.power.nged import read_power_json
from loadprism.io.power.series import Channel, read_channels, site_frame
from loadprism.io.power.table import PowerFile, read_power_table
from loadprism.io.reading import Reading
from loadprism.io.tables.open import open_table, sources_in, stem, suffix
from loadprism.io.tables.table import label, listing
from loadprism.io.time.timeline import NO_PERIOD
from loadprism.network.errors import InputError

_WEEK_S = 7 * 86_400
_DATE_IN_NAME = re.compile(
    r"(?i)[-_ .]*((?<!\d)(19|20)\d\d([-_.]?[01]\d){0,1}([-_.]?[0-3]\d)?(?!\d)|(?<![a-z])(q[1-4]|part[-_ ]?\d+"
    r"|jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(tember)?|oct(ober)?"
    r"|nov(ember)?|dec(ember)?)(?![a-z]))"
)


@dataclass
class Meter:
    """Everything that the files hold about one site."""

    parts: dict[str, list[Channel]] = field(default_factory=dict)
    details: dict[str, object] = field(default_factory=dict)
    named: bool = True
    """False if the name is only that of its file."""
    fault: InputError | None = None

    def frame(self, import_negative: bool, generator: bool) -> pd.DataFrame:
        """The site's power, with notes on how it was read in `attrs`."""
        if self.fault:
            raise InputError(*self.fault.args)
        notes: list[str] = []
        frame = site_frame([read_channels(each, notes) for each in self.parts.values()], notes)
        # Where import is negative, a generator's output is usually positive already.
        if (
            import_negative
            and "power_mw" in frame
            and not (generator and frame["power_mw"].sum() > 0)
        ):
            frame["power_mw"] = 0.0 - frame["power_mw"]
        frame.attrs["notes"] = tuple(dict.fromkeys(notes))
        return frame


def read_power(
    source: Source, reading: Reading, listed: Collection[str]
) -> tuple[dict[str, Meter], PowerFile]:
    """Each site's meter, spelled as `listed` spells it, and the first file."""
    files: list[tuple[str, PowerFile]] = []
    faults: dict[str, InputError] = {}
    spelling = {name.casefold(): name for name in listed}
    for each in sources_in(source):
        name = label(stem(each)) if isinstance(each, Path) else "site"
        try:
            files.append((name, _read_file(each, reading, spelling.keys())))
        except InputError as fault:
            faults[name] = fault
    if not files:
        raise next(iter(faults.values()))
    reading.describe([file.note for _, file in files], "power")
    meters = _meters(_joined_in_time(files, listed, reading), reading, listed)
    for name, fault in faults.items():
        meters.setdefault(spelling.get(name.casefold(), name), Meter()).fault = fault
    return meters, files[0][1]


def _read_file(source: Source, reading: Reading, sites: Collection[str]) -> PowerFile:
    if suffix(source) == ".json":
        return read_power_json(source, reading)
    return read_power_table(open_table(source, "power", reading.options), reading, sites)


def _meters(
    files: Sequence[tuple[str, PowerFile]], reading: Reading, listed: Collection[str]
) -> dict[str, Meter]:
    summed = reading.options.get("sum")
    spelling = {name.casefold(): name for name in listed}
    site_count = len({site for _, file in files for site, _ in file.series})
    has_parts = any(part for _, file in files for _, part in file.series)
    whole = _shared_name([name for name, _ in files])
    # A feed can give two series one name, such as a substation and its generator.
    numbered = {
        (site, f.details["id"]) for _, f in files if f.details.get("id") for site, _ in f.series
    }
    namesakes = Counter(site for site, _ in numbered)
    meters: dict[str, Meter] = {}
    for file_name, file in files:
        for (site, part), channels in file.series.items():
            if site and namesakes[site] > 1:
                site = f"{site} {file.details.get('id')}"
            if not summed:
                name, part = " ".join(filter(None, (site, part))) or file_name, ""
            elif has_parts or (site and site_count == 1):
                name = site or file_name
            else:
                name, part = whole, site or file_name
            name = name if name in listed else spelling.setdefault(name.casefold(), name)
            meter = meters.setdefault(name, Meter(details=dict(file.details), named=bool(site)))
            meter.parts.setdefault(part.casefold(), []).extend(channels)
    if summed:
        parts = [part for meter in meters.values() for part in meter.parts if part]
        reading.notes.append(f"Added {listing(parts, 6)} into {listing(meters, 6)}.")
    return meters


def _joined_in_time(
    files: list[tuple[str, PowerFile]], listed: Collection[str], reading: Reading
) -> list[tuple[str, PowerFile]]:
    """Files that name no site are each a site, unless they continue one another in time."""
    unnamed = [
        (name, file) for name, file in files if name not in listed and ("", "") in file.series
    ]
    if len(unnamed) < 2:
        return files
    spans = {id(file): _span(file) for _, file in unnamed}
    families: dict[str, list[tuple[str, PowerFile]]] = {}
    for name, file in unnamed:
        families.setdefault(_DATE_IN_NAME.sub("", name).strip("-_ ."), []).append((name, file))
    if len(families) > 1 and _continue([spans[id(file)] for _, file in unnamed], _WEEK_S):
        families = {_shared_name([name for name, _ in unnamed]): unnamed}
    renamed = {}
    for site, family in families.items():
        if len(family) > 1 and _continue([spans[id(file)] for _, file in family], None):
            site = site or _shared_name([name for name, _ in family])
            renamed |= {id(file): site for _, file in family}
            reading.notes.append(
                f"Joined {listing((n for n, _ in family), 4)} in time as {site!r}."
            )
    return [(renamed.get(id(file), name), file) for name, file in files]


def _span(file: PowerFile) -> tuple[int, int]:
    seconds = file.series["", ""][0].records()["seconds"]
    return int(seconds[seconds != NO_PERIOD].min()), int(seconds.max())


def _continue(spans: list[tuple[int, int]], longest_gap_s: int | None) -> bool:
    """Whether each span starts about where the one before it ends."""
    return all(
        end - later_start <= min(end - start, later_end - later_start) / 2
        and (longest_gap_s is None or later_start - end <= longest_gap_s)
        for (start, end), (later_start, later_end) in pairwise(sorted(spans))
    )


def _shared_name(names: Sequence[str]) -> str:
    if len(set(names)) == 1:
        return names[0]
    return re.sub(r"[-_ .][^-_ .]*$", "", os.path.commonprefix(names)) or "site"
