"""One site's name, however each table types it."""

import re
import unicodedata
from collections.abc import Iterable


def label(cell: object) -> str:
    """A name without the invisible differences that editors and exports introduce."""
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    text = "" if cell is None else unicodedata.normalize("NFC", str(cell))
    # An apostrophe before `=` keeps a name from being run as a spreadsheet formula.
    return " ".join(re.sub("[\x00-\x1f\u200b\ufeff]|^'(?=[-+=@])", " ", text).split())


class Names:
    """Known names, found again whatever the letter case, character width or closing full stop."""

    def __init__(self, known: Iterable[str] = ()) -> None:
        self._exact = set(known)
        self._loose = {_loosely(name): name for name in sorted(self._exact)}

    def __contains__(self, name: object) -> bool:
        return _loosely(str(name)) in self._loose

    def spelled(self, name: str) -> str:
        """The known spelling, or `name` itself if there is none."""
        return name if name in self._exact else self._loose.get(_loosely(name), name)

    def learn(self, name: str) -> str:
        """The known spelling, which `name` becomes if there is none."""
        self._loose.setdefault(_loosely(name), name)
        return self.spelled(name)


def _loosely(name: str) -> str:
    return unicodedata.normalize("NFKC", label(name)).casefold().removesuffix(".")
