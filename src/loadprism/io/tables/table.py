"""A table that is read in batches, so that it need not fit in memory."""

import csv
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loadprism.io.options import ReadOptions
from loadprism.network.arrays import Ints, Mask
from loadprism.network.errors import InputError

_SAMPLE_ROWS = 2000
_CAMEL_HUMP = re.compile(r"(?<=[a-z]{2})(?!(?<=k)[WV])(?=[A-Z])")


@dataclass(frozen=True)
class Batch:
    """Consecutive rows of a table."""

    cells: pa.Table
    rows: Ints
    """Each row's number as an editor or spreadsheet shows it."""

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, column: str) -> pa.Array:
        cells = self.cells[column]
        return cells.chunk(0) if cells.num_chunks == 1 else cells.combine_chunks()

    def take(self, keep: Mask | Ints) -> Batch:
        index = np.flatnonzero(keep) if keep.dtype == bool else keep
        return Batch(self.cells.take(index), self.rows[index])

    def text(self, column: str) -> pa.Array:
        """A column as trimmed text, empty where it has no value."""
        return pc.utf8_trim_whitespace(self[column].cast(pa.string())).fill_null("")


@dataclass(frozen=True, eq=False)
class Table:
    """Named columns, and what is known about how their cells are spelled."""

    name: str
    columns: tuple[str, ...]
    batches: Callable[[], Iterator[Batch]]
    preamble: Sequence[Sequence[str]] = ()
    """The rows above the header."""
    separator: str | None = None
    encoding: str | None = None
    parquet: Path | None = None
    options: ReadOptions = field(default_factory=ReadOptions)

    @cached_property
    def head(self) -> Batch:
        """The first batch, which for most files is all of them."""
        for batch in self.batches():
            if len(batch):
                return batch
        raise self.error("it has a header but no rows. Export the data again.")

    @cached_property
    def sample(self) -> Batch:
        """Rows from all over the head, in no rhythm that the table might share."""
        size = len(self.head)
        if size <= _SAMPLE_ROWS:
            return self.head
        picks = np.random.default_rng(0).choice(size, _SAMPLE_ROWS, replace=False)
        return self.head.take(np.sort(picks))

    def find(self, pattern: str) -> str | None:
        """The first column whose words match `pattern` in full."""
        return next((name for name in self.columns if re.fullmatch(pattern, words(name))), None)

    def stated(self, key: str) -> str:
        """A value above the header, after or below a cell whose words match `key`."""
        for row, below in zip(self.preamble, [*self.preamble[1:], ()], strict=False):
            name, _, value = ":".join(filter(None, row)).partition(":")
            if sum(map(bool, row)) <= 2 and re.fullmatch(key, words(name)):
                return value.strip(": ")
            for cell, value in zip(row, below, strict=False):
                if re.fullmatch(key, words(cell)):
                    return value
        return ""

    def error(self, message: str, row: int | None = None) -> InputError:
        return error_in(self.name, message, row)


def error_in(source: str, message: str, row: int | None = None) -> InputError:
    """An error that names its file, and its row if there is one."""
    return InputError(f"{source}{'' if row is None else f', row {row}'}: {message}")


@contextmanager
def reading(path: Path, *faults: type[Exception]) -> Iterator[None]:
    """Turn a library's complaint about a file into a message that names the file."""
    try:
        yield
    except InputError:
        raise
    except (OSError, ValueError, EOFError, csv.Error, pa.ArrowException, *faults) as fault:
        cause = str(fault).partition("\n")[0][:200]
        raise error_in(str(path), f"it cannot be read ({cause}). Export it again.") from fault


def numbered(parts: Iterable[pa.Table], first_row: int = 1) -> Iterator[Batch]:
    for cells in parts:
        yield Batch(cells, np.arange(first_row, first_row + len(cells)))
        first_row += len(cells)


@lru_cache(maxsize=1 << 16)
def words(header: str) -> str:
    """A header as lower-case words: `startTime`, `START_TIME` and `Start time` are alike."""
    spaced = _CAMEL_HUMP.sub(" ", unicodedata.normalize("NFKC", header))
    return " ".join(re.findall(r"[^\W_]+", spaced.casefold()))


def meaning[Key](text: str, patterns: Mapping[Key, str]) -> Key | None:
    """The first key whose pattern matches the words of `text` in full."""
    return next((key for key, form in patterns.items() if re.fullmatch(form, words(text))), None)


def listing(names: Iterable[object], most: int = 12) -> str:
    """Names for a message."""
    quoted = [repr(name) for name in names]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest
