"""Excel and OpenDocument workbooks."""

import re
import zipfile
from dataclasses import replace
from itertools import islice
from pathlib import Path

import fastexcel
import pyarrow as pa

from loadprism.io import limits
from loadprism.io.tables.columnar import read_frame
from loadprism.io.tables.header import ROWS_SEARCHED, find_header
from loadprism.io.tables.table import Table, error_in, listing, reading

_DATA_SHARE = 0.1
"""A sheet with a smaller share of the largest sheet's cells is a cover or notes."""
_CELL_ADDRESS = re.compile(rb'<c r="([A-Z]{2,3})\d')
_ROW_ADDRESS = re.compile(rb'<row r="(\d+)"')


def is_workbook(path: Path) -> bool:
    """Many portals give text the name of a workbook."""
    with reading(path), path.open("rb") as file:
        return file.read(2) in (b"PK", b"\xd0\xcf")


def read_workbook(path: Path, expected: str | None, sheet: str | None) -> Table:
    """The named sheet, or the only one that holds data."""
    with reading(path, fastexcel.FastExcelError, zipfile.BadZipFile):
        if zipfile.is_zipfile(path):
            _refuse_oversize(path)
        book = fastexcel.read_excel(path)
        names = [name for name in book.sheet_names if name.casefold() == str(sheet).casefold()]
        if sheet and not names and len(book.sheet_names) > 1:
            raise error_in(str(path), f"no sheet {sheet!r}; it has {listing(book.sheet_names)}.")
        sheets = {
            name: book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_arrow()
            for name in names or book.sheet_names
        }
    filled = {
        name: sum(len(column) - column.null_count for column in cells.columns)
        for name, cells in sheets.items()
    }
    full = [name for name in sheets if filled[name] >= _DATA_SHARE * max(filled.values())]
    tables = [_sheet_table(path, sheets[name], expected) for name in full]
    dated = {name: table for name, table in zip(full, tables, strict=True) if _has_numbers(table)}
    if len(dated) > 1:
        raise error_in(str(path), f"sheets {listing(dated)} all hold data. Choose with --sheet.")
    return next(iter(dated.values()), tables[0])


def _sheet_table(path: Path, sheet: pa.RecordBatch, expected: str | None) -> Table:
    top = zip(*(column[:ROWS_SEARCHED].to_pylist() for column in sheet.columns), strict=True)
    header = find_header(str(path), list(top), expected)
    cells = pa.table(sheet[header.first_row :].columns[: len(header.names)], list(header.names))
    return replace(read_frame(str(path), cells, header.first_row + 1), preamble=header.preamble)


def _has_numbers(table: Table) -> bool:
    rows = [row for b in islice(table.batches(), 1) for row in b.cells[:ROWS_SEARCHED].to_pylist()]
    numeric = [sum(bool(re.match(r"-?\d", c or "")) for c in row.values()) > 1 for row in rows]
    return 2 * sum(numeric) > len(numeric)


def _refuse_oversize(path: Path) -> None:
    """A sheet is unpacked into a full rectangle, so one far-flung cell can cost gigabytes."""
    with zipfile.ZipFile(path) as archive:
        if (size := sum(entry.file_size for entry in archive.infolist())) > limits.UNPACKED_BYTES:
            raise error_in(
                str(path),
                f"it unpacks to {size / 1e6:,.0f} MB; the limit for a workbook is "
                f"{limits.UNPACKED_BYTES / 1e6:,.0f} MB. Save it as CSV.",
            )
        for entry in archive.namelist():
            if re.search(r"worksheets/[^/]+\.xml$", entry):
                xml = archive.read(entry)
                last = max(_CELL_ADDRESS.findall(xml), key=lambda c: (len(c), c), default=b"Z")
                width = sum((letter - 64) * 26**i for i, letter in enumerate(reversed(last)))
                row = _ROW_ADDRESS.match(xml, max(xml.rfind(b"<row "), 0))
                if row and int(row[1]) * width > limits.WORKBOOK_CELLS:
                    raise error_in(
                        str(path),
                        f"a sheet reaches to cell {last.decode()}{int(row[1])}; the limit is "
                        f"{limits.WORKBOOK_CELLS:,} cells. Delete stray cells, or save it as CSV.",
                    )
