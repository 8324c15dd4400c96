"""Training: descend on the earlier rows, judge the model on the later ones, then use them all."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import safetensors.numpy

from loadprism.io.atomic import atomic_file
from loadprism.network.arrays import Ints
from loadprism.network.site import Site
from loadprism.neural.blend import Blend
from loadprism.neural.descent import BATCH, STEPS, Examples, State, descended, started, untrained
from loadprism.neural.examples import SiteExamples, Targets
from loadprism.neural.places import Places
from loadprism.neural.rows import Whereabouts, joined, whereabouts
from loadprism.neural.settings import Settings
from loadprism.neural.trained import POINTS, Description, Trained, arrays_of, filled

# Set on sites of `ausgrid` that no backtest scores.
_RATE, _LATER_RATE = 0.015, 0.008
_PASSES, _MOST_STEPS_A_ROUND = 4, 400
"""Over the rows, in 30 rounds."""
_FINE_TUNING_SHARE = 0.2
"""Of the rates. At the full rate, the first round undoes the earlier model."""
_LATER_SHARE = 0.4
"""Of the rounds, that come after the judging and see all the rows."""


@dataclass(frozen=True)
class Trainer:
    settings: Settings
    seed: int
    on_round: Callable[[int, float], None] | None = None
    """Called with each round's number and its mean error, in points."""
    checkpoints: Path | None = None
    """A folder for the state after each round. A rerun carries on from it, to the same result."""

    def fit(
        self,
        sites: dict[Site, SiteExamples],
        held_out_s: int,
        until_s: int,
        judge: Callable[[Trained], Blend],
        earlier: Trained | None = None,
    ) -> Trained:
        """New or fine-tuned. `judge` is given the model before it sees a row from `held_out_s` on.

        `sites` is emptied, so that the rows are held only once.
        """
        places = (earlier.description.places if earlier else Places()).including(sites)
        settings = earlier.description.settings if earlier else self.settings
        first = self._first(sites, places, settings, earlier)
        examples = _gathered(sites, places)

        def trained(state: State, blend: Blend, seen_s: int) -> Trained:
            known = {"blend": blend, "trained_until": datetime.fromtimestamp(seen_s, UTC)}
            description = first.description.model_copy(update=known)
            return Trained(description, {**first.weights, **arrays_of(state.model)})

        later = int(_LATER_SHARE * self.settings.rounds)
        before = np.flatnonzero(examples.targets.period_s < held_out_s)
        state = started(filled(first.model, first.weights))
        rate, later_rate = np.multiply([_RATE, _LATER_RATE], _FINE_TUNING_SHARE if earlier else 1)
        state = self._rounds(state, examples, before, range(self.settings.rounds - later), rate)
        blend = judge(trained(state, Blend(), held_out_s))
        numbers = range(self.settings.rounds - later, self.settings.rounds)
        state = self._rounds(state, examples, np.arange(len(examples.site)), numbers, later_rate)
        return trained(state, blend, until_s)

    def _first(
        self,
        sites: Mapping[Site, SiteExamples],
        places: Places,
        settings: Settings,
        earlier: Trained | None,
    ) -> Trained:
        """The earlier model or random weights, with the convex fits' sizes at each new site."""
        devices = {k: v.shape for k, v in next(iter(sites.values())).sizes.items()}
        model = untrained(settings, len(places.names), devices, self.seed)
        weights = {name: np.array(values) for name, values in arrays_of(model).items()}
        weights[POINTS] = np.zeros(len(places.names) + 1, np.float32)
        for name, values in earlier.weights.items() if earlier else ():
            if name in weights:
                weights[name][: len(values)] = values
        for site, own in sites.items():
            identity = places.identity(site)
            if not weights[POINTS][identity]:
                for name, sizes in own.sizes.items():
                    weights[f"sites.sizes.{name}"][identity] = sizes
            weights[POINTS][identity] = own.point_mw
        never = datetime.fromtimestamp(0, UTC)
        return Trained(
            Description(
                settings=settings,
                places=places,
                devices=devices,
                blend=Blend(),
                trained_until=never,
            ),
            weights,
        )

    def _rounds(
        self, state: State, examples: Examples, chosen: Ints, numbers: range, rate: float
    ) -> State:
        """The rate falls to zero along them."""
        steps = np.clip(_PASSES * len(chosen) // (30 * BATCH), STEPS, _MOST_STEPS_A_ROUND)
        calls, file, done = max(steps // STEPS, 1), self._file(state, examples, chosen, numbers), 0
        if file and file.exists():
            arrays = safetensors.numpy.load_file(file)
            state, done = filled(state, arrays), int(arrays["rounds"][0])
        for number in numbers[done:]:
            rng, errors = np.random.default_rng([self.seed, number]), []
            for share in (number - numbers.start + np.arange(calls) / calls) / len(numbers):
                state, error = descended(state, examples, chosen, rate * (1 - share), rng)
                errors.append(error)
            if file:
                with atomic_file(file) as stage:
                    arrays = arrays_of(state) | {"rounds": np.array([number - numbers.start + 1])}
                    safetensors.numpy.save_file(arrays, stage)
            if self.on_round:
                self.on_round(number + 1, float(np.mean(errors)))
        return state

    def _file(self, state: State, examples: Examples, chosen: Ints, numbers: range) -> Path | None:
        """Named by a digest of everything that the rounds depend on."""
        if self.checkpoints is None:
            return None
        digest = hashlib.sha256(f"{self.seed} {state.model.settings} {numbers}".encode())
        for array in arrays_of((state, examples, chosen)).values():
            digest.update(np.ascontiguousarray(array).data)
        return self.checkpoints / f"{digest.hexdigest()}.safetensors"


def _gathered(sites: dict[Site, SiteExamples], places: Places) -> Examples:
    where = [whereabouts(site, places, own.links) for site, own in sites.items()]
    parts = list(sites.values())
    sites.clear()
    return Examples(
        joined([own.rows for own in parts]),
        Targets(*map(np.concatenate, zip(*(own.targets for own in parts), strict=True))),
        np.repeat(np.arange(len(parts), dtype=np.int32), [len(own.rows.band) for own in parts]),
        Whereabouts(*map(np.stack, zip(*where, strict=True))),
        {k: np.stack([own.sizes[k] for own in parts]).astype(np.float32) for k in parts[0].sizes},
    )
