"""The time of each row of a table, on the clock that the file or the user names."""

import contextlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, timezone, tzinfo
from functools import cache, cached_property
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from loadprism.io.options import DateOrder, Stamp
from loadprism.io.tables.header import NUMBER
from loadprism.io.tables.numbers import counts, matches, share
from loadprism.io.tables.remarks import refuse_unless_remarks
from loadprism.io.tables.table import Batch, Table, listing, words
from loadprism.io.time.columns import (
    SPREADSHEET_DAY_ZERO,
    ZONE,
    TimeColumns,
    find_time_columns,
    slot_times,
    stated_stamp,
)
from loadprism.io.time.periods import NumberedPeriods, counts_hours_elapsed, end_of_repeated_hour
from loadprism.io.time.series import Stamping
from loadprism.io.time.spelling import date_order, stamps, time_of_day
from loadprism.io.time.zones import (
    abbreviations,
    clock_evidence,
    fixed_offset,
    from_wall_clock,
    zone_named,
)
from loadprism.network.arrays import Floats, Ints, Mask
from loadprism.network.errors import InputError
from loadprism.network.grid import DAY_S, HOUR_S

_ZONE_IN_HEADER = r"(?i)(?<![a-z])(utc|gmt(?![/ ]*bst))(?![a-z]) ?([-+]\d\d?(:?\d\d)?)?"
_STANDARD_TIMES = ("est", "mst", "pst", "aest", "nzst")
_INTERVAL = r"\d:\d\d.*(/| [-–] | to )\d|^\d\d?:\d\d ?[-–] ?\d\d?:\d\d$"


@dataclass(frozen=True)
class Clock:
    """How stamps are meant, where the table does not say."""

    zone: tzinfo | None = None
    stamp: Stamp | None = None
    option: str = "--timezone"
    in_folder: bool = False
    """In a network folder, `period_start` is UTC."""
    inherited: tzinfo | None = None
    """The zone of another file, which holds unless the stamps show otherwise."""


