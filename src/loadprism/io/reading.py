"""What the readers of one input share."""

from dataclasses import dataclass, field
from datetime import tzinfo
from typing import Literal

from loadprism.io.options import ReadOptions
from loadprism.io.tables.partition import SpillFile
from loadprism.io.time.zones import zone_named
from loadprism.network.errors import InputError

_FILES_DESCRIBED = 5


@dataclass(frozen=True)
class Reading:
    options: ReadOptions
    in_folder: bool = False
    """A network folder's conventions apply: UTC, and stamps that open their period."""
    notes: list[str] = field(default_factory=list)
    spill: SpillFile = field(default_factory=SpillFile)

    def zone(self, option: Literal["timezone", "weather_timezone"]) -> tzinfo | None:
        name = self.options.get(option)
        return zone_named(name, f"--{option.replace('_', '-')}") if name else None

    def describe(self, notes: list[str], role: str) -> None:
        """Keep the notes on the first few files."""
        self.notes.extend(notes[:_FILES_DESCRIBED])
        if (more := len(notes) - _FILES_DESCRIBED) > 0:
            self.notes.append(f"{more:,} more {role} files were read.")


def several(value: object) -> list[str]:
    """An option that takes one name or many."""
    if value is None:
        return []
    return [str(each) for each in value] if isinstance(value, list | tuple | set) else [str(value)]


def checked(options: ReadOptions) -> ReadOptions:
    if unknown := options.keys() - ReadOptions.__annotations__.keys():
        raise TypeError(f"Unknown option {min(unknown)!r}.")
    choices = {
        "stamp": ("start", "end"),
        "weather_stamp": ("start", "end"),
        "date_order": ("dmy", "mdy", "ymd"),
        "decimal": (".", ","),
    }
    for name, allowed in choices.items():
        if (value := options.get(name)) not in (None, *allowed):
            option = name.replace("_", "-")
            raise InputError(f"--{option} is {value!r}; use {' or '.join(map(repr, allowed))}.")
    if (options.get("lat") is None) != (options.get("lon") is None):
        raise InputError("--lat and --lon go together. Give both.")
    return options
