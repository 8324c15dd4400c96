"""Tables whose columns are already typed: Parquet, Delta, and frames in memory."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from loadprism.io.tables.header import unique_names
from loadprism.io.tables.table import Batch, Table, numbered, reading
from loadprism.network.errors import import_extra

_Parts = Callable[[int], Iterable[pa.RecordBatch]]
_BATCH_CELLS = 3_000_000


def read_parquet(path: Path) -> Table:
    with reading(path):
        names = pq.read_schema(path).names

    def parts(rows: int) -> Iterator[pa.RecordBatch]:
        with reading(path), pq.ParquetFile(path, pre_buffer=False) as file:
            yield from file.iter_batches(rows)

    return replace(_table(str(path), names, parts), parquet=path)


def is_dataset(folder: Path) -> bool:
    """Whether a folder is one table: Delta, or Parquet partitioned as `site=.../`."""
    return (folder / "_delta_log").is_dir() or any(folder.glob("*=*/"))


def read_dataset(folder: Path) -> Table:
    if (folder / "_delta_log").is_dir():
        deltalake = import_extra("deltalake", "delta")
        with reading(folder, deltalake.exceptions.DeltaError):
            dataset = deltalake.DeltaTable(folder).to_pyarrow_dataset()
    else:
        import pyarrow.dataset

        # A partition's name is text: `site=007` is not site 7.
        keys = {part.name.partition("=")[0]: pa.string() for part in folder.rglob("*=*/")}
        hive = pyarrow.dataset.partitioning(pa.schema(keys), flavor="hive")
        with reading(folder):
            dataset = pyarrow.dataset.dataset(folder, partitioning=hive)

    def parts(rows: int) -> Iterator[pa.RecordBatch]:
        with reading(folder):
            for fragment in dataset.get_fragments():
                yield from fragment.to_batches(dataset.schema, batch_size=rows, batch_readahead=1)

    return _table(str(folder), dataset.schema.names, parts)


def is_frame(source: object) -> bool:
    lazy_polars = hasattr(type(source), "collect")
    return lazy_polars or hasattr(type(source), "__arrow_c_stream__")


def read_frame(name: str, frame: Any, first_row: int = 1) -> Table:
    """A pandas frame or series, or anything that speaks Arrow, such as a Polars frame."""
    if isinstance(frame, pd.Series | pd.DataFrame):
        cells = _from_pandas(pd.DataFrame(frame))
    else:
        cells = pa.table(frame.collect() if hasattr(frame, "collect") else frame)
    return _table(name, cells.column_names, cells.combine_chunks().to_batches, first_row)


def _from_pandas(frame: pd.DataFrame) -> pa.Table:
    if any(frame.index.names) or not pd.api.types.is_integer_dtype(frame.index):
        frame = frame.reset_index(allow_duplicates=True)
    columns = [
        pa.array(column.astype("str") if column.dtype == object else column, from_pandas=True)
        for _, column in frame.items()
    ]
    return pa.table(columns, [str(name) for name in frame.columns])


def _table(name: str, headers: list[str], parts: _Parts, first_row: int = 1) -> Table:
    columns = unique_names(headers)

    def batches() -> Iterator[Batch]:
        rows = max(1000, _BATCH_CELLS // max(len(columns), 1))
        return numbered((plain(pa.table(part), columns) for part in parts(rows)), first_row)

    return Table(name, columns, batches)


def plain(cells: pa.Table, names: Iterable[str]) -> pa.Table:
    """Cells under the table's names, with Arrow's many kinds of text as one."""
    columns = []
    for column in cells.columns:
        if pa.types.is_dictionary(column.type):
            column = column.cast(pa.dictionary(pa.int32(), pa.string()))
        elif pa.types.is_string_view(column.type) or pa.types.is_large_string(column.type):
            column = column.cast(pa.string())
        elif pa.types.is_nested(column.type) or "binary" in str(column.type):
            column = pa.nulls(len(column), pa.string())
        columns.append(column)
    return pa.table(columns, list(names))
