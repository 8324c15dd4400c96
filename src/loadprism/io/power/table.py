"""The series in a power table, whatever its layout."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pyarrow.compute as pc

from loadprism.io.names import Names, label
from loadprism.io.power.columns import (
    NOT_POWER,
    POWER,
    PowerColumns,
    find_power_columns,
    header_unit,
)
from loadprism.io.power.flows import flows_of
from loadprism.io.power.series import RECORD, Channel
from loadprism.io.reading import Reading
from loadprism.io.tables.numbers import numbers
from loadprism.io.tables.partition import Key, Parts, Records, partition
from loadprism.io.tables.table import Batch, Table, listing, words
from loadprism.io.time.timeline import Clock, Timeline
from loadprism.io.units import UNIT_HEADER, Unit, unit_named
from loadprism.network.arrays import Ints
from loadprism.network.errors import InputError

_Units = Mapping[tuple[Key, str], Unit | None]
_CHANNEL = "channel|suffix|register|type|quantity|measure"
_UNITS_ACCEPTED = "W, kW, MW, kVA, MVA, or energy per period such as kWh"
_NO_UNIT = f"names no unit. Give it with --unit: {_UNITS_ACCEPTED}."


@dataclass(frozen=True, eq=False)
class PowerFile:
    """A file's series, each under its site and its part. Either is empty if the file omits it."""

    series: Mapping[tuple[str, str], list[Channel]]
    note: str
    clock: Clock
    stem: str = "site"
    """The name for a series that has none."""
    details: Mapping[str, object] = field(default_factory=dict)
    """Columns of the `sites` table that the file itself gives."""
    revises: bool = False
    """Its readings replace those of earlier files."""
    export_positive: bool = False


def read_power_table(table: Table, reading: Reading, sites: Names) -> PowerFile:
    options, given = reading.options, reading.options.get("unit")
    clock = Clock(reading.zone("timezone"), options.get("stamp"), in_folder=reading.in_folder)
    timeline = Timeline(table, clock)
    columns = find_power_columns(table, timeline.columns, options, sites)
    own = {name: _column_unit(table, name, columns, given) for name in columns.values}
    parse = partial(_parse, timeline, list(own), reading.flags)
    parts = partition(table, columns.keys, list(own), parse, reading.spill)
    units = {(key, name): _row_unit(columns, key) or own[name] for key, name in parts}
    series = _series(timeline, columns, units, parts, sites)
    if not series:
        raise table.error(f"no row holds a reading in a unit of power ({_UNITS_ACCEPTED}).")
    used = list(dict.fromkeys(c.unit.name for channels in series.values() for c in channels))
    others = sorted({unit.name for unit in units.values() if unit and unit.name not in used})
    source = "" if timeline.columns.slots else f" from {listing(columns.values, 4)}"
    keys = f", by {listing(columns.keys)}" if columns.keys else ""
    note = f"{table.name}: {len(series):,} series of power{source} in {' or '.join(used)}{keys}; "
    note += f"{timeline.describe()}."
    if columns.unused or others:
        note += f" Not used: {listing([*columns.unused, *others], 6)}."
    if given and power_unit(given, "--unit").name not in used:
        note += f" The file names its unit, so --unit {given} was not used."
    if table.encoding == "cp1252" and not options.get("encoding"):
        note += " Read as Windows-1252: if names look wrong, give --encoding."
    return PowerFile(series, note, Clock(timeline.zone, timeline.stamp))


def _parse(
    timeline: Timeline, columns: list[str], flag_names: list[str], batch: Batch
) -> tuple[Batch, dict[str, Records]]:
    table = timeline.table
    batch, seconds = timeline.read(batch)
    common = np.zeros(seconds.shape, RECORD)
    common["seconds"], common["row"].T[...] = seconds, batch.rows
    # Only a table in the network folder's layout has flags that mean what ours do.
    if (flag := table.find("flag")) and table.find("period start") and table.find("power (mw|mva)"):
        common["flag"].T[...] = _flag_codes(batch, flag, flag_names)
    parsed = {name: common.copy() if len(columns) > 1 else common for name in columns}
    for name, records in parsed.items():
        cells = [numbers(table, batch, each) for each in timeline.columns.slots or (name,)]
        records["value"] = np.column_stack(cells) if seconds.ndim > 1 else cells[0]
    return batch, parsed


