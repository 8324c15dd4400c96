"""Which file of a network folder is which table."""

import tomllib
from collections.abc import Sequence
from pathlib import Path

from loadprism.io.options import Source
from loadprism.io.tables.open import contents, stem
from loadprism.io.tables.table import error_in, listing, reading, words

TABLES = ("sites", "power", "weather", "weather_forecasts", "exclusions", "register", "overrides")
FOLDER_FORMAT = 1
FORMAT_FILE = "loadprism.toml"


def table_files(folder: Path) -> dict[str, Path]:
    """The tables that a folder holds, whatever their format and letter case."""
    found: dict[str, Path] = {}
    for path in contents(folder):
        name = words(stem(path)).replace(" ", "_")
        if name in TABLES and found.setdefault(name, path) != path:
            twins = listing([found[name].name, path.name])
            raise error_in(str(folder), f"{twins} are both the {name} table. Remove one.")
    return found


def tables_in(folder: Path) -> dict[str, Source]:
    """Without a power table, the folder's other files are the power files."""
    if (marker := folder / FORMAT_FILE).exists():
        with reading(marker):
            version = tomllib.loads(marker.read_text("utf-8-sig")).get("format")
        if version != FOLDER_FORMAT:
            raise error_in(str(marker), f"format {version!r} needs a newer loadprism. Upgrade it.")
    tables = table_files(folder)
    if not tables:
        return {"power": folder}
    others = [p for p in contents(folder) if p.is_file() and p not in tables.values()]
    others = [path for path in others if words(stem(path)) != "origins"]
    if "power" not in tables and not others:
        raise error_in(str(folder), "it has no power table. Add power.csv or power.parquet.")
    return {"power": others, **tables}


def refuse_to_overwrite(folder: Path, inputs: Sequence[Path]) -> None:
    """Saving must not replace its own input, or leave two files for one table."""
    sources = {path.resolve() for path in inputs}
    for name, path in table_files(folder).items() if folder.is_dir() else ():
        if path.name != f"{name}.parquet" or sources & {path.resolve(), folder.resolve()}:
            raise error_in(str(folder), f"it already holds {path.name}. Save to another folder.")
