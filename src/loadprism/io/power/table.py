"""The series in a power table, whatever its layout."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pyarrow.compute as pc

from loadprism.io.names import Names, label
from loadprism.io.power.columns import POWER, PowerColumns, find_power_columns, header_unit
from loadprism.io.power.flows import flows_of
from loadprism.io.power.series import RECORD, Channel
from loadprism.io.reading import Reading
from loadprism.io.tables.numbers import numbers
from loadprism.io.tables.partition import Key, Parts, Records, partition
from loadprism.io.tables.table import Batch, Table, listing
from loadprism.io.time.timeline import Clock, Timeline
from loadprism.io.units import UNIT_HEADER, Unit, unit_named
from loadprism.network.arrays import Ints
from loadprism.network.errors import InputError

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
    options = reading.options
    zone = reading.zone("timezone")
    timeline = Timeline(table, Clock(zone, options.get("stamp"), in_folder=reading.in_folder))
    columns = find_power_columns(table, timeline.columns, options, sites)
    units = {
        name: _column_unit(table, name, columns, options.get("unit")) for name in columns.values
    }
    parse = partial(_parse, timeline, list(units), reading.flags)
    parts = partition(table, columns.keys, list(units), parse, reading.spill)
    series: dict[tuple[str, str], list[Channel]] = {}
    for (site, part, name, unit), pieces in _labelled(table, columns, units, parts, sites).items():
        records = pieces[0] if len(pieces) == 1 else partial(_in_file_order, pieces)
        series.setdefault((site, part), []).append(Channel(timeline.stamping, name, records, unit))
    if not series:
        raise table.error(f"no row holds a reading in a unit of power ({_UNITS_ACCEPTED}).")
    note = _note(timeline, columns, series, reading)
    stated = filter(None, (_row_unit(columns, key) for key, _ in parts))
    if others := sorted({each.name for each in stated if each.quantity not in POWER}):
        note += f" Left out the rows in {listing(others, 6)}."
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


def _labelled(
    table: Table,
    columns: PowerColumns,
    units: Mapping[str, Unit | None],
    parts: Parts,
    sites: Names,
) -> dict[tuple[str, str, str, Unit], list[Callable[[], Records]]]:
    """The rows of power under their site, part, column and unit, however each row spells those."""
    labelled: dict[tuple[str, str, str, Unit], list[Callable[[], Records]]] = {}
    spellings = Names()
    found = {(key, name): _row_unit(columns, key) or units[name] for key, name in parts}
    for (key, name), records in parts.items():
        cells = dict(zip(columns.keys, key, strict=True))
        stated, unit = cells.pop(columns.unit or "", ""), found[key, name]
        if not unit:
            # A unit may be written on a series' first rows only.
            own = {u for (k, n), u in found.items() if u and (k[:-1], n) == (key[:-1], name)}
            if len(own) == 1 and columns.unit:
                unit = own.pop()
            elif not np.isnan((rows := records())["value"]).all():
                raise table.error(f"{name!r} {_NO_UNIT}", rows["row"][0])
        if not unit or unit.quantity not in POWER:
            continue
        if blank := [column for column, cell in cells.items() if not cell]:
            if not np.isnan((rows := records())["value"]).all():
                raise table.error(f"{blank[0]!r} is empty. Fill it in every row.", rows["row"][0])
            continue
        site = cells.pop(columns.site) if columns.site else ""
        site = sites.spelled(site) if site in sites else spellings.learn(site)
        flow = header_unit(stated)[0] if flows_of([stated])[stated].sign else ""
        part = spellings.learn(label(" ".join([*cells.values(), flow, columns.values[name]])))
        labelled.setdefault((site, part, name, unit), []).append(records)
    return labelled


def _row_unit(columns: PowerColumns, key: Key) -> Unit | None:
    """The unit that rows state: in its own column, or in a channel's name."""
    cells = dict(zip(columns.keys, key, strict=True))
    if stated := cells.get(columns.unit or ""):
        return unit_named(stated) or header_unit(stated)[1] or Unit(stated, "unknown")
    units = (header_unit(cells[part])[1] for part in columns.parts)
    return next((unit for unit in units if unit and len(unit.name) > 1), None)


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


def _note(
    timeline: Timeline,
    columns: PowerColumns,
    series: Mapping[tuple[str, str], list[Channel]],
    reading: Reading,
) -> str:
    units = list(dict.fromkeys(c.unit.name for channels in series.values() for c in channels))
    source = "" if timeline.columns.slots else f" from {listing(columns.values, 4)}"
    keys = f", by {listing(columns.keys)}" if columns.keys else ""
    note = (
        f"{timeline.table.name}: {len(series):,} series of power{source} in {' or '.join(units)}"
        f"{keys}; {timeline.describe()}."
    )
    if columns.unused:
        note += f" Not used: {listing(columns.unused, 6)}."
    given = reading.options.get("unit")
    if given and power_unit(given, "--unit").name not in units:
        note += f" The file names its unit, so --unit {given} was not used."
    return note
