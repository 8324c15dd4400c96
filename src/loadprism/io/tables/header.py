"""Find the header among a file's first rows, below any title and above any row of units."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

from loadprism.io import limits
from loadprism.io.names import label
from loadprism.io.tables.table import error_in, words
from loadprism.io.units import unit_named

_Rows = Sequence[Sequence[str]]

ROWS_SEARCHED = 300
DATE = (
    r"(?i)^\W*(?:[a-z]{3,9},? )?(?:\d{2,4}[-/.年] ?\d{1,2}[-/.月] ?\d{1,4}(?:\D|$)"
    r"|\d[-/.] ?\d{1,2}[-/.] ?\d{2,4}(?:\D|$)"
    r"|\d{1,2}(?:st|nd|rd|th)?[-/. ]*[a-z]{3,9}[-/., ]*\d{2,4}(?:\D|$)"
    r"|[a-z]{3,9}[-/. ]+\d{1,2}(?:st|nd|rd|th)?[-/., ]+\d{2,4}(?:\D|$)|\d{8}[T: ]\d\d|\d{10}:)"
)
NUMBER = r"^[-+−(]?[\d.,' ]*\d[.,]?(?:[eE][-+]?\d+)?[-)]?$"
ABSENT = r"(?i)^(?:|-+|nan|nat|n/?a|null|none|[-+]?inf(?:inity)?|#.*[!?]|#n/a|\[-\d+\].*)$"


@dataclass(frozen=True)
class Header:
    names: tuple[str, ...]
    preamble: _Rows
    first_row: int
    """The index of the first row of data."""
    width: int
    """Its cells, with any empty ones at its end."""


def find_header(name: str, rows: _Rows, expected: str | None = None) -> Header:
    """The row above the data, or the row with most columns whose words match `expected`."""
    rows = [[label(cell) for cell in row] for row in rows]
    if not any(map(any, rows)):
        raise error_in(name, "it is empty. Export the data again.")
    if (width := max(map(len, rows))) > limits.COLUMNS:
        raise error_in(
            name, f"it has {width:,} columns; the limit is {limits.COLUMNS:,}. Split it."
        )
    known = [sum(bool(expected and re.fullmatch(expected, words(c))) for c in r) for r in rows]
    at = known.index(max(known)) if any(known) else _above_data(rows)
    names, top = (rows[at] if at >= 0 else []), max(at, 0)
    # A row that only repeats one word, such as each channel's type, names nothing.
    types = [cell for cell in rows[at - 1] if cell] if at > 1 else []
    upper = at - 1 - (len(set(types)) == 1 < len(types) <= sum(map(bool, rows[at - 2])))
    if at > 0 and not any(known) and _continues(rows[upper], names):
        names, top = _joined(rows[upper], names), upper
    elif at > 0 and len(rows[at - 1]) == len(names) and set(shape_of(rows[at - 1])) <= {"t", " "}:
        # Units may stand above their names.
        units = [cell if len(cell) > 1 and unit_named(cell) else "" for cell in rows[at - 1]]
        names = [f"{n} ({unit})" if unit else n for n, unit in zip(names, units, strict=True)]
    below = Counter(len(row) for row in rows[at + 1 :] if any(row))
    filled = max((_filled_width(row) for row in [names, *rows[at + 1 : at + 2]]), default=0)
    if at < 0 and below:
        filled = below.most_common(1)[0][0]
    elif len(names) > 1:
        # A cell beyond the header is a fault in its row, not a column.
        filled = min(filled, len(names))
    return Header(unique_names([*names, *[""] * filled][:filled]), rows[:top], at + 1, len(names))


def unique_names(names: Sequence[object]) -> tuple[str, ...]:
    """Headers, with a name for each unnamed column and a number for each repeat."""
    seen: Counter[str] = Counter()
    unique = []
    for position, header in enumerate(names, 1):
        text = label(header).lstrip("# ") or f"column {position}"
        seen[text] += 1
        unique.append(text if seen[text] == 1 else f"{text} {seen[text]}")
    return tuple(unique)


def _filled_width(row: Sequence[str]) -> int:
    return max((position for position, cell in enumerate(row, 1) if cell), default=0)


def shape_of(row: Sequence[str]) -> str:
    """A letter for each cell: date, number, text, or a space for none."""
    kinds = ((" ", ABSENT), ("d", DATE), ("n", NUMBER))
    cells = (unicodedata.normalize("NFKC", cell) for cell in row[:60])
    return "".join(next((k for k, form in kinds if re.match(form, c)), "t") for c in cells).rstrip()


def _above_data(rows: _Rows) -> int:
    """Walk up from the first typical row of data until its dates, or its numbers, stop."""
    shapes = [shape_of(row) for row in rows]
    valued = Counter(shape for shape in reversed(shapes) if "d" in shape or "n" in shape)
    if not valued:
        return max(range(len(rows)), key=lambda at: sum(map(bool, rows[at])))
    typical = valued.most_common(1)[0][0]
    anchor = typical.index("d" if "d" in typical else "n")

    def is_data(at: int) -> bool:
        shape = shapes[at]
        if not shape or shape[anchor : anchor + 1] == typical[anchor]:
            return True
        # A row with a damaged stamp, directly below a full row of names.
        alike = shape[:anchor] + shape[anchor + 1 :] == typical[:anchor] + typical[anchor + 1 :]
        return alike and at > 0 and shapes[at - 1] == "t" * len(typical)

    at = shapes.index(typical)
    while at >= 0 and is_data(at):
        at -= 1
    return at


def _continues(above: Sequence[str], row: Sequence[str]) -> bool:
    """Whether `row` holds the units of the names above it."""
    names, cells = [c for c in above if c], [c for c in row if c]
    if len(names) < 2 or set(shape_of(above)) - {"t", " "}:
        return False
    units = sum(bool(unit_named(cell)) or cell[0] + cell[-1] in ("()", "[]") for cell in cells)
    covers = len(names) + (not above[0]) >= len(cells)
    return (units > 0 and (covers or len(set(cells)) < len(cells))) or len(names) > len(cells)


def _joined(above: Sequence[str], row: Sequence[str]) -> list[str]:
    """A merged cell's name is stored only above its first column."""
    spread = [*above, *[""] * (len(row) - len(above))]
    for at in range(1, len(spread)):
        spread[at] = spread[at] or spread[at - 1]
    return [
        f"{name} ({unit.strip('()[]')})" if name and unit else name or unit
        for name, unit in zip_longest(spread, row, fillvalue="")
    ]
