"""Choose the reader for a file, a folder or a frame."""

import json
import os
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from loadprism.io import limits
from loadprism.io.options import ReadOptions, Source
from loadprism.io.tables import columnar
from loadprism.io.tables.delimited import read_delimited
from loadprism.io.tables.numbers import matches
from loadprism.io.tables.table import Batch, Table, error_in, listing, reading
from loadprism.io.tables.workbook import is_workbook, read_workbook
from loadprism.network.errors import InputError

_WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_PARQUET = {".parquet", ".pq"}
DATA = {".csv", ".tsv", ".txt", ".gz", ".json", ".nc", ".nc4"} | _WORKBOOKS | _PARQUET
_UNREAD = {".zip": "Unpack it first.", ".grib": "Download it as NetCDF.", ".pdf": "Export a table."}


def open_table(
    source: Source, role: str, options: ReadOptions, expected: str | None = None
) -> Table:
    """`role` names a frame in messages; `expected` matches the words of known headers."""
    if not isinstance(source, Path):
        table = columnar.read_frame(f"the {role} frame", source)
    elif source.is_dir():
        table = columnar.read_dataset(source)
    elif suffix(source) in _UNREAD:
        raise error_in(str(source), f"this kind of file is not read. {_UNREAD[suffix(source)]}")
    elif suffix(source) in _PARQUET:
        table = columnar.read_parquet(source)
    elif suffix(source) in _WORKBOOKS and is_workbook(source):
        table = read_workbook(source, expected, options.get("sheet"))
    else:
        with reading(source, LookupError):
            table = read_delimited(source, expected, options.get("encoding"))
    return replace(table, options=options)


def sources_in(source: Source) -> list[Source]:
    """The files, datasets and frames that `source` stands for."""
    if isinstance(source, list | tuple):
        return [each for part in source for each in sources_in(part)]
    if columnar.is_frame(source):
        return [source]
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"Expected a path or a frame, not a {type(source).__name__}.")
    path = Path(source).expanduser()
    if not path.exists():
        raise error_in(str(path), "there is no such file or folder. Check the path.")
    if not path.is_dir() or columnar.is_dataset(path):
        return [path]
    found = contents(path)
    # A feed keeps its files a few folders down, one folder for each window of time.
    if files := list(filter(Path.is_file, found)) or sources_in(list(filter(contents, found))):
        return files
    raise error_in(str(path), "the folder holds no CSV, Excel, Parquet, JSON or NetCDF file.")


def contents(folder: Path, suffixes: Collection[str] = DATA) -> list[Path]:
    """Data files and folders, without those that editors, systems and people leave beside them."""
    with reading(folder):
        return sorted(
            path
            for path in folder.iterdir()
            if (path.is_dir() or suffix(path) in suffixes)
            and not path.name.lower().startswith((".", "~$", "_", "readme", "licen"))
        )


def suffix(source: Source) -> str:
    return source.suffix.lower() if isinstance(source, Path) else ""


def stem(path: Path) -> str:
    return Path(path.stem).stem if suffix(path) == ".gz" else path.stem


def read_json(path: Path) -> Any:
    with reading(path, RecursionError):
        if path.stat().st_size > limits.JSON_BYTES:
            limit = f"{limits.JSON_BYTES / 1e6:.0f} MB"
            raise error_in(str(path), f"the limit for JSON is {limit}. Split it, or save as CSV.")
        return json.loads(path.read_bytes())


def records_table(path: Path, rows: object, options: ReadOptions) -> Table:
    """JSON's list of objects, in which a number may also be text."""
    if not isinstance(rows, list) or not rows or not all(isinstance(row, dict) for row in rows):
        raise error_in(str(path), "it has no rows of readings. Export the data again.")
    return replace(columnar.read_frame(str(path), pd.DataFrame(rows)), options=options)


def read_small_table(
    source: Source, role: str, options: ReadOptions, expected: str
) -> tuple[Table, Batch]:
    """The table, and its rows without blank ones, comments and totals."""
    sources = sources_in(source)
    if len(sources) > 1:
        raise InputError(f"The {role} table is {listing(map(str, sources))}. Keep only one.")
    table = open_table(sources[0], role, options, expected)
    empty = pa.table({name: pa.array([], pa.string()) for name in table.columns})
    batches = list(table.batches()) or [Batch(empty, np.empty(0, np.int64))]
    rows = Batch(
        pa.concat_tables(batch.cells for batch in batches),
        np.concatenate([batch.rows for batch in batches]),
    )
    joined = pc.binary_join_element_wise(*map(rows.text, table.columns), "\t")
    return table, rows.take(~matches(joined, r"(?i)^([-\s]*$|# |```|\t*(grand )?total(\t|$))"))


def required(table: Table, name: str, pattern: str | None = None) -> str:
    if column := table.find(pattern or name):
        return column
    raise table.error(f"it has no column {name!r} (it has {listing(table.columns)}). Add one.")
