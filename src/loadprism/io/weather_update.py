"""Replace a network folder's weather tables, and keep the files that the user brought."""

import hashlib
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from loadprism.io.atomic import atomic_folder
from loadprism.io.folder import table_files
from loadprism.io.save import save_weather
from loadprism.network.nearest import Place

ORIGINALS = "_originals"
"""A folder whose name starts with an underscore is not read as part of the network."""


def replace_weather(folder: Path, tables: Mapping[str, Mapping[Place, pd.DataFrame]]) -> list[Path]:
    """Write each table as Parquet, and return where the user's own files were put.

    Those may hold what a rewrite drops: other columns, or a finer step.
    """
    earlier = {name: path for name, path in table_files(folder).items() if name in tables}
    with atomic_folder(folder) as stage:
        for name, places in tables.items():
            path = stage / f"{name}.parquet"
            save_weather(places, list(places), path, "period_start", None)
            _receipt(path).write_text(_digest(path), "ascii")
        kept = [_keep(path, folder / ORIGINALS) for path in earlier.values() if _is_users(path)]
    for name, path in earlier.items():
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        elif not path.samefile(folder / f"{name}.parquet"):
            path.unlink()
    return kept


def _receipt(table: Path) -> Path:
    return table.with_name(f".{table.name}.sha256")


def _digest(table: Path) -> str:
    with table.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _is_users(table: Path) -> bool:
    receipt = _receipt(table)
    return not (receipt.exists() and receipt.read_text("ascii") == _digest(table))


def _keep(table: Path, originals: Path) -> Path:
    originals.mkdir(exist_ok=True)
    copy = originals / table.name
    if copy.exists():
        copy = Path(tempfile.mkdtemp(prefix="later-", dir=originals)) / table.name
    (shutil.copytree if table.is_dir() else shutil.copy2)(table, copy)
    return copy
