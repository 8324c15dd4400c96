"""National Grid Electricity Distribution's JSON feed: one series to a file, with its place."""

from dataclasses import replace
from datetime import UTC
from pathlib import Path
from typing import Any

from loadprism.io.names import Names, label
from loadprism.io.power.table import PowerFile, power_unit, read_power_table
from loadprism.io.reading import Reading
from loadprism.io.sites import KINDS, id_in
from loadprism.io.tables.open import read_json, records_table
from loadprism.io.tables.table import error_in, meaning, words
from loadprism.io.time.timeline import Clock


def read_power_json(path: Path, reading: Reading) -> PowerFile:
    """The feed, or a plain list of rows."""
    document = read_json(path)
    if isinstance(document, list):
        return read_power_table(records_table(path, document, reading.options), reading, Names())
    header: dict[str, Any] = {}
    if isinstance(document, dict):
        header = {words(key).replace(" ", ""): value for key, value in document.items()}
    if "data" not in header:
        raise error_in(
            str(path), "it has no 'data' list. Power in JSON is NGED's feed, or a list of rows."
        )
    if header.get("units"):
        options = reading.options.copy()
        options["unit"] = power_unit(header["units"], str(path)).name
        reading = replace(reading, options=options)
    if header["data"]:
        table = records_table(path, header["data"], reading.options)
        file = read_power_table(table, reading, Names())
    else:
        file = PowerFile({("", ""): []}, f"{path}: the meter was silent.", Clock(UTC))
    name = label(header.get("timeseriesname"))
    details = {
        "latitude": header.get("latitude"),
        "longitude": header.get("longitude"),
        "kind": meaning(label(header.get("timeseriestype")) or "unknown", KINDS),
        "id": id_in(label(header.get("timeseriesid"))),
    }
    series = {(site or name, part): channels for (site, part), channels in file.series.items()}
    # Export is positive at a customer's site. Elsewhere, a generator's output counts as negative.
    where = words(label(header.get("substationtype")))
    turned = "customer" in where or bool(where and details["kind"])
    return replace(file, series=series, details=details, revises=True, export_positive=turned)