@dataclass(frozen=True)
class Timeline:
    table: Table
    given: Clock

    @cached_property
    def columns(self) -> TimeColumns:
        return find_time_columns(self.table)

    def read(self, batch: Batch) -> tuple[Batch, Ints]:
        """The rows that hold data, and their seconds: UTC, or on the wall clock of `stamping`.

        With a column per period, each row has a row of seconds.
        """
        seconds, utc = self._stamps(batch)
        if (unread := np.isnan(seconds)).any():
            refuse_unless_remarks(self.table, batch, unread, self.columns.used)
            batch, seconds, utc = batch.take(~unread), seconds[~unread], utc[~unread]
        if (odd := utc != self._has_offsets).any():
            message = "stamps with and without a UTC offset are mixed. Write them all alike."
            raise self.table.error(message, batch.rows[odd.argmax()])
        whole = seconds.clip(-1e12, 1e12).astype(np.int64)
        if self._numbered:
            return batch, self._periods.starts(batch, whole)
        if self.columns.period and self._largest_count == 25:
            for at in np.flatnonzero(counts(batch, self.columns.period) == 25):
                day, zone = whole[at] - 25 * HOUR_S, self.zone or UTC
                whole[at] = end_of_repeated_hour(self.table, day, zone, batch.rows[at])
        if self.columns.slots:
            whole = whole[:, None] + self._slot_times
        if isinstance(self.zone, timezone) and not self._has_offsets:
            whole -= int(self.zone.utcoffset(None).total_seconds())
        return batch, whole

    @cached_property
    def stated_stamp(self) -> Stamp | None:
        columns = self.columns
        if columns.slots and not self._numbered:
            return "end" if self._slot_times[-1] == DAY_S else "start"
        if self._numbered:
            return "start"
        if self._midnight_closes_day or self._hours_from_one:
            return "end"
        if {"time_series_id", "time"} <= set(self.table.columns):
            return "end"  # National Grid Electricity Distribution's power table.
        telling = columns.clock or columns.period or columns.date[0]
        if share(self.table, telling, _INTERVAL) > 0.5:
            return "start"
        return "end" if share(self.table, telling, "(^|[ T])24:00") > 0 else stated_stamp(telling)

    @property
    def stamp(self) -> Stamp:
        return self.stated_stamp or self.given.stamp or "start"

    @cached_property
    def zone(self) -> tzinfo | None:
        """The file's clock. None if its stamps carry offsets that name no zone."""
        first = self.columns.date[0]
        if name := getattr(self.table.head.cells[first].type, "tz", None):
            return zone_named(name, self.table.name)
        if self._has_offsets:
            ahead = r":\d\d.*[-+](0?[1-9]|1\d)(:?\d\d)?$"
            offset = share(self.table, self.columns.clock or first, ahead)
            return None if offset or self.columns.zone else UTC
        headers = " ".join(self.columns.used).replace("_", " ")
        if found := re.search(_ZONE_IN_HEADER, headers):
            return zone_named(found[0], self.table.name)
        if re.search("CET/CEST|MEZ/MESZ", headers):
            return ZoneInfo("Europe/Berlin")
        if (named := words(self.columns.used[-1])) in _STANDARD_TIMES:
            return fixed_offset(abbreviations()[named])
        return self._stated_zone() or self.given.zone or self._default_zone()

    @property
    def stamping(self) -> Stamping:
        """A zone with clock changes can be undone only one series at a time."""
        settled = self._has_offsets or self._numbered or isinstance(self.zone, timezone)
        return Stamping(self.table.name, self.stamp, None if settled else self.zone)

    def describe(self) -> str:
        clock = "with its own UTC offsets" if self._has_offsets else f"in {self.zone}"
        slots = f" and {len(self.columns.slots)} columns a day" if self.columns.slots else ""
        assumed = "" if self.stated_stamp or self.given.stamp else " (assumed)"
        return (
            f"time from {listing(self.columns.used)}{slots}, {clock}, "
            f"stamped at period {self.stamp}{assumed}"
        )

    def _stated_zone(self) -> tzinfo | None:
        """A zone that is named above the header, perhaps in hours, or in every row of a column."""
        table, column = self.table, self.table.find(ZONE)
        names = (
            set(table.sample.text(column).to_pylist()) - {""} if column else {table.stated(ZONE)}
        )
        with contextlib.suppress(InputError):
            if len(names) == 1:
                return zone_named(re.sub(r"^(?=\d)", "+", names.pop()), table.name)
        return None

    def _default_zone(self) -> tzinfo:
        if self.columns.period and "settlement" in words(self.columns.period):
            return ZoneInfo("Europe/London")  # Settlement periods are Britain's, on its clock.
        own_layout = self.given.in_folder and words(self.columns.date[0]) == "period start"
        default = UTC if own_layout else self.given.inherited
        # A header that names a clock of its own does not share another file's.
        other = [*_STANDARD_TIMES, "cst", "lst", "standard", *["local"] * (default is UTC)]
        if set(other) & set(words(" ".join(self.columns.used)).split()):
            default = default if isinstance(default, timezone) and default is not UTC else None
        seconds = self._stamps(self.table.head)[0]
        # Some exports keep the skipped hour, and fill it with zeros.
        telling = ~np.isnan(seconds) & (True if default else self._has_readings())
        wall = seconds[telling].clip(-(2**32), 2**32).astype(np.int64)
        if isinstance(default, ZoneInfo) and not from_wall_clock(wall, default, True)[1].any():
            return default
        suggested, evidence = clock_evidence(wall)
        if isinstance(default, timezone) and not suggested:
            return default
        raise self.table.error(
            f"the stamps in {listing(self.columns.used)} do not say which clock they are on. "
            f"{evidence} Name it, as in {self.given.option} {suggested or 'UTC'}"
        )

    def _has_readings(self) -> Mask:
        head = self.table.head
        filled = np.zeros(len(head), bool)
        for name in self.table.columns[:20]:
            if name not in self.columns.unused and share(self.table, name, NUMBER) > 0.5:
                filled |= matches(head.text(name), "[1-9]")
        return filled

    @cached_property
    def _has_offsets(self) -> bool:
        seconds, utc = self._stamps(self.table.sample)
        return bool(2 * utc.sum() > np.count_nonzero(~np.isnan(seconds)))

    @cached_property
    def _order(self) -> Callable[[], DateOrder]:
        table, column = self.table, self.columns.date[0]
        return cache(lambda: date_order(table, column))

    def _stamps(self, batch: Batch) -> tuple[Floats, Mask]:
        columns = self.columns
        seconds, utc = self._dates(batch)
        if columns.clock:
            clock, offset = _times_of_day(batch.text(columns.clock))
            clock[(clock == 0) & self._midnight_closes_day] = DAY_S
            # A local midnight that carries an offset lies on either side of the UTC one.
            days = np.where(utc, np.rint(seconds / DAY_S), seconds // DAY_S)
            return days * DAY_S + clock - np.nan_to_num(offset), ~np.isnan(offset)
        if columns.period and not self._numbered:
            count = counts(batch, columns.period)
            hours = count // 100 + count % 100 / 60 if self._largest_count > 300 else count
            seconds = np.rint(seconds + HOUR_S * hours)
        elif columns.period:
            seconds = np.where(np.isnan(counts(batch, columns.period)), np.nan, seconds)
        return seconds, utc & (not self._numbered)

    def _dates(self, batch: Batch) -> tuple[Floats, Mask]:
        columns = self.columns
        if len(columns.date) > 1:
            return self._from_parts(batch), np.zeros(len(batch), bool)
        cells = batch[columns.date[0]]
        if columns.zone and not columns.clock and pa.types.is_string(cells.type):
            zones = pc.replace_substring_regex(batch.text(columns.zone), ".*[^A-Za-z].*|.{5,}", "")
            cells = pc.binary_join_element_wise(cells, zones, " ")
        if (columns.period or columns.clock or columns.slots) and getattr(cells.type, "tz", None):
            cells = pc.local_timestamp(cells)
        return stamps(cells, self._order)

    def _from_parts(self, batch: Batch) -> Floats:
        year, month, day, *clock = (counts(batch, name) for name in self.columns.date)
        days = pd.to_datetime(pd.DataFrame({"year": year, "month": month, "day": day}), "coerce")
        seconds = (days - pd.Timestamp(0).as_unit("s")).dt.total_seconds().to_numpy(np.float64)
        for part, size in zip(clock, (HOUR_S, 60), strict=False):
            seconds = seconds + part * size
        return np.asarray(seconds)

    @cached_property
    def _largest_count(self) -> float:
        hour = self.columns.period or self.columns.date[3]
        return float(np.nanmax(counts(self.table.head, hour), initial=0))

    @cached_property
    def _hours_from_one(self) -> bool:
        """Hours numbered 1 to 24 name the hour that ends then."""
        counted = self.columns.period or len(self.columns.date) == 4
        return bool(counted) and self._largest_count in (24, 25)

    @cached_property
    def _numbered(self) -> bool:
        """Periods are counted from midnight, so a clock-change day has fewer or more of them."""
        if self.columns.slots:
            return bool(np.isnan(slot_times(self.columns.slots)).any())
        if not self.columns.period:
            return False
        if not re.match(r"(?!half).*\b(h|stunde|time)", words(self.columns.period)):
            return True
        if self._largest_count in (24, 25):
            return counts_hours_elapsed(counts(self.table.head, self.columns.period))
        return 25 < self._largest_count <= 300

    @cached_property
    def _slot_times(self) -> Ints:
        times = slot_times(self.columns.slots).astype(np.int64)
        times[-1] = times[-1] or DAY_S
        return times

    @cached_property
    def _periods(self) -> NumberedPeriods:
        return NumberedPeriods(self.table, self.columns, self.zone or UTC)

    @cached_property
    def _midnight_closes_day(self) -> bool:
        """Whether a date's times run from just after midnight to a last row of 00:00."""
        if not self.columns.clock:
            return False
        clock = _times_of_day(self.table.head.text(self.columns.clock))[0]
        at = int(np.argmax(clock == 0))
        if not (at and clock[at - 1] >= 23 * HOUR_S):
            return False
        dates = self.table.head.cells.select(self.columns.date)
        before, midnight, *after = dates[at - 1 : at + 2].to_pylist()
        return bool(before == midnight and after != [midnight])


def _times_of_day(text: pa.Array) -> Floats:
    # A workbook stores 24:00 as the start of its second day.
    encoded = pc.replace_substring(text, "1900-01-01 00:00:00", "24:00").dictionary_encode()
    clocks = [
        # In a column of its own, `00:00-00:30` is a period and not an offset.
        re.sub(rf"{SPREADSHEET_DAY_ZERO}|(?<=^\d\d:\d\d) ?[-–].*", "", clock)
        for clock in encoded.dictionary.to_pylist()
    ]
    parsed = np.array([time_of_day(clock) for clock in clocks]).reshape(-1, 2)
    return np.asarray(np.rint(parsed[encoded.indices.to_numpy()].T))
