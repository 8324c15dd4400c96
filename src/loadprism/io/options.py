"""What a user can say about their files. Cheap to import, because `--help` needs it."""

from collections.abc import Sequence
from typing import Any, Literal, TypeAlias, TypedDict

Source: TypeAlias = Any
"""A network folder, a power file or a folder or list of them, a pandas or Polars frame,
a mapping from table name to frame or file, or a `Network`."""

Stamp: TypeAlias = Literal["start", "end"]
DateOrder: TypeAlias = Literal["dmy", "mdy", "ymd"]


class ReadOptions(TypedDict, total=False):
    """Each option applies where the files do not say. None is the same as leaving it out."""

    weather: Source
    """Weather files, folders or frames; several are merged."""
    lat: float | None
    lon: float | None
    timezone: str | None
    """The clock of stamps that have no offset: `UTC`, `Europe/London`, `+10:00`."""
    unit: str | None
    """W, kW, MW, GW, VA, kVA, MVA, or energy per period such as kWh."""
    column: str | Sequence[str] | None
    """The column or columns that hold power."""
    stamp: Stamp | None
    """Whether a stamp opens its period (the default) or closes it."""
    import_negative: bool
    weather_timezone: str | None
    weather_stamp: Stamp | None
    sum: bool
    """Add the series, such as a substation's transformers, into one site."""
    site: str | Sequence[str] | None
    """Keep only these sites."""
    date_order: DateOrder | None
    """How to read dates such as 01/02/2024 when no date in the column settles it."""
    decimal: Literal[".", ","] | None
    """The decimal mark, for numbers such as 1,234 when no number in the column settles it."""
    sheet: str | None
    """The sheet of a workbook."""
    kind: Literal["substation", "solar", "wind"] | None
    holidays: str | None
    """A country, or a country and subdivision: `GB-ENG`, `US-NY`, `DE`."""
