"""CSV and its relatives, parsed by Arrow a block at a time."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice, zip_longest
from pathlib import Path

import charset_normalizer
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from loadprism.io.tables.header import NUMBER, ROWS_SEARCHED, Header, find_header, shape_of
from loadprism.io.tables.table import Batch, Table, error_in, numbered, reading

_BLOCK_BYTES = 1 << 23
_HEAD_BYTES = 1 << 20
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"]
"""A table has too few words to tell one code page from another, so only the commonest is tried."""
_UNREAD_LAYOUTS = {
    r"\W*100\W+NEM1[23]": "it is NEM12, Australia's meter data format",
    r"(?is)\s*<.*(IntervalBlock|naesb)": "it is Green Button XML",
    r"\s*<[?!a-zA-Z]": "it is XML or HTML",
    r"\s*(UNA:|UNB\+)": "it is an EDIFACT message, such as MSCONS",
}
_DAILY_SECTION = re.compile(rb'\n[\r,;]*\n"?(location_id\W+)?time\W')
"""Open-Meteo puts its daily table below the hourly one."""
_SEPARATORS = "\t;|,"


def read_delimited(path: Path, expected: str | None, encoding: str | None) -> Table:
    """Every cell is read as text, so that no type is guessed from the first rows alone."""
    with pa.input_stream(path) as stream:
        start = stream.read(_HEAD_BYTES).rstrip(bytes(range(128, 256)))
    if not encoding:
        if (found := charset_normalizer.from_bytes(start, cp_isolation=_ENCODINGS).best()) is None:
            raise error_in(str(path), "its encoding is unknown. Name it, as in --encoding cp1250")
        encoding = found.encoding
    text = start.decode(encoding, "replace").removeprefix("\ufeff")
    for sign, what in _UNREAD_LAYOUTS.items():
        if re.match(sign, text[:20_000]):
            raise error_in(str(path), f"{what}, which is not read. Export a table, as CSV.")
    lines = list(islice(io.StringIO(text, newline=None), ROWS_SEARCHED))
    separator = _separator(lines)
    header = find_header(str(path), _split(lines, separator), expected)

    def batches() -> Iterator[Batch]:
        row = header.first_row + 1
        with reading(path):
            for block in _blocks(path, encoding, header.first_row):
                ends = "utc_offset_seconds" in lines[0] and _DAILY_SECTION.search(block)
                block = block[: ends.start()] if ends else block
                cells = _cells(str(path), block, separator, header, row)
                yield from numbered([cells], row)
                if ends:
                    return
                row += len(cells)

    return Table(str(path), header.names, batches, header.preamble, separator, encoding)


def _split(lines: list[str], separator: str) -> list[list[str]]:
    """One row for each line, so that a stray quote in a title cannot swallow the table."""
    return [next(_reader([line.rstrip("\n")], separator), []) for line in lines]


def _reader(lines: Iterator[str] | list[str], separator: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _separator(lines: list[str]) -> str:
    """A mark that cuts most lines alike; of several, the one that frees most dates and numbers."""
    lines = [line for line in lines if line.strip() and not line.lstrip('"').startswith("#")]
    freed = {}
    for mark in _SEPARATORS:
        rows = [row for row in _split([x for x in lines if mark in x], mark) if len(row) > 1]
        for width, count in Counter(map(len, rows)).most_common(1):
            if count >= 0.3 * len(lines):
                last = [cell.strip() for cell in [row for row in rows if len(row) == width][-1]]
                freed[mark] = sum(kind in "dn" for kind in shape_of(last))
    return max(freed, key=freed.__getitem__, default=" ")


def _blocks(path: Path, encoding: str, skipped_lines: int) -> Iterator[bytes]:
    """Whole rows of UTF-8."""
    top = re.compile(rb"(?:\xef\xbb\xbf)?(?:[^\r\n]*(?:\r\n?|\n)?){%d}" % skipped_lines)
    stream = pa.transcoding_input_stream(pa.input_stream(path), encoding, "utf_8")
    with io.BufferedReader(stream) as file:
        block = top.sub(b"", file.read(_BLOCK_BYTES), count=1)
        while block := block + file.readline():
            quotes = block.count(b'"') if b'"' in block else 0
            # A quoted cell may run on over further lines.
            for line in islice(file, ROWS_SEARCHED * (quotes % 2)):
                block += line
                if line.count(b'"') % 2:
                    break
            yield block
            block = file.read(_BLOCK_BYTES)


def _cells(name: str, block: bytes, separator: str, header: Header, first_row: int) -> pa.Table:
    width = len(header.names)
    try:
        cells = _even_cells(block, separator)
    except pa.ArrowInvalid:
        rows = _reader(io.StringIO(block.decode(), newline=None), separator)
        cells = [pa.array(column, pa.string()) for column in zip_longest(*rows)]
    for position, spare in enumerate(cells[width:], width):
        # Below an empty header, text is a remark; a number may be half of a reading.
        stray = NUMBER if position < header.width else r"\S"
        if (at := pc.index(pc.match_substring_regex(spare, stray), True).as_py()) >= 0:
            raise error_in(
                name,
                f"{spare[at].as_py()!r} lies beyond the header's {width} columns. "
                f"Name its column, quote cells that contain {separator!r}, or keep one table.",
                first_row + at,
            )
    size = len(cells[0]) if cells else 0
    absent = [pa.nulls(size, pa.string())] * (width - len(cells))
    return pa.table([*cells[:width], *absent], names=list(header.names))


def _even_cells(block: bytes, separator: str) -> list[pa.Array]:
    """Arrow is ten times faster than `csv`, but needs rows of one length with tight quotes."""
    quoted = b'"' in block
    if separator == " " or (quoted and f'{separator} "'.encode() in block[:_HEAD_BYTES]):
        raise pa.ArrowInvalid
    line = re.split(rb"[\r\n]", block[:_HEAD_BYTES], maxsplit=1)[0].decode()
    (first,) = _split([line], separator)
    names = [str(position) for position in range(max(len(first), 1))]
    cells = pyarrow.csv.read_csv(
        pa.BufferReader(block),
        pyarrow.csv.ReadOptions(column_names=names, block_size=len(block) + 1, use_threads=False),
        pyarrow.csv.ParseOptions(
            delimiter=separator, newlines_in_values=quoted, ignore_empty_lines=False
        ),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            null_values=[""],
            strings_can_be_null=True,
        ),
    )
    return list(cells.columns)
