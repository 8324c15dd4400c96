"""Cells as numbers, with either decimal mark and any grouping of thousands."""

import contextlib
import re
import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loadprism.io.tables.header import ABSENT, NUMBER
from loadprism.io.tables.table import Batch, Table
from loadprism.network.arrays import Floats, Mask

_PLAIN = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_OTHER = {".": ",", ",": "."}


def numbers(table: Table, batch: Batch, column: str) -> Floats:
    """A cell without a number (`n/a`, `Bad`, `#DIV/0!`) is NaN; a damaged number is an error."""
    cells, values = batch[column], None
    if not is_text(cells) or (table.separator != ";" and table.options.get("decimal") != ","):
        with contextlib.suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            values = cells.cast(pa.float64(), safe=is_text(cells)).to_numpy(zero_copy_only=False)
    if values is None:
        values = _spelled(table, batch, column)
    infinite = np.isinf(values)
    return np.where(infinite, np.nan, values) if infinite.any() else np.asarray(values)


def counts(batch: Batch, column: str) -> Floats:
    """Whole numbers, such as a year or a period; NaN for anything else."""
    encoded = batch.text(column).dictionary_encode()
    text = pc.replace_substring(pc.utf8_normalize(encoded.dictionary, "NFKC"), ",", ".")
    values = _plain_numbers(text, matches(text, _PLAIN))
    whole = np.where((values == np.rint(values)) & (values >= 0) & (values < 1e15), values, np.nan)
    return np.asarray(whole[encoded.indices.to_numpy()])


def _plain_numbers(text: pa.Array, valid: Mask) -> Floats:
    return np.asarray(pc.if_else(valid, text, None).cast(pa.float64()).to_numpy(False))


def is_text(cells: pa.Array) -> bool:
    return bool(pa.types.is_string(cells.type) or pa.types.is_dictionary(cells.type))


def matches(text: pa.Array, pattern: str) -> Mask:
    return np.asarray(pc.match_substring_regex(text, pattern).to_numpy(zero_copy_only=False))


def share(table: Table, column: str, pattern: str) -> float:
    """How many of a column's filled cells match `pattern`, from 0 to 1; NaN if none is filled."""
    text = pc.utf8_normalize(table.sample.text(column), "NFKC")
    filled = ~matches(text, ABSENT)
    return float(matches(text, pattern)[filled].mean()) if filled.any() else np.nan


def is_numeric(table: Table, column: str) -> bool:
    """An empty column counts, because it may fill further down."""
    kind = table.head.cells[column].type
    if pa.types.is_floating(kind) or pa.types.is_integer(kind):
        return True
    return not share(table, column, rf"{NUMBER}|\d ?[kMG]?(W|VA)h?$") < 0.3


def _spelled(table: Table, batch: Batch, column: str) -> Floats:
    encoded = batch.text(column).dictionary_encode()
    original, index = encoded.dictionary, encoded.indices.to_numpy()
    text = pc.replace_substring(pc.utf8_normalize(original, "NFKC"), "−", "-")
    text = pc.replace_substring_regex(text, r"[ '\x{2019}](\d\d\d)\b", r"\1")
    text = pc.replace_substring_regex(text, r"^\((.+)\)$|^([^-]+)-$", r"-\1\2")
    # A cell may repeat the unit that ends its header, or bear NOAA's mark of a suspect value.
    unit = re.escape(re.split(r"[(\[ _]", unicodedata.normalize("NFKC", column))[-1].strip(")]"))
    text = pc.replace_substring_regex(text, rf"(\d)(s| {unit})$", r"\1")
    mark = table.options.get("decimal") or _decimal_mark(table, column, text)
    grouped = matches(text, rf"^[-+]?[1-9]\d{{0,2}}([{_OTHER[mark]}]\d{{3}})+([{mark}]\d*)?$")
    misplaced = matches(text, f"[{_OTHER[mark]}]") & ~grouped
    text = pc.replace_substring(pc.replace_substring(text, _OTHER[mark], ""), mark, ".")
    valid = matches(text, _PLAIN) & ~misplaced
    damaged = ~valid & matches(text, r"\d") & ~matches(original, ABSENT)
    if damaged.any():
        at = int(np.argmax(damaged[index]))
        raise table.error(
            f"{original[index[at]].as_py()!r} in column {column!r} is not a number with "
            f"{mark!r} as its decimal mark. Correct or empty the cell.",
            batch.rows[at],
        )
    return np.asarray(_plain_numbers(text, valid)[index])


def _decimal_mark(table: Table, column: str, text: pa.Array) -> str:
    """Settled by the column, else by the other columns, else by the separator."""
    if mark := _evident_mark(text):
        return mark
    unsettled = {mark: matches(text, rf"^[-+]?\d+[{mark}]\d{{3}}$") for mark in _OTHER}
    mark = max(unsettled, key=lambda mark: unsettled[mark].sum())
    if not unsettled[mark].any():
        return "."
    others = pa.concat_arrays([table.sample.text(name) for name in table.columns[:100]])
    if elsewhere := _evident_mark(others):
        return elsewhere
    if matches(text, r"^[-+]?[1-9]\d\d$").any() and matches(text, rf"^[-+]?\d[{mark}]").any():
        return _OTHER[mark]
    if table.separator == "," or (mark == "." and table.separator != ";"):
        return "."
    if table.separator == ";" and mark == ",":
        return ","
    example = text[int(unsettled[mark].argmax())].as_py()
    raise table.error(
        f"in column {column!r}, the {mark!r} of {example!r} may mark decimals or thousands. "
        "Say which is the decimal mark: --decimal . or --decimal ,"
    )


def _evident_mark(text: pa.Array) -> str | None:
    """The mark that most cells use in a way that cannot be a grouping of thousands."""
    votes = {
        mark: matches(
            text,
            rf"^[-+]?(\d*[{mark}](\d\d?|\d{{4,}})|(0|\d{{4,}})[{mark}]\d+"
            rf"|\d+([{other}]\d{{3}})+([{mark}]\d+|[{other}]\d{{3}})|\d[{mark}]\d+[eE][-+]?\d+)$",
        ).sum()
        for mark, other in _OTHER.items()
    }
    return max(votes, key=lambda mark: votes[mark]) if any(votes.values()) else None
