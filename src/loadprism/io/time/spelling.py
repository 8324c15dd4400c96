"""Dates and times of day, however they are spelled, as seconds since 1970."""

import contextlib
import re
import unicodedata
from collections.abc import Callable
from datetime import date
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loadprism.io.options import DateOrder
from loadprism.io.tables.numbers import is_text, matches
from loadprism.io.tables.table import Table
from loadprism.io.time.zones import abbreviations
from loadprism.network.arrays import Floats, Mask
from loadprism.network.grid import DAY_S, HOUR_S

_EXCEL_EPOCH_DAYS = 25_569
_TICKS = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
_MONTHS = [
    *("jan", "f[eé][bv]", "m[aä]r|mrz", "a[pvb]r", "ma[yi]|mei", "jun|juin"),
    *("jul|juil", "aug|ao[uû]|ago", "sep", "o[ck]t", "nov", "d[eéi][cz]"),
]
_CLOCK_START = r"\d?\d:\d\d(\D|$)"
_CLOCK = re.compile(
    r"(?P<h>\d\d?)(?:[:.h]?(?P<m>\d\d)(?:[:.]?(?P<s>\d\d(?:[.,]\d+)?))?)?"
    r" ?(?:(?P<half>[ap])\.?m\.?)?"
    r" ?\(?(?P<zone>[a-z]{1,4})?\)? ?(?:(?P<sign>[-+])(?P<oh>\d\d?):?(?P<om>\d\d)?)?"
    r"(?:\[.*\]| ?/ ?\d.*| [-–] \d.*| to \d.*)?"
)
_COMPACT = re.compile(r"(\d{4})(\d\d)(\d\d)[t: _]?(.*)")
_NUMERIC = re.compile(r"(\d{1,4})([-/.年]) ?(\d\d?)[-/.月] ?(\d{1,4})(?!\d)[日.]?[t, _]*(.*)")
_WEEKDAY = re.compile(r"\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*\b[.,]* *")


def stamps(cells: pa.Array, order: Callable[[], DateOrder]) -> tuple[Floats, Mask]:
    """Seconds (NaN where unreadable), and whether each is UTC rather than an unnamed clock.

    `order` is asked only when a date such as 01/02/2024 needs it.
    """
    if pa.types.is_date(cells.type):
        cells = cells.cast(pa.timestamp("s"))
    if is_text(cells):
        cells = _cast_if_uniform(cells.cast(pa.string()))
    if pa.types.is_timestamp(cells.type):
        ticks = cells.view(pa.int64()).to_numpy(zero_copy_only=False)
        return np.rint(ticks / _TICKS[cells.type.unit]), np.full(len(cells), bool(cells.type.tz))
    encoded = cells.cast(pa.string()).fill_null("").dictionary_encode()
    seconds, utc = _spelled(pc.utf8_trim(encoded.dictionary, " \t'\"\xa0"), order)
    index = encoded.indices.to_numpy()
    return seconds[index], utc[index]


def _cast_if_uniform(text: pa.Array) -> pa.Array:
    """Arrow reads ISO 8601 at once; a trial on a few cells spares a slow failure on them all."""
    for zone in ("UTC", None):
        with contextlib.suppress(pa.ArrowInvalid):
            text[:20].cast(pa.timestamp("us", zone))
            return text.cast(pa.timestamp("us", zone))
    return text


def _spelled(text: pa.Array, order: Callable[[], DateOrder]) -> tuple[Floats, Mask]:
    """Dates and times of day are cut apart, because each repeats and is parsed only once."""
    seconds, offsets = np.full((2, len(text)), np.nan)
    cuts = pc.find_substring_regex(text, _CLOCK_START).to_numpy()
    counted = np.zeros(len(text), bool)
    if (cuts < 0).any():
        compact = matches(text, r"^(19|20)\d\d[01]\d[0-3]\d([0-2]\d([0-5]\d){0,2})?$")
        counted = matches(text, r"^\d{5,19}([.,]\d+)?(e\+?\d+)?$") & ~compact
        counts = pc.replace_substring(text.filter(counted), ",", ".").cast(pa.float64())
        seconds[counted], offsets[counted] = _counted(counts.to_numpy())
    for cut in np.flatnonzero(np.bincount(cuts[~counted] + 1)) - 1:
        chosen = (cuts == cut) & ~counted
        cells = text.filter(chosen).cast(pa.binary())
        days = cells if cut < 0 else pc.binary_slice(cells, 0, cut)
        moments = _each(days, lambda day: _date(day, order() if needs_order(day) else "dmy"))
        if cut >= 0:
            clocks = _each(pc.binary_slice(cells, cut, 200), time_of_day)
            moments[:, 0] += clocks[:, 0]
            moments[:, 1] = clocks[:, 1]
        seconds[chosen], offsets[chosen] = moments.T
    return np.rint(seconds - np.nan_to_num(offsets)), ~np.isnan(offsets)


