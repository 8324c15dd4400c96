"""Power in words, in a unit that suits its size."""

import math
from typing import NamedTuple, Self

_LEAST_MW = 0.2
"""A smaller site is shown in kW."""
UNKNOWN = "–"


def number(value: float, size: float | None = None) -> str:
    """Rounded as three significant figures of `size` (or itself) would be. A dash if unknown."""
    if not math.isfinite(value):
        return UNKNOWN
    return f"{value:z,.{decimals_for(abs(value) if size is None else size)}f}"


def decimals_for(size: float) -> int:
    return min(max(2 - math.floor(math.log10(size)), 0), 5) if size > 1e-6 else 0


class Scale(NamedTuple):
    """How one site's figures are shown: in one unit, and to like decimals."""

    unit: str
    per_mw: float
    decimals: int

    @classmethod
    def of(cls, size_mw: float) -> Self:
        unit, per_mw = ("kW", 1000) if 0 < size_mw < _LEAST_MW else ("MW", 1)
        return cls(unit, per_mw, decimals_for(size_mw * per_mw) if size_mw > 0 else 2)

    def figure(self, mw: float) -> str:
        return f"{mw * self.per_mw:z,.{self.decimals}f}" if math.isfinite(mw) else UNKNOWN

    def named(self, unit: str) -> str:
        """A unit that holds MW, such as MWh, on this scale."""
        return unit.replace("MW", self.unit)

    def text(self, mw: float, unit: str = "MW") -> str:
        return (
            f"{self.figure(mw)}\N{NO-BREAK SPACE}{self.named(unit)}"
            if math.isfinite(mw)
            else UNKNOWN
        )

    def between(self, low_mw: float, high_mw: float) -> str:
        """Empty if there is no range."""
        return f"{self.figure(low_mw)} to {self.figure(high_mw)}" * math.isfinite(low_mw + high_mw)


def power_words(mw: float) -> str:
    """To two significant figures."""
    scale = Scale.of(abs(mw))
    value = float(f"{mw * scale.per_mw:.2g}")
    return f"{number(value, 10 * abs(value))} {scale.unit}"
