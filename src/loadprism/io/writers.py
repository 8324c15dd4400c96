"""Tables as CSV or Parquet, and names as file names. Users' text stays text in each."""

import hashlib
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from loadprism.network.errors import InputError

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")


def safe_name(name: str) -> str:
    """A file name for any text, distinct for distinct texts even where case is ignored."""
    readable = re.sub(r"[^a-z0-9]+", "-", name.lower())[:40].strip("-") or "site"
    return f"{readable}-{hashlib.sha256(name.encode()).hexdigest()[:10]}"


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write CSV in which a spreadsheet runs nothing: `=1+1` is saved as `'=1+1`."""
    with _csv_stream(path) as append:
        append(table)


@contextmanager
def table_stream(path: Path) -> Iterator[Callable[[pd.DataFrame | pa.Table], None]]:
    """A function that appends rows to a new CSV or Parquet file, chosen by its suffix."""
    streams = {".csv": _csv_stream, ".parquet": _parquet_stream}
    if path.suffix.lower() not in streams:
        raise InputError(f"Cannot write {path.name}: end its name with .csv or .parquet.")
    with streams[path.suffix.lower()](path) as append:
        yield append


@contextmanager
def _csv_stream(path: Path) -> Iterator[Callable[[pd.DataFrame | pa.Table], None]]:
    def append(rows: pd.DataFrame | pa.Table) -> None:
        table = rows if isinstance(rows, pd.DataFrame) else rows.to_pandas()
        texts = table.select_dtypes(["object", "string", "category"])
        inert = {name: _inert(texts[name]) for name in texts.columns}
        table.assign(**inert).to_csv(file, index=False, header=not file.tell())

    with path.open("w", encoding="utf-8", newline="") as file:
        yield append


def _inert(column: "pd.Series[str]") -> "pd.Series[str]":
    risky = [text for text in column.unique() if isinstance(text, str) and _FORMULA.match(text)]
    return column.astype(object).replace({text: f"'{text}" for text in risky}) if risky else column


@contextmanager
def _parquet_stream(path: Path) -> Iterator[Callable[[pd.DataFrame | pa.Table], None]]:
    writer: pq.ParquetWriter | None = None

    def append(rows: pd.DataFrame | pa.Table) -> None:
        nonlocal writer
        table = (
            pa.Table.from_pandas(rows, preserve_index=False)
            if isinstance(rows, pd.DataFrame)
            else rows
        )
        writer = writer or stack.enter_context(_parquet_writer(path, table.schema))
        writer.write_table(table.cast(writer.schema))

    with ExitStack() as stack:
        yield append


def _parquet_writer(path: Path, schema: pa.Schema) -> pq.ParquetWriter:
    """Dictionaries suit only text: on measurements they cost time and save nothing."""
    times = [field.name for field in schema if pa.types.is_timestamp(field.type)]
    floats = [field.name for field in schema if pa.types.is_floating(field.type)]
    return pq.ParquetWriter(
        path,
        schema,
        compression="zstd",
        store_schema=False,  # so that categories are read back as plain text
        use_dictionary=[name for name in schema.names if name not in times + floats],
        column_encoding=dict.fromkeys(times, "DELTA_BINARY_PACKED"),
        write_statistics=[name for name in schema.names if name not in floats],
    )