def _each(cells: pa.Array, parse: Callable[[str], tuple[float, float]]) -> Floats:
    encoded = cells.dictionary_encode()
    parsed = [parse(cell.decode(errors="replace")) for cell in encoded.dictionary.to_pylist()]
    return np.asarray(np.array(parsed).take(encoded.indices.to_numpy(), axis=0))


def _counted(counts: Floats) -> tuple[Floats, Floats]:
    """A spreadsheet's days since 1900, or Unix time in any resolution, told apart by size."""
    serial = counts < 1e6
    ticks = np.select([counts < 1e11, counts < 1e14, counts < 1e17], [1, 1e3, 1e6], 1e9)
    seconds = np.where(serial, (counts - _EXCEL_EPOCH_DAYS) * DAY_S, counts / ticks)
    return seconds, np.where(serial, np.nan, 0.0)


def _tidy(text: str) -> str:
    return _WEEKDAY.sub("", " ".join(unicodedata.normalize("NFKC", text).casefold().split()))


@lru_cache(maxsize=1 << 17)
def time_of_day(text: str) -> tuple[float, float]:
    """Seconds after midnight and the offset from UTC; NaN for whichever the text lacks."""
    found = _CLOCK.fullmatch(_tidy(text))
    if not found:
        return np.nan, np.nan
    hour, minute = int(found["h"]), int(found["m"] or 0)
    second = float((found["s"] or "0").replace(",", "."))
    if found["half"]:
        hour = hour % 12 + 12 * (found["half"] == "p")
    seconds = HOUR_S * hour + 60 * minute + second
    if seconds > DAY_S or minute > 59 or second > 60:
        return np.nan, np.nan
    if not found["sign"]:
        return seconds, abbreviations().get(found["zone"], np.nan)
    offset = HOUR_S * int(found["oh"]) + 60 * int(found["om"] or 0)
    return seconds, offset if found["sign"] == "+" else -offset


@lru_cache(maxsize=1 << 17)
def needs_order(text: str) -> bool:
    """Dates with dots put the day first wherever they are used."""
    found = _NUMERIC.fullmatch(_tidy(text))
    return bool(found and len(found[1]) <= 2 and found[2] != ".")


@lru_cache(maxsize=1 << 17)
def _date(text: str, order: DateOrder) -> tuple[float, float]:
    text, rest = _tidy(text), ""
    if found := _COMPACT.fullmatch(text):
        year, month, day, rest = found.groups()
    elif found := _NUMERIC.fullmatch(text):
        fields = dict(zip("ymd" if len(found[1]) > 2 else order, found.group(1, 3, 4), strict=True))
        year, month, day, rest = fields["y"], fields["m"], fields["d"], found[5]
    else:
        named = [i for i, name in enumerate(_MONTHS, 1) if re.search(f"(?<![a-z])({name})", text)]
        figures = re.findall(r"\d+", text)
        if len(named) != 1 or len(figures) != 2:
            return np.nan, np.nan
        month, (day, year) = named[0], figures[::-1] if len(figures[0]) == 4 else figures
    century = 0 if len(year) > 2 else 2000 if int(year) < 70 else 1900
    try:
        days = (date(int(year) + century, int(month), int(day)) - date(1970, 1, 1)).days
    except ValueError, OverflowError:
        return np.nan, np.nan
    seconds, offset = time_of_day(rest) if rest else (0.0, np.nan)
    return days * DAY_S + seconds, offset


def date_order(table: Table, *columns: str) -> DateOrder:
    """Settled by the first field over 12 anywhere in the columns."""
    if given := table.options.get("date_order"):
        return given
    example = ""
    for batch in table.batches():
        text = pc.unique(pa.concat_arrays([batch.text(column) for column in columns]))
        found = pc.extract_regex(
            text, r"^\D*(?P<a>\d\d?)[-/](?P<b>\d\d?)[-/](?P<c>\d{1,4})"
        ).drop_null()
        if not len(found):
            continue
        example = "/".join(found[0].as_py().values())
        first, second, third = (field.cast(pa.int64()).to_numpy() for field in found.flatten())
        if third.max() < 32 and len(set(third)) > max(len(set(first)), len(set(second)), 2):
            break  # The last field changes fastest, so it may be the day and not the year.
        if (days_first := (first > 12).sum()) != (months_first := (second > 12).sum()):
            return "dmy" if days_first > months_first else "mdy"
    raise table.error(
        f"no date in column {columns[0]!r} shows whether {example!r} has the day or the month "
        "first. Say which: --date-order dmy, mdy or ymd."
    )
