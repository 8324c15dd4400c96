"""A term with its bounds taken away, or with some or all of its freedom."""

from dataclasses import dataclass, replace

from loadprism.convex.columns import Columns, Term
from loadprism.convex.layout import Layout
from loadprism.network.arrays import Floats
from loadprism.prepare.conditions import Conditions


@dataclass(frozen=True)
class _Variant:
    term: Term

    @property
    def needs(self) -> tuple[str, ...]:
        return self.term.needs


@dataclass(frozen=True)
class Unbounded(_Variant):
    """The term, free to take either sign."""

    def columns(self, conditions: Conditions, layout: Layout) -> Columns:
        return replace(self.term.columns(conditions, layout), cone=None)


@dataclass(frozen=True)
class Pinned(_Variant):
    """The term with given coefficients."""

    coefficients: Floats

    def columns(self, conditions: Conditions, layout: Layout) -> Columns:
        return replace(self.term.columns(conditions, layout), pinned=self.coefficients)


@dataclass(frozen=True)
class Shrunk(_Variant):
    """The term, pulled towards given coefficients."""

    prior: Floats
    ridge: Floats

    def columns(self, conditions: Conditions, layout: Layout) -> Columns:
        return replace(self.term.columns(conditions, layout), prior=self.prior, ridge=self.ridge)
