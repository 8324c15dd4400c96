"""A batch of synthetic substations on one template: every truth, and both kinds of noise."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from loadprism.calibration.noise import Donor, independent_noise, real_noise
from loadprism.calibration.template import TemplateSite
from loadprism.calibration.truths import (
    Truth,
    own_form,
    with_all_devices,
    with_fleets,
    without_seasons,
)
from loadprism.convex.design import Design
from loadprism.network.arrays import Floats
from loadprism.simulate.fleets import Fleets, fleets_of

NOISES = ("real", "independent")


@dataclass(frozen=True)
class Draws:
    """Each part has a random stream of its own, so it does not depend on which others are used."""

    template: TemplateSite
    donors: Sequence[Donor]
    count: int
    seed: int
    batch: int = 0

    def rng(self, purpose: str) -> np.random.Generator:
        words = (zlib.crc32(text.encode()) for text in (self.template.name, purpose))
        return np.random.default_rng([self.seed, self.batch, *words])

    @cached_property
    def noises(self) -> dict[str, Floats]:
        """(periods, draws) for each of `NOISES`."""
        reference, rng = self.template.reference, self.rng("noise")
        real = real_noise(reference, self.donors, self.count, rng)
        return {"real": real, "independent": independent_noise(real, reference.design.rows, rng)}

    @cached_property
    def fleets(self) -> Fleets:
        site, rng = self.template, self.rng("fleets")
        return fleets_of(site.reference, site.neighbouring_ghi(), site.farms_mw(), self.count, rng)

    @cached_property
    def _own_form(self) -> Truth:
        return own_form(self.template.reference, self.count, self.rng("truth"))

    def truth(self, name: str) -> Truth:
        """`T-HD`, `T-0`, `T-all` or, at a site with solar, `T-fleet`. All share their slopes."""
        if name == "T-0":
            return without_seasons(self._own_form, self.template.reference)
        if name == "T-fleet":
            return with_fleets(self._own_form, self.template.reference, self.fleets)
        if name == "T-all":
            site = self.template
            return with_all_devices(self._own_form, site.reference, site.searching, self.rng(name))
        return self._own_form

    def noise_moments(self, design: Design) -> dict[str, Floats]:
        """Moments add, so a noise's are worked out once for all truths."""
        return {name: design.moments(noise) for name, noise in self.noises.items()}


def batch_sizes(draws: int, most: int) -> list[int]:
    """Nearly equal batches, which bound memory whatever the number of draws."""
    return [len(part) for part in np.array_split(np.arange(draws), -(-draws // most))]
