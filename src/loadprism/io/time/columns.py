"""Which columns of a table tell the time."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from loadprism.io.options import Stamp
from loadprism.io.tables.header import DATE, NUMBER
from loadprism.io.tables.numbers import counts, share
from loadprism.io.tables.table import Table, listing, words
from loadprism.io.time.spelling import stamps, time_of_day
from loadprism.network.arrays import Floats
from loadprism.network.grid import DAY_S, HOUR_S

SPREADSHEET_DAY_ZERO = r"^(1899-12-3[01]|1900-01-01|1904-01-0[12])[ T]"
"""A workbook stores a time of day as a time on its first day."""
ZONE = r"(\w+ )?(time ?zone|tz|zeitzone)"
_CLOCK = r"^(1899-12-3[01] |1900-01-01 |1904-01-0[12] )?\d\d?[:h]\d\d"
_TIME_WORD = r"time|date|stamp|epoch|period|datum|zeit|fecha|mm[dj]|\b(ts|dt|day|utc|start|end)\b"
_OTHER_TIME = r"issue|creat|updat|publi|modif|export|insert|load(ed)|sunrise|sunset"
_SAME_ROW = "utc|gmt|local|max|min|peak|revis|read|bill"
_PERIOD = (
    r"(.* )?(period|sp|hh|half ?hour|interval|slot|tp)( (id|no|number|index))?|settlement ?period"
)
_HOUR = r"(opr |operating |trading )?(hours?|hr|he|stunde|heure|hora|time)(?! series)( .*)?"
_PARTS = (
    *("year|yr|(.* )?yyyy", "month|mo|mm|mon", "day|dy|dd"),
    *("hour|hr|hh(24)?", "minute|min|mn|mi( format.*)?"),
)
_START = r"\b(start|starting|begin|beginn(ing)?|from|v[oa]n)\b|(period|interval)start|starttime"
_END = r"\b(end|ending|ended|to|until|he|bis|tot|ende)\b|(period|interval)end|endtime"


@dataclass(frozen=True)
class TimeColumns:
    """A stamp, or a date with one of several ways to say when in the day."""

    date: tuple[str, ...]
    """One column, or year, month, day, and perhaps hour and minute."""
    clock: str | None = None
    period: str | None = None
    """Periods or hours, numbered through the day."""
    slots: tuple[str, ...] = ()
    """For one row per day: a column for each period."""
    zone: str | None = None
    unused: tuple[str, ...] = ()
    """Further columns of dates and times, which hold no readings either."""

    @property
    def used(self) -> tuple[str, ...]:
        return (*self.date, *filter(None, (self.clock, self.period, self.zone)))


def find_time_columns(table: Table) -> TimeColumns:
    searched = table.columns if len(table.columns) < 400 else table.columns[:20]
    clocks = [name for name in searched if share(table, name, _CLOCK) > 0.5]
    dated = [name for name in searched if name not in clocks and _holds_dates(table, name)]
    beside = _table_beside(table, dated)
    dated = [name for name in dated if name not in beside]
    parts = [table.find(part) for part in _PARTS]
    counters = [name for name in searched if name not in dated and _counts(table, name)]
    unused = (*dated, *clocks, *counters, *filter(None, parts), *beside)
    zone = table.find(ZONE)
    timed = [name for name in dated if (_times_of_day(table, name) > 0).any()]
    timed = [name for name in timed if not re.search(_OTHER_TIME, words(name))]
    if timed:
        best = max(timed, key=lambda name: _preference(table, name))
        if not (clocks and _has_one_time_a_day(table, best)):
            return TimeColumns((best,), zone=zone, unused=unused)
    if all(parts[:4]):
        return TimeColumns(tuple(filter(None, parts)), unused=unused)
    if not dated and not all(parts[:3]):
        raise table.error(
            f"no column holds dates or times (it has {listing(table.columns)}). "
            "It needs one, such as 2024-01-31 13:30."
        )
    dated.sort(key=lambda name: bool(re.search(_OTHER_TIME, words(name))))
    day = tuple(filter(None, dated[:1] or parts[:3]))
    if slots := _slots(table, dated):
        return TimeColumns(day, slots=slots, unused=unused)
    periods = [name for name in counters if re.fullmatch(_PERIOD, words(name))]
    if clocks and not periods:
        clock = max(clocks, key=lambda name: stated_stamp(name) != "end")
        return TimeColumns(day, clock=clock, zone=zone, unused=unused)
    hours = [name for name in counters if re.fullmatch(_HOUR, words(name))]
    return TimeColumns(day, period=next(iter(periods + hours), None), unused=unused)


def stated_stamp(header: str) -> Stamp | None:
    """What a header such as `Period End` says of its stamps."""
    if re.search(_START, words(header)):
        return "start"
    return "end" if re.search(_END, words(header)) else None


def slot_times(slots: tuple[str, ...]) -> Floats:
    """The time of day that heads each column; NaN where columns are numbered instead."""
    found = [re.search(r"\d\d?:\d\d", re.sub(SPREADSHEET_DAY_ZERO, "", name)) for name in slots]
    return np.array([time_of_day(clock[0])[0] if clock else np.nan for clock in found])


def _table_beside(table: Table, dated: list[str]) -> tuple[str, ...]:
    """The columns of daily totals to the right. Any other table with its own stamps is refused."""
    for name in dated[1:]:
        first, at = table.columns.index(dated[0]), table.columns.index(name)
        alike = re.sub(r"\W*\d", "", words(name)).split()[-1:] == words(dated[0]).split()[-1:]
        other = re.search(f"{_OTHER_TIME}|{_END}|{_SAME_ROW}", words(f"{name} {dated[0]}"))
        if not alike or other or table.sample[name] == table.sample[dated[0]]:
            continue
        sides = (table.columns[first + 1 : at], table.columns[at + 1 :])
        if all(any(share(table, each, NUMBER) > 0.5 for each in side) for side in sides):
            sparse = 2 * table.head[name].null_count > len(table.head)
            if sparse and _has_one_time_a_day(table, name):
                return table.columns[at:]
            raise table.error(f"{name!r} starts another table. Several tables need a file each.")
    return ()


def _holds_dates(table: Table, name: str) -> bool:
    kind = table.head.cells[name].type
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind) or share(table, name, DATE) > 0.5:
        return True
    named = re.search(_TIME_WORD, words(name))
    if not (named or name == table.columns[0]) or not share(table, name, NUMBER) > 0.5:
        return False
    seconds, _ = stamps(table.sample[name], lambda: "dmy")
    # Serial days could as well be readings, so without a telling header they must also rise.
    # A meter's number stays put, and is no time either.
    rising = len(set(seconds)) ** 2 > len(seconds) and np.mean(np.diff(seconds) >= 0) > 0.9
    return bool(np.mean((seconds > 3e8) & (seconds < 4e9)) > 0.5 and (named or rising))


def _times_of_day(table: Table, name: str) -> Floats:
    cells = table.sample[name]
    return np.fmax(stamps(cells, lambda: "dmy")[0], stamps(cells, lambda: "mdy")[0]) % DAY_S


def _has_one_time_a_day(table: Table, name: str) -> bool:
    times = _times_of_day(table, name)
    return len(np.unique(times[~np.isnan(times)])) == 1


def _preference(table: Table, name: str) -> tuple[bool, bool, bool]:
    """Of several stamps, one that needs no time zone, and then one that opens its period."""
    utc = stamps(table.sample[name], lambda: "dmy")[1].any() or re.search("utc|gmt", words(name))
    return bool(utc), stated_stamp(name) == "start", stated_stamp(name) != "end"


def _counts(table: Table, name: str) -> bool:
    if not re.fullmatch(f"{_PERIOD}|{_HOUR}", words(name)):
        return False
    return bool(np.mean(counts(table.sample, name) <= 2400) > 0.5)


def _slots(table: Table, dated: list[str]) -> tuple[str, ...]:
    """Columns headed by times of day, or numbered 1, 2, 3... after one prefix."""
    names = [name for name in table.columns if name not in dated]
    families: dict[str, dict[str, float]] = {}
    for name, time in zip(names, slot_times(tuple(names)), strict=True):
        if not np.isnan(time):
            families.setdefault(":", {})[name] = time
        elif found := re.fullmatch(r"(\D*)(\d{1,3})(\D*)", words(name)):
            families.setdefault(f"{found[1]}#{found[3]}", {})[name] = int(found[2])
    for family, members in families.items():
        if len(members) >= 23 and share(table, next(iter(members)), NUMBER) != 0:
            first, *_, last = members.values()
            closes_day = family == ":" and last == 0 and first <= HOUR_S
            return tuple(members if closes_day else sorted(members, key=members.__getitem__))
    return ()
