"""Replace a network folder's tables, and keep the files that the user brought."""

import hashlib
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from loadprism.io.atomic import atomic_folder
from loadprism.io.folder import table_files, table_parts

ORIGINALS = "_originals"
"""A folder whose name starts with an underscore is not read as part of the network."""


@contextmanager
def replacing_tables(folder: Path, kept: list[Path]) -> Iterator[Path]:
    """An empty folder whose tables take the place of the network's, if the block succeeds.

    The user's own files may hold what a rewrite drops: other columns, or a finer step. They are
    put aside, and `kept` says where.
    """
    with atomic_folder(folder) as stage:
        yield stage
        written, parts = table_files(stage), table_parts(folder)
        earlier = [path for name in written for path in parts.get(name, ())]
        for path in written.values():
            _receipt(path).write_text(_digest(path), "ascii")
        kept += [_keep(path, folder / ORIGINALS) for path in earlier if _is_users(path)]
    for path in earlier:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        elif not any(path.samefile(folder / new.name) for new in written.values()):
            path.unlink()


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
