"""Tables as CSV, Parquet or workbooks, and names as file names. Users' text stays text in each."""

import hashlib
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from loadprism.network.errors import InputError

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
SHEET_ROWS = 2**20 - 1
_COLUMN_WIDTH = 17
_WORKBOOK = {
    "constant_memory": True,
    "default_date_format": "yyyy-mm-dd hh:mm",
    "nan_inf_to_errors": True,
}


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
    """A function that appends rows to a new file, whose suffix says its format."""
    streams = {".csv": _csv_stream, ".parquet": _parquet_stream, ".xlsx": _workbook_stream}
    if path.suffix.lower() not in streams:
        raise InputError(f"Cannot write {path.name}: end its name with .csv, .parquet or .xlsx.")
    with streams[path.suffix.lower()](path) as append:
        yield append


@contextmanager
def _csv_stream(path: Path) -> Iterator[Callable[[pd.DataFrame | pa.Table], None]]:
    def append(rows: pd.DataFrame | pa.Table) -> None:
        table = rows if isinstance(rows, pd.DataFrame) else rows.to_pandas()
        table = table.set_axis(_inert(pd.Series(table.columns, dtype=object)), axis=1)
        texts = table.select_dtypes(["object", "string", "category"])
        inert = {name: _inert(texts[name]) for name in texts.columns}
        table.assign(**inert).to_csv(file, index=False, header=not file.tell())

    with path.open("w", encoding="utf-8", newline="") as file:
        yield append


def _inert(column: pd.Series[str]) -> pd.Series[str]:
    risky = [text for text in column.unique() if isinstance(text, str) and _FORMULA.match(text)]
    return column.astype(object).replace({text: f"'{text}" for text in risky}) if risky else column


def write_tables(tables: Mapping[str, pd.DataFrame], folder: Path, xlsx: bool = False) -> None:
    """Each as CSV. With `xlsx`, each of them and of the folder's Parquet files that fits a sheet
    is also a workbook."""
    for name, table in tables.items():
        write_csv(table, folder / f"{name}.csv")
    large = (p for p in folder.glob("*.parquet") if pq.read_metadata(p).num_rows <= SHEET_ROWS)
    for name, table in (
        {**tables, **{p.stem: pd.read_parquet(p) for p in large}}.items() if xlsx else ()
    ):
        if len(table) <= SHEET_ROWS:
            with _workbook_stream(folder / f"{name}.xlsx") as append:
                append(table)


def require_room(path: Path, rows: int) -> None:
    if path.suffix.lower() == ".xlsx" and rows > SHEET_ROWS:
        raise InputError(
            f"{path.name} would need {rows:,} rows or more, and a sheet holds {SHEET_ROWS:,}. End "
            "its name with .csv or .parquet."
        )


@contextmanager
def _workbook_stream(path: Path) -> Iterator[Callable[[pd.DataFrame | pa.Table], None]]:
    """A cell has no time zone, so times are written as UTC."""
    import xlsxwriter

    written = 0

    def append(rows: pd.DataFrame | pa.Table) -> None:
        nonlocal written
        table = rows if isinstance(rows, pd.DataFrame) else rows.to_pandas()
        require_room(path, written + len(table))
        if not written:
            sheet.set_column(0, table.shape[1] - 1, _COLUMN_WIDTH)
            for column, name in enumerate(table.columns):
                sheet.write_string(0, column, name)
        columns = [_cells(column) for _, column in table.items()]
        for written, cells in enumerate(zip(*columns, strict=True), written + 1):  # noqa: B020
            for column, cell in enumerate(cells):
                if cell is not None:
                    (sheet.write_string if isinstance(cell, str) else sheet.write)(
                        written, column, cell
                    )

    with path.open("wb") as file, xlsxwriter.Workbook(file, _WORKBOOK) as book:
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        yield append


def _cells(column: pd.Series[Any]) -> list[object]:
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        column = column.dt.tz_convert(None)
    elif column.dtype == "float32":  # without the digits that widening would invent
        column = column.astype(str).astype("float64")
    return column.astype(object).where(column.notna(), None).tolist()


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