def _series(
    timeline: Timeline, columns: PowerColumns, units: _Units, parts: Parts, sites: Names
) -> dict[tuple[str, str], list[Channel]]:
    """The rows of power under their site and part, however each row spells those."""
    pieces: dict[tuple[str, str, str, Unit], list[Callable[[], Records]]] = defaultdict(list)
    spellings, stated_in = Names(), defaultdict[tuple[Key, str], set[Unit]](set)
    for (key, name), unit in units.items():
        stated_in[key[:-1], name] |= {unit} if unit and columns.unit else set()
    for (key, name), records in parts.items():
        cells = dict(zip(columns.keys, key, strict=True))
        stated, elsewhere = cells.pop(columns.unit or "", ""), stated_in[key[:-1], name]
        # A unit may be written on only some of a series' rows.
        unit = units[key, name] or (next(iter(elsewhere)) if len(elsewhere) == 1 else None)
        if unit and unit.quantity not in POWER:
            continue
        blank = [f"{c!r} is empty. Fill it in every row." for c, cell in cells.items() if not cell]
        if blank or not unit:
            if np.isnan((rows := records())["value"]).all():
                continue
            raise timeline.table.error([*blank, f"{name!r} {_NO_UNIT}"][0], rows["row"][0])
        site = cells.pop(columns.site) if columns.site else ""
        site = sites.spelled(site) if site in sites else spellings.learn(site)
        flow = header_unit(stated)[0] if stated and flows_of([stated])[stated].sign else ""
        part = spellings.learn(label(" ".join([*cells.values(), flow, columns.values[name]])))
        pieces[site, part, name, unit].append(records)
    series = defaultdict(list)
    for (site, part, name, unit), each in pieces.items():
        records = each[0] if len(each) == 1 else partial(_in_file_order, each)
        series[site, part].append(Channel(timeline.stamping, name, records, unit))
    return series


def _row_unit(columns: PowerColumns, key: Key) -> Unit | None:
    """The unit that rows state: in its own column, or in a channel's name."""
    cells = dict(zip(columns.keys, key, strict=True))
    if stated := cells.get(columns.unit or ""):
        return unit_named(stated) or header_unit(stated)[1] or Unit(stated, "unknown")
    for part in columns.parts:
        if (unit := header_unit(cell := cells[part])[1]) and len(unit.name) > 1:
            return unit
        reactive = re.fullmatch(r"R[IE]|[QK]\d", cell) and re.search(_CHANNEL, words(part))
        if reactive or re.search(NOT_POWER, words(cell)):
            return Unit(cell, "unknown")
    return None


def _in_file_order(pieces: list[Callable[[], Records]]) -> Records:
    records = np.concatenate([read() for read in pieces])
    return records[np.argsort(records["row"], kind="stable")]


def power_unit(text: object, where: str) -> Unit:
    if (unit := unit_named(str(text))) and unit.quantity in POWER:
        return unit
    raise InputError(f"{where}: {text!r} is not a unit of power. Use {_UNITS_ACCEPTED}.")


def _column_unit(table: Table, name: str, columns: PowerColumns, given: str | None) -> Unit | None:
    """The header's, else one stated above the header, else the user's."""
    if unit := header_unit(name)[1]:
        return power_unit(unit.name, f"{table.name}, column {name!r}")
    if (unit := unit_named(table.stated(UNIT_HEADER))) and unit.quantity in POWER:
        return unit
    if given:
        return power_unit(given, "--unit")
    if columns.unit or columns.parts:
        return None
    raise table.error(f"column {name!r} {_NO_UNIT}")


def _flag_codes(batch: Batch, column: str, names: list[str]) -> Ints:
    """Adds any new flag to `names`."""
    encoded = pc.dictionary_encode(batch[column].cast("string").fill_null(""))
    found = [label(text).lower() or names[0] for text in encoded.dictionary.to_pylist()]
    names += [name for name in dict.fromkeys(found) if name not in names]
    return np.asarray(np.array([names.index(name) for name in found])[np.asarray(encoded.indices)])
