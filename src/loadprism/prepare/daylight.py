"""The sun's height at other times than those of a grid, without computing its position again."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from loadprism.network.arrays import Floats, Ints
from loadprism.network.grid import DAY_S, Grid
from loadprism.physics.sky import Sun

HIGH_SUN = 0.1
"""The cosine of the zenith angle (6° up) above which the darkest sky still gives some light."""

_NIGHT_SHARE = 1e-6


def _height_after(sun: Sun, latitude: float, seconds: Floats | Ints | float) -> Floats:
    """The cosine of the zenith angle some hours later, by turning the sky about the pole."""
    sine, cosine = np.sin(np.radians(latitude)), np.cos(np.radians(latitude))
    along_axis = sun.north * cosine + sun.up * sine
    on_meridian = sun.up * cosine - sun.north * sine
    turn = 2 * np.pi * seconds / DAY_S
    across_axis = on_meridian * np.cos(turn) + sun.east * np.sin(turn)
    return np.asarray(along_axis * sine + across_axis * cosine)


@dataclass(frozen=True)
class Daylight:
    """The sun's height over a grid and a margin on either side, where weather rows may reach."""

    grid: Grid
    height: Floats
    """The cosine of the zenith angle in each period, margins included; zero at night."""
    margin_s: int = 0

    @classmethod
    def around(cls, grid: Grid, sun: Sun, latitude: float, margin_s: int) -> Daylight:
        away_s = np.arange(grid.step_s, margin_s + 1, grid.step_s)
        first, last = (Sun(*(part[i] for part in sun)) for i in (0, -1))
        before = _height_after(first, latitude, -away_s[::-1])
        after = _height_after(last, latitude, away_s)
        return cls(grid, np.concatenate([before, sun.up, after]).clip(0), margin_s)

    @cached_property
    def edges_s(self) -> Floats:
        """The bounds of the periods of `height`."""
        first_s = float(self.grid.start_s - self.margin_s)
        return first_s + self.grid.step_s * np.arange(len(self.height) + 1.0)

    @cached_property
    def level_light(self) -> Floats:
        """The running total, at each edge, of light on the ground under a steady sky."""
        return _running_total(self.height)

    @cached_property
    def beam_light(self) -> Floats:
        """The same for a surface that faces the sun, by Meinel's air-mass model."""
        return _running_total(0.7 ** (np.maximum(self.height, 1e-3) ** -0.678))

    def high_sun_s(self, starts_s: Floats, ends_s: Floats) -> Floats:
        """For how long the sun is well up in each span."""
        high_s = self.edges_s[:-1][self.height > HIGH_SUN]
        periods = np.searchsorted(high_s, ends_s) - np.searchsorted(high_s, starts_s)
        return periods * float(self.grid.step_s)


def _running_total(light: Floats) -> Floats:
    # The total must keep rising, so that twilight's energy also has somewhere to go.
    return np.cumulative_sum(light + _NIGHT_SHARE, include_initial=True)
