"""The weather at a site, observed or forecast."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from loadprism.network.arrays import Floats, Ints, Mask

LONGEST_LEAD_DAYS = 16


@dataclass(frozen=True)
class Weather:
    """A row for each member of each run, oldest first. Observations are a single row."""

    issue_s: Ints
    first: Ints
    """The period of the site's grid in which the run was issued, which is its column 0."""
    variables: Mapping[str, Floats] = field(default_factory=dict)
    """Rows by the site's periods, `LONGEST_LEAD_DAYS` of them for a run. NaN is unknown."""
    is_observed: bool = False

    @classmethod
    def standing_in(
        cls, series: Mapping[str, Floats], issue_s: int, first: int, per_day: int
    ) -> Weather:
        """Observations from period `first` on, as a run. Only backtests and training do this."""
        size = LONGEST_LEAD_DAYS * per_day
        rows = {
            name: np.pad(values, (0, size - len(values)), constant_values=np.nan)[None]
            for name, values in series.items()
        }
        return cls(np.array([issue_s]), np.array([first]), rows, is_observed=True)

    @property
    def series(self) -> dict[str, Floats]:
        """Each variable's only row."""
        return {name: rows[0] for name, rows in self.variables.items()}

    def rows(self, chosen: slice | Mask | Ints) -> Weather:
        variables = {name: values[chosen] for name, values in self.variables.items()}
        return replace(
            self, issue_s=self.issue_s[chosen], first=self.first[chosen], variables=variables
        )

    def issued(self, since_s: int, until_s: int) -> Weather:
        """The runs issued from `since_s` to `until_s`, both included."""
        return self.rows(slice(*np.searchsorted(self.issue_s, [since_s, until_s + 1])))

    def newest(self, name: str, start: int, size: int) -> Floats:
        """A variable over `size` periods from `start`: members by periods, from the last run
        that has any of it there. No rows if none has."""
        values = self.variables.get(name)
        if values is not None:
            reaching = self.first > start - values.shape[1]
            for issue_s in np.unique(self.issue_s[reaching])[::-1]:
                run = self.issue_s == issue_s
                ahead = values[run, start - self.first[run][0] :][:, :size]
                ahead = ahead[~np.isnan(ahead).all(axis=1)]
                if ahead.size:
                    return np.pad(
                        ahead, ((0, 0), (0, size - ahead.shape[1])), constant_values=np.nan
                    )
        return np.empty((0, size))


def run_skill(lead_days: Floats, at_issue: float, fading_days: float) -> Floats:
    """A run's correlation with the truth, which has fallen to 1/e of itself by `fading_days`."""
    return np.asarray(at_issue * np.exp(-((lead_days / fading_days) ** 2)))


def correlated(truth: Floats, other: Floats, correlation: Floats | float) -> Floats:
    """Anomalies as lively as the true ones, which owe the rest to unrelated ones."""
    return np.asarray(correlation * truth + np.sqrt(1 - correlation**2) * other)
