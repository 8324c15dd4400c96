"""No output may take the place of an input, or of a network folder's table."""

from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from loadprism.io.folder import FORMAT_FILE, table_named
from loadprism.network.errors import InputError

type Inputs = Sequence[Path]
"""The files and folders that a command reads."""
_REMEDY = "Nothing was written. Choose another place for the output."


def refuse_to_overwrite(outputs: Iterable[Path], inputs: Inputs) -> None:
    """With no `inputs`, the caller is one whose job is to write tables."""
    if not inputs:
        return
    read = [path.expanduser().resolve() for path in inputs]
    files = {_identity(path) for path in read if path.exists()}
    tables_in = cache(_tables_in)
    for output in outputs:
        if output.exists() and _identity(output) in files:
            raise InputError(f"{output} is also an input of this command. {_REMEDY}")
        for path in {output.parent.resolve() / output.name, output.resolve()}:
            for place in (path, *path.parents[:-1]):
                folder, is_read = place.parent, place.parent in read
                is_table = table_named(place) or place.name == FORMAT_FILE
                if is_table and _is_network(tables_in(folder), is_read):
                    raise InputError(f"{output} is a table of the network {folder}. {_REMEDY}")
                if is_read and place == path and "power" not in tables_in(folder):
                    raise InputError(f"Every file in {folder} is read as an input. {_REMEDY}")


def _identity(path: Path) -> tuple[int, int]:
    """The same for every link to a file, and every spelling of its name."""
    status = path.stat()
    return status.st_dev, status.st_ino


def _tables_in(folder: Path) -> set[str]:
    return {table for path in folder.glob("*") if (table := table_named(path))}


def _is_network(tables: set[str], is_read: bool) -> bool:
    return is_read or "sites" in tables or ("power" in tables and len(tables) > 1)
