"""What each provider's export says above its header, or leaves to its documentation."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, tzinfo

from loadprism.io.options import Stamp
from loadprism.io.tables.table import Table, words
from loadprism.io.time.zones import fixed_offset
from loadprism.io.units import Unit, bracketed_unit, known_unit
from loadprism.network.grid import HOUR_S

_Position = tuple[float, float]

ERA5_UNITS = {
    **dict.fromkeys(["t2m", "d2m"], "K"),
    **dict.fromkeys(["u10", "v10", "u100", "v100"], "m/s"),
    "ssrd": "J/m²",
    "sp": "Pa",
    "tcc": "fraction",
}


@dataclass(frozen=True)
class Provider:
    """Conventions that the user need not state. None leaves one to the table or the user."""

    name: str | None = None
    zone: tzinfo | None = None
    stamp: Stamp | None = None
    """Whether the stamp of irradiance opens or closes its period."""
    cells: Mapping[str, _Position] = field(default_factory=dict)
    """The place, or with several, each under its `location_id`."""
    units: Mapping[str, Unit | None] = field(default_factory=dict)
    """If given, only these columns are read."""
    ghi_parts: tuple[str, ...] = ()
    """Columns that add up to global horizontal irradiance, in W/m²."""
    shift_s: int = 0


def provider_of(table: Table) -> Provider:
    above = "\n".join(" ".join(row) for row in table.preamble)
    recognisers: list[Callable[[Table, str], Provider | None]]
    recognisers = [_open_meteo, _cams, _nasa_power, _pvgis, _era5]
    return next(filter(None, (each(table, above) for each in recognisers)), Provider())


def number_in(text: str) -> float:
    return float(text.replace(",", ".").replace("−", "-"))


def _place(above: str) -> dict[str, _Position]:
    found = [
        re.search(rf"(?i){name}\b[ :]*(?:\(.*?\))?[ :]*([-−]?\d+[.,]?\d*)", above)
        for name in ("latitude", "longitude")
    ]
    return {"": (number_in(found[0][1]), number_in(found[1][1]))} if found[0] and found[1] else {}


def _open_meteo(table: Table, above: str) -> Provider | None:
    """Stamps keep one offset, whatever the zone's name; radiation is the preceding hour's."""
    rows = [row for row in table.preamble if any(row)]
    at = next((i for i, row in enumerate(rows) if "utc offset seconds" in map(words, row)), None)
    if at is None:
        return None
    try:
        places = [dict(zip(map(words, rows[at]), row, strict=False)) for row in rows[at + 1 :]]
        places = [
            place
            for place in places
            if re.match(r"[-−]?\d", place.get("utc offset seconds", ""))
            and re.match(r"[-−]?\d+([.,]\d+)?$", place["latitude"])
        ]
        offsets = {number_in(place["utc offset seconds"]) for place in places}
        cells = {
            place.get("location id", ""): (
                number_in(place["latitude"]),
                number_in(place["longitude"]),
            )
            for place in places
        }
        (zone,) = map(fixed_offset, offsets)
    except (KeyError, ValueError) as fault:
        raise table.error(
            "the rows above the header do not give one UTC offset and a position for each place. "
            "Download it from Open-Meteo again, in GMT."
        ) from fault
    return Provider("Open-Meteo", zone, "end", cells)


def _cams(table: Table, above: str) -> Provider | None:
    if not table.find("observation period"):
        return None
    if re.search("(?i)time reference: true solar", above):
        raise table.error("it is stamped in true solar time. Ask CAMS for universal time.")
    columns = [table.find(name) for name in ("ghi", "dhi", "bni")]
    units = dict.fromkeys(filter(None, columns), known_unit("Wh/m²"))
    if not units:
        raise table.error("it has no all-sky GHI. Ask CAMS for cloud-free and actual weather.")
    return Provider("CAMS", UTC, "start", _place(above), units)


def _nasa_power(table: Table, above: str) -> Provider | None:
    """Local solar time is that of the nearest 15° meridian."""
    if "NASA/POWER" not in above:
        return None
    cells = _place(above)
    zone: tzinfo | None = None
    if re.search(r"in UTC\b", above):
        zone = UTC
    elif re.search(r"in LST\b", above) and cells:
        zone = fixed_offset(HOUR_S * round(cells[""][1] / 15))
    described = {words(line.partition(" ")[0]): line for line in above.splitlines()}
    units = {n: bracketed_unit(described.get(words(n), ""))[1] for n in table.columns}
    return Provider("NASA POWER", zone, "start", cells, units)


def _pvgis(table: Table, above: str) -> Provider | None:
    """Each hour's irradiance is stamped with the minute of the satellite's scan."""
    plane = [name for name in table.columns if re.fullmatch(r"g[bdr]? i", words(name))]
    if table.find("g h") and table.find("time utc"):
        raise table.error("it is a typical year, not real dates. Ask PVGIS for hourly data.")
    if not plane:
        return None
    if not re.search(r"Slope: 0 deg", above):
        raise table.error(
            "its irradiance is on a tilted plane, and horizontal irradiance is needed. "
            "Ask PVGIS for hourly data with a fixed slope of 0°."
        )
    minute = table.head.text(table.columns[0])[0].as_py()[-2:]
    shift_s = -60 * int(minute) if minute.isdigit() else 0
    return Provider("PVGIS", UTC, "start", _place(above), ghi_parts=tuple(plane), shift_s=shift_s)


def _era5(table: Table, above: str) -> Provider | None:
    """The Climate Data Store's time series as CSV, which names no units."""
    units = {name: known_unit(unit) for name, unit in ERA5_UNITS.items() if name in table.columns}
    return (
        Provider("ERA5", UTC, "end", units=units)
        if units and "valid_time" in table.columns
        else None
    )
