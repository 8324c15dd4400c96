"""Training: descend on the earlier examples, stop and set trust on the later ones, then use all."""

import hashlib
import math
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.numpy

from loadprism.io.atomic import atomic_file
from loadprism.neural.correction import relative_score
from loadprism.neural.descent import State, corrections, descended, started, untrained
from loadprism.neural.examples import Examples
from loadprism.neural.model import EncoderModel
from loadprism.neural.places import Places
from loadprism.neural.settings import Settings
from loadprism.neural.shrinkage import validated_shrinkage
from loadprism.neural.trained import Description, Trained, arrays_of, filled

_VALIDATION_SHARE = 0.25
_VALIDATION_ROWS = 24 * 672
_PATIENCE = 6
_CATCH_UP_SHARE = 0.4
"""Of the rounds to the best one, that are then spent on all the examples."""


class _Holdout(NamedTuple):
    """No reading is a target on both sides."""

    earlier: Examples
    later: Examples


def _split(examples: Examples, seed: int) -> _Holdout | None:
    """The examples before and after a date, or None if they span too little time to have both."""
    outcomes = examples.outcomes
    split_s = np.quantile(outcomes.origin_s, 1 - _VALIDATION_SHARE)
    earlier = np.flatnonzero(outcomes.period_s < split_s)
    later = np.flatnonzero((outcomes.origin_s >= split_s) & outcomes.is_judged)
    if len(earlier) < len(outcomes.target) / 2 or not len(later):
        return None
    later = np.random.default_rng(seed).permutation(later)[:_VALIDATION_ROWS]
    return _Holdout(examples.at(earlier), examples.at(later))


class Search(NamedTuple):
    """All that is needed to carry on after an interruption."""

    state: State
    best: State
    scores: np.ndarray
    """On the later examples, as a share of the structural score: at the start, then by round."""


class Fitted(NamedTuple):
    model: Trained
    scores: list[float]


@dataclass(frozen=True)
class Trainer:
    settings: Settings
    seed: int
    on_round: Callable[[int, float], None] | None = None
    """Called with each round's number and validation score."""
    checkpoints: Path | None = None
    """A folder for the state after each round. A rerun carries on from it, to the same result."""

    def fit(
        self, examples: Examples, places: Places, until_s: int, earlier: Trained | None = None
    ) -> Fitted | None:
        """A model, new or fine-tuned; None if the examples span too little time to validate one."""
        parts = _split(examples, self.seed)
        if parts is None:
            return None
        model = earlier.model() if earlier else untrained(self.settings, self.seed)
        search = self._search(model, parts)
        state, best_round = search.best, int(search.scores.argmin())
        trust = validated_shrinkage(
            corrections(state.average, parts.later.rows), parts.later, examples.rows
        )
        if earlier and _has_seen(earlier.description, parts.later):
            trust = trust.within(earlier.description.trust)
        for number in range(max(math.ceil(_CATCH_UP_SHARE * best_round), 1)):
            state = descended(state, examples, np.random.default_rng([self.seed, 1, number]))
        until = datetime.fromtimestamp(until_s, UTC)
        described = Description(
            settings=model.settings, places=places, trust=trust, trained_until=until
        )
        return Fitted(Trained(described, arrays_of(state.average)), search.scores.tolist())

    def _search(self, model: EncoderModel, parts: _Holdout) -> Search:
        state = started(model)
        search = Search(state, state, np.array([_score(model, parts.later)]))
        file = self.checkpoints and self.checkpoints / self._name(model, parts)
        if file and file.exists():
            arrays = safetensors.numpy.load_file(file)
            states = filled({"state": state, "best": state}, arrays)
            search = Search(states["state"], states["best"], arrays["scores"])
        while (number := len(search.scores)) <= min(
            self.settings.rounds, int(search.scores.argmin()) + _PATIENCE
        ):
            rng = np.random.default_rng([self.seed, 0, number])
            state = descended(search.state, parts.earlier, rng)
            score = _score(state.average, parts.later)
            best = state if score < search.scores.min() else search.best
            search = Search(state, best, np.append(search.scores, score))
            if file:
                with atomic_file(file) as stage:
                    safetensors.numpy.save_file(arrays_of(search), stage)
            if self.on_round:
                self.on_round(number, score)
        return search

    def _name(self, model: EncoderModel, parts: _Holdout) -> str:
        """A digest of everything that the search depends on."""
        digest = hashlib.sha256(f"{self.seed} {model.settings}".encode())
        for array in arrays_of((model, parts)).values():
            digest.update(np.ascontiguousarray(array).data)
        return f"{digest.hexdigest()}.safetensors"


def _score(model: EncoderModel, later: Examples) -> float:
    correction = corrections(model, later.rows)
    trust = validated_shrinkage(correction, later, later.rows)
    return relative_score(trust.applied(correction, later.rows, later.outcomes.lead_days), later)


def _has_seen(earlier: Description, later: Examples) -> bool:
    """Whether a model was trained on any of these readings, which would then flatter it."""
    is_its_site = later.rows.identity <= len(earlier.places.names)
    return bool((is_its_site & (later.outcomes.period_s < earlier.trained_until.timestamp())).any())
