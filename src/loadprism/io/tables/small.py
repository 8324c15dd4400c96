"""Tables that people type by hand, which are read whole."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loadprism.io.options import ReadOptions, Source
from loadprism.io.tables.numbers import matches
from loadprism.io.tables.open import open_table, sources_in
from loadprism.io.tables.table import Batch, Table, listing
from loadprism.network.errors import InputError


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
