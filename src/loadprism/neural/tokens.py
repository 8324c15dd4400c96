"""Inputs as sets of tokens. What is missing has no token; a mask marks only padding."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from loadprism.network.arrays import Floats, Ints
from loadprism.physics.array import Array

PADDING = -1
_LARGEST_VALUE = 6.0
_SIZE_STEP = 8
"""Sets are padded to a multiple of this, so that few shapes are ever compiled."""


class Slot(NamedTuple):
    """A variable's mean over some hours, counted from the period that is modelled."""

    variable: str
    start_h: float
    stop_h: float


@dataclass(frozen=True)
class Vocabulary:
    """The slots that a kind of token can fill. A variable's slots run from oldest to newest."""

    slots: tuple[Slot, ...]

    @cached_property
    def variables(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(slot.variable for slot in self.slots))

    @cached_property
    def variable(self) -> Ints:
        """Of each slot, as an index into `variables`."""
        return np.array([self.variables.index(slot.variable) for slot in self.slots])

    @cached_property
    def hours(self) -> Floats:
        """(slots, 2): each slot's start and stop."""
        return np.array([slot[1:] for slot in self.slots], np.float64)


class Token(NamedTuple):
    """The last axis of an array of tokens. The axis before it is a set, in no particular order."""

    slot: Array
    """An index into a vocabulary's slots, or `PADDING`."""
    value: Array
    lead_days: Array
    """From the run's issue to the period; 0 for observed weather."""


def tokens_of(values: np.ndarray, lead_days: Floats) -> Array:
    """(sets, tokens, fields): a token for each value of a (sets, slots) table that is not NaN."""
    present = ~np.isnan(values)
    size = max(math.ceil(present.sum(axis=1).max() / _SIZE_STEP), 1) * _SIZE_STEP
    slot = np.arange(values.shape[1])
    fields = Token(slot, values.clip(-_LARGEST_VALUE, _LARGEST_VALUE), lead_days)
    tokens = np.full((len(values), size, len(fields)), PADDING, np.float16)
    tokens[np.arange(size) < present.sum(axis=1, keepdims=True)] = np.stack(
        [np.broadcast_to(field, values.shape)[present] for field in fields], axis=-1
    )
    return tokens


def padded_to(tokens: Array, size: int) -> Array:
    """The same sets, with room for at least `size` tokens."""
    room = max(size - tokens.shape[1], 0)
    return np.pad(tokens, ((0, 0), (0, room), (0, 0)), constant_values=PADDING)
