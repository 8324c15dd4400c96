"""Rows that lie among a table's data and are none of it."""

import re
from collections.abc import Sequence

import numpy as np

from loadprism.io.names import label
from loadprism.io.tables.header import ABSENT, NUMBER
from loadprism.io.tables.numbers import matches
from loadprism.io.tables.table import Batch, Table, listing
from loadprism.network.arrays import Mask

_SUMMARY = r"(?i)(grand |sub)?(totals?|sum|summe|gesamt|average|mean|max(imum)?|min(imum)?)\b.*"


def refuse_unless_remarks(table: Table, batch: Batch, unstamped: Mask, time: Sequence[str]) -> None:
    """A row without a stamp may be blank, a comment, a total, the header again, or a footer."""
    last_stamped = np.flatnonzero(~unstamped).max(initial=-1)
    rows = batch.take(unstamped)
    blank = np.logical_and.reduce([matches(rows.text(name), ABSENT) for name in table.columns])
    for at in np.flatnonzero(unstamped)[~blank]:
        cells = {name: label(batch.cells[name][at].as_py()) for name in table.columns}
        texts = [cell for cell in cells.values() if cell]
        stamp = " ".join(cells[name] for name in time).strip()
        if not texts or texts[0].startswith(("#", "```")) or set(texts) <= set(cells):
            continue
        if any(re.fullmatch(_SUMMARY, cell) for cell in texts) and not re.search(r"\d", stamp):
            continue
        has_reading = any(re.match(NUMBER, cell) for cell in texts)
        if at > last_stamped and not (has_reading and (not stamp or stamp[0].isdigit())):
            continue
        if not has_reading and re.match(r"\D", stamp):
            message = "another table starts here, or a remark. Several tables need a file each."
            raise table.error(message, batch.rows[at])
        problem = f"{stamp!r} is not a date and time" if stamp else "the stamp is empty"
        raise table.error(
            f"in {listing(time)}, {problem}. Correct or delete the row.", batch.rows[at]
        )
