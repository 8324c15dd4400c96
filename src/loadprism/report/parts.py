"""The parts that every page is made of. `templates/parts.html` lays them out."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from loadprism.network.units import UNKNOWN, Scale


class Cell(NamedTuple):
    text: str
    note: str = ""
    value: float = math.nan
    """What a listing sorts it by."""
    link: str = ""
    tone: str = ""
    """Makes it a badge: `good`, `warn`, `bad` or `plain`."""

    def __str__(self) -> str:
        return f"{self.text} ({self.note})" if self.note else self.text


type Row = Sequence[Cell | str]


class Table(NamedTuple):
    """The first `labels` columns are words, and the rest numbers."""

    header: Sequence[str]
    rows: Sequence[Row]
    labels: int = 1
    title: str = ""
    note: str = ""

    def texts(self) -> list[list[str]]:
        return [[str(cell) for cell in row] for row in self.rows]


class Tile(NamedTuple):
    label: str
    figure: str
    unit: str = ""
    note: str = ""
    badge: Cell | None = None


class Ranged(NamedTuple):
    label: Cell | str
    text: str
    point: float
    range: tuple[float, float] | None = None
    target: tuple[float, float] | None = None
    tone: str = ""


class Ranges(NamedTuple):
    """Rows on one axis, which starts at zero or below it."""

    rows: Sequence[Ranged]
    highest: float = 0.0

    def placed(self, start: float, end: float | None = None) -> str:
        """As CSS."""
        values = [
            v for row in self.rows for v in (row.point, *(row.range or ()), *(row.target or ()))
        ]
        values = [value for value in (0, self.highest, *values) if math.isfinite(value)]
        low, span = min(values), max(values) - min(values) or 1
        width = "" if end is None else f"; width: {(end - start) / span:.1%}"
        return f"left: {(start - low) / span:.1%}{width}"


class Drawn(NamedTuple):
    """The data of one of the parts that the page's script draws."""

    part: str
    spec: dict[str, Any]


def power_cell(scale: Scale, mw: float, *range_mw: float, unit: str = "MW") -> Cell:
    return Cell(scale.text(mw, unit), scale.between(*range_mw) if range_mw else "", mw)


def share_cell(share: float, style: str = "z.0%") -> Cell:
    return Cell(format(share, style) if math.isfinite(share) else UNKNOWN, value=share)


def listing(
    key: str, noun: str, header: Sequence[str], rows: Iterable[Row], labels: int = 1
) -> Drawn:
    """A table of any length that sorts and searches. `key` names its state in the address."""
    cells = [[_json(Cell(each) if isinstance(each, str) else each) for each in row] for row in rows]
    spec = {"key": key, "noun": noun, "header": header, "rows": cells, "labels": labels}
    return Drawn("listing", spec)


def _json(cell: Cell) -> dict[str, str | float]:
    words = {name: text for name, text in cell._asdict().items() if isinstance(text, str) and text}
    value = {"value": float(f"{cell.value:.10g}")} if math.isfinite(cell.value) else {}
    return {"text": "", **words, **value}
