"""Split a table by site or place, so that one can be read without the rest.

A large Parquet file that is already grouped is read in place. Anything else is parsed once onto
a spill, which moves from memory to a temporary file when it grows.
"""

import functools
import tempfile
import threading
import weakref
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from loadprism.io import limits
from loadprism.io.names import label
from loadprism.io.tables.columnar import plain
from loadprism.io.tables.table import Batch, Table, listing, reading
from loadprism.network.arrays import Ints
from loadprism.network.errors import InputError

type Records = NDArray[np.void]
type Key = tuple[str, ...]
type Parse = Callable[[Batch], tuple[Batch, Mapping[str, Records]]]
"""The rows that hold data, and for each channel one record, or row of records, for each."""
type Parts = dict[tuple[Key, str], Callable[[], Records]]

_SPILL_MEMORY_BYTES = 1 << 28
_LARGE_ROWS = 3_000_000
_MOST_KEYS = 10 * limits.SITES


class SpillFile:
    """Records kept until their site is asked for."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_SPILL_MEMORY_BYTES)  # noqa: SIM115
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def put(self, records: Records) -> int:
        """Returns the position of the first byte."""
        try:
            position = self._file.seek(0, 2)
            self._file.write(records.reshape(-1).view(np.uint8).data)
        except OSError as fault:
            raise InputError(
                f"{tempfile.gettempdir()}: a large input is sorted here, which failed ({fault}). "
                "Free some space, or set TMPDIR to another folder."
            ) from fault
        return position

    def get(self, spans: Sequence[int], dtype: np.dtype[np.void]) -> Records:
        """`spans` alternates positions and sizes, in bytes."""
        raw, filled = np.empty(sum(spans[1::2]), np.uint8), 0
        with self._lock:
            for position, size in zip(spans[::2], spans[1::2], strict=True):
                self._file.seek(position)
                filled += self._file.readinto(raw[filled : filled + size].data)
        return raw.view(dtype)


def partition(
    table: Table, keys: Sequence[str], channels: Sequence[str], parse: Parse, spill: SpillFile
) -> Parts:
    """For each value of the `keys` columns and each channel, a function that reads its records."""
    if keys and table.parquet and (parts := _in_place(table, table.parquet, keys, channels, parse)):
        return parts
    spans: dict[tuple[Key, str], array[int]] = defaultdict(lambda: array("q"))
    dtype: np.dtype[Any] = np.dtype(np.void)
    for batch, parsed in map(parse, _read_ahead(table.batches())):
        if not len(batch):
            continue
        order, runs = _runs([batch[key] for key in keys], len(batch))
        for channel, records in parsed.items():
            dtype, row_bytes = records.dtype, records.nbytes // len(batch)
            position = spill.put(records if order is None else records.take(order, axis=0))
            for key, start, stop in runs:
                spans[key, channel].extend(
                    (position + start * row_bytes, (stop - start) * row_bytes)
                )
        if len(spans) > _MOST_KEYS:
            raise table.error(
                f"{listing(keys)} take over {_MOST_KEYS:,} values; the limit is "
                f"{limits.SITES:,} sites. Split the file."
            )
    return {part: functools.partial(spill.get, where, dtype) for part, where in spans.items()}


def _read_ahead(batches: Iterator[Batch]) -> Iterator[Batch]:
    """The next batch is read on another core while this one is parsed."""
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(next, batches, None)
        while (batch := coming.result()) is not None:
            coming = reader.submit(next, batches, None)
            yield batch


def _runs(columns: list[pa.Array], size: int) -> tuple[Ints | None, list[tuple[Key, int, int]]]:
    """The order that groups rows by key (None if they are grouped), and each key's range."""
    if not columns:
        return None, [((), 0, size)]
    codes = key_codes(columns)
    order = None
    if np.count_nonzero(codes[1:] != codes[:-1]) > size // 1000:
        order = np.argsort(codes.astype(np.min_scalar_type(codes.max())), kind="stable")
        codes = codes[order]
    starts = np.append(0, np.flatnonzero(codes[1:] != codes[:-1]) + 1)
    firsts = starts if order is None else order[starts]
    keys = zip(
        *(map(_key_label, column.take(firsts).to_pylist()) for column in columns), strict=True
    )
    return order, list(zip(keys, starts.tolist(), [*starts[1:].tolist(), size], strict=True))


_key_label = functools.lru_cache(_MOST_KEYS)(label)


def key_codes(columns: Sequence[pa.Array]) -> Ints:
    """Integers that are equal where all of the columns are."""
    combined = None
    for column in columns:
        encoded = column if pa.types.is_dictionary(column.type) else column.dictionary_encode()
        count = len(encoded.dictionary)
        codes = encoded.indices.fill_null(count).to_numpy()
        combined = codes if combined is None else combined.astype(np.int64) * (count + 1) + codes
    return np.asarray(combined)


def _in_place(
    table: Table, path: Path, keys: Sequence[str], channels: Sequence[str], parse: Parse
) -> Parts:
    """Nothing, unless the file is large and a key's rows lie in few, moderate row groups."""
    meta = pq.read_metadata(path)
    sizes = [meta.row_group(group).num_rows for group in range(meta.num_row_groups)]
    if not max(sizes) <= _LARGE_ROWS <= meta.num_rows:
        return {}
    stored = [meta.schema.to_arrow_schema().names[table.columns.index(key)] for key in keys]
    file = pq.ParquetFile(path, metadata=meta, read_dictionary=stored, pre_buffer=False)
    runs: dict[Key, list[tuple[int, slice]]] = defaultdict(list)
    for group in np.flatnonzero(sizes).tolist():
        with reading(path):
            cells = file.read_row_group(group, stored)
        order, found = _runs([cells[key].combine_chunks() for key in stored], sizes[group])
        if order is not None:
            return {}
        for key, start, stop in found:
            runs[key].append((group, slice(start, stop)))
    touched = sum(sizes[group] for ranges in runs.values() for group, _ in ranges)
    if touched > _LARGE_ROWS * len(runs) + 2 * meta.num_rows:
        return {}
    lock, first_rows = threading.Lock(), np.cumsum([1, *sizes])

    @functools.lru_cache(3)
    def read_group(group: int) -> tuple[pa.Table, Ints]:
        with lock, reading(path):
            cells = plain(file.read_row_group(group), table.columns)
        return cells, np.arange(first_rows[group], first_rows[group + 1])

    def read(key: Key, channel: str) -> Records:
        batches = (Batch(*(part[rows] for part in read_group(group))) for group, rows in runs[key])
        return np.concatenate([parse(batch)[1][channel] for batch in batches], axis=None)

    return {part: functools.partial(read, *part) for part in product(runs, channels)}
