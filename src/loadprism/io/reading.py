"""What the readers of one input share."""

from dataclasses import dataclass, field
from datetime import tzinfo
from typing import Literal, get_args

from loadprism.io.options import DateOrder, Mark, ReadOptions, Stamp
from loadprism.io.tables.partition import SpillFile
from loadprism.io.time.zones import zone_named
from loadprism.network.errors import InputError

_FILES_DESCRIBED = 5
_CHOICES = {"stamp": Stamp, "weather_stamp": Stamp, "date_order": DateOrder, "decimal": Mark}


@dataclass(frozen=True)
class Reading:
    options: ReadOptions
    in_folder: bool = False
    """A network folder's conventions apply: UTC, and stamps that open their period."""
    notes: list[str] = field(default_factory=list)
    spill: SpillFile = field(default_factory=SpillFile)
    flags: list[str] = field(default_factory=lambda: ["ok", "conflict"])
    """The names of the flags met so far. A reading holds its flag's position."""

    def __post_init__(self) -> None:
        if unknown := self.options.keys() - ReadOptions.__annotations__.keys():
            raise TypeError(f"Unknown option {min(unknown)!r}.")
        for name, choices in _CHOICES.items():
            if (value := self.options.get(name)) not in (None, *get_args(choices)):
                allowed = " or ".join(map(repr, get_args(choices)))
                raise InputError(f"--{name.replace('_', '-')} is {value!r}; use {allowed}.")
        if (self.options.get("lat") is None) != (self.options.get("lon") is None):
            raise InputError("--lat and --lon go together. Give both.")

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
