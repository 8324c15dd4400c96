"""Which file of a network folder is which table."""

import re
import tomllib
from pathlib import Path

from loadprism.io.options import ReadOptions, Source
from loadprism.io.tables.columnar import is_dataset
from loadprism.io.tables.open import DATA, contents, sources_in, stem, suffix
from loadprism.io.tables.table import error_in, listing, meaning, reading, words

TABLES = (
    "sites",
    "power",
    "weather",
    "weather_forecasts",
    "exclusions",
    "register",
    "overrides",
    "limits",
)
FOLDER_FORMAT = 1
FORMAT_FILE = "loadprism.toml"
SYNTHETIC = "Synthetic data"
"""Opens the README of an invented network, and the note that every page then shows."""
_PARTS = {
    "weather_forecasts": "weather forecasts?( .*)?",
    "weather": "weather( .*)?",
    "power": "power(?! forecast)( .*)?",
}
_NOT_READ = {".zip", ".xml", ".dat", ".grib", ".feather", ".arrow", ".h5"}


class Revisions(list[Path]):
    """The files of one table, of which a later one replaces the readings of an earlier one."""


def table_named(path: Path) -> str | None:
    """The table of which a file or folder of this name would be read as a part."""
    name = words(stem(path)).replace(" ", "_")
    return name if name in TABLES else meaning(stem(path), _PARTS)


def table_files(folder: Path) -> dict[str, Path]:
    """The tables that a folder holds, whatever their format and letter case."""
    found: dict[str, Path] = {}
    for path in contents(folder):
        name = words(stem(path)).replace(" ", "_")
        if name in TABLES and found.setdefault(name, path) != path:
            twins = listing([found[name].name, path.name])
            raise error_in(str(folder), f"{twins} are both the {name} table. Remove one.")
    return found


def table_parts(folder: Path) -> dict[str, Revisions]:
    """Every file of each table, such as `power.csv` and then `power_2021-01-11.csv`."""
    tables = {name: Revisions([path]) for name, path in table_files(folder).items()}
    # Numbers sort by their value, so that `power_10` follows `power_9`.
    for path in sorted(
        contents(folder), key=lambda p: re.sub(r"\d+", lambda n: n[0].zfill(20), p.name)
    ):
        if (name := meaning(stem(path), _PARTS)) and path not in tables.setdefault(
            name, Revisions()
        ):
            tables[name].append(path)
    return tables


def tables_in(folder: Path, options: ReadOptions, notes: list[str]) -> dict[str, Source]:
    """Without a power table, the folder's other files are the power files."""
    if (marker := folder / FORMAT_FILE).exists():
        with reading(marker):
            version = tomllib.loads(marker.read_text("utf-8-sig")).get("format")
        if version != FOLDER_FORMAT:
            raise error_in(str(marker), f"format {version!r} needs a newer loadprism. Upgrade it.")
    if (readme := folder / "README.md").is_file():
        with reading(readme):
            first = readme.read_text("utf-8", "replace").partition("\n")[0]
        notes += [first] * first.startswith(SYNTHETIC)
    tables: dict[str, Source] = {**table_parts(folder)}
    if not tables:
        return {"power": folder}
    taken = {path for paths in tables.values() for path in paths}
    others = [p for p in contents(folder, DATA | _NOT_READ) if words(stem(p)) != "origins"]
    others = without_weather([path for path in others if path not in taken], options)
    if "power" not in table_files(folder):
        loose = [path for path in others if suffix(path) in DATA or path.name == "timeseries"]
        if not loose and "power" not in tables:
            raise error_in(str(folder), "it has no power table. Add power.csv or power.parquet.")
        tables["power"] = [*tables.get("power", ()), *loose] if loose else tables["power"]
        others = [path for path in others if path not in loose]
    if unread := [path.name for path in others if path.is_file() or is_dataset(path)]:
        notes.append(
            f"Not read: {listing(unread)}. A table's files are named as in power_2024.csv."
        )
    return tables


def without_weather(sources: list[Source], options: ReadOptions) -> list[Source]:
    """The weather file may lie in the folder of power files."""
    given = [] if options.get("weather") is None else sources_in(options.get("weather"))
    taken = {each.resolve() for each in given if isinstance(each, Path)}
    return [each for each in sources if not (isinstance(each, Path) and each.resolve() in taken)]
