"""What each provider's export says above its header, or leaves to its documentation."""

import contextlib
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, tzinfo

from loadprism.io.options import Stamp
from loadprism.io.tables.table import Table, words
from loadprism.io.time.zones import fixed_offset
from loadprism.network.grid import HOUR_S

_Position = tuple[float, float]
_OPEN_METEO_PLACE = ("latitude", "longitude", "utc offset seconds")


@dataclass(frozen=True)
class Provider:
    """Conventions that the user need not state. None leaves one to the table or the user."""

    name: str | None = None
    zone: tzinfo | None = None
    stamp: Stamp | None = None
    """Whether the stamp of irradiance opens or closes its period."""
    columns: Mapping[str, str] = field(default_factory=dict)
    """By the words of a header, the header that would have said what it holds."""
    cells: Mapping[str, _Position] = field(default_factory=dict)
    """The place, or with several, each under its `location_id`."""
    shift_s: int = 0


def _in(unit: str, *headers: str) -> dict[str, str]:
    return {header: f"{header} ({unit})" for header in headers}


_ERA5 = _in("K", "t2m", "d2m") | _in("m/s", "u10", "v10", "u100", "v100") | _in("J/m²", "ssrd")
_PVGIS = dict.fromkeys(["g i", "gb i", "gd i", "gr i"], "ghi (W/m²)")
_PROVIDERS = {
    "observation period": Provider("CAMS", UTC, "start", _in("Wh/m²", "ghi", "dhi", "bni")),
    "nasa power": Provider("NASA POWER", stamp="start"),
    ",g[bdr]? i,": Provider("PVGIS", UTC, "start", _PVGIS),
    "(?=.*,valid time,).*,(t2m|d2m|ssrd|[uv]100?|sp|tcc),": Provider("ERA5", UTC, "end", _ERA5),
}
"""Each under words that its header, or the lines above it, hold."""
_REFUSALS = {
    "time reference true solar": "it is stamped in true solar time. Ask CAMS for universal time.",
    ",observation period,(?!(.*,)?(ghi|dhi|bni),)": "it has no all-sky GHI. "
    "Ask CAMS for cloud-free and actual weather.",
    ",time utc,.*,g h,": "it is a typical year, not real dates. Ask PVGIS for hourly data.",
    "^(?!.*slope 0 deg).*,g[bdr]? i,": "its irradiance is on a tilted plane, and horizontal "
    "irradiance is needed. Ask PVGIS for hourly data with a fixed slope of 0°.",
}


def provider_of(table: Table) -> Provider:
    above = "\n".join(" ".join(row) for row in table.preamble)
    text = ",".join(map(words, [above, *table.columns, ""]))
    if "utc offset seconds" in text.partition(",")[0]:
        return _open_meteo(table)
    for sign, reason in _REFUSALS.items():
        if re.search(sign, text):
            raise table.error(reason)
    known = next((p for sign, p in _PROVIDERS.items() if re.search(sign, text)), Provider())
    provider = replace(known, cells=_place(above)) if known.name else known
    if provider.name == "PVGIS":
        # Each hour's irradiance is stamped with the minute of the satellite's scan.
        minute = table.head.text(table.columns[0])[0].as_py()[-2:]
        return replace(provider, shift_s=-60 * int(minute) if minute.isdigit() else 0)
    if provider.name == "NASA POWER" and " in lst " in text and provider.cells:
        # Local solar time is that of the nearest 15° meridian.
        return replace(provider, zone=fixed_offset(HOUR_S * round(provider.cells[""][1] / 15)))
    return replace(provider, zone=UTC) if re.search("nasa power.* in utc ", text) else provider


def number_in(text: str) -> float:
    return float(text.replace(",", ".").replace("−", "-"))


def _place(above: str) -> dict[str, _Position]:
    north, east = (
        re.search(rf"(?i){name}\b[ :]*(?:\(.*?\))?[ :]*([-−]?\d+[.,]?\d*)", above)
        for name in ("latitude", "longitude")
    )
    return {"": (number_in(north[1]), number_in(east[1]))} if north and east else {}


def _open_meteo(table: Table) -> Provider:
    """Stamps keep one offset, whatever the zone's name; radiation is the preceding hour's."""
    names: list[str] = []
    cells, offsets = {}, set()
    for row in table.preamble:
        names = names if "utc offset seconds" in names else list(map(words, row))
        place = dict(zip(names, row, strict=False))
        with contextlib.suppress(KeyError, ValueError):
            north, east, offset = (number_in(place[key]) for key in _OPEN_METEO_PLACE)
            cells[place.get("location id", "")] = north, east
            offsets.add(offset)
    if len(offsets) != 1:
        raise table.error(
            "the rows above the header do not give one UTC offset and a position for each place. "
            "Download it from Open-Meteo again, in GMT."
        )
    return Provider("Open-Meteo", fixed_offset(offsets.pop()), "end", cells=cells)
