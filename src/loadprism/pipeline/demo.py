"""`demo`: the product on a synthetic network, whose truth is known."""

from dataclasses import dataclass

import pandas as pd

from loadprism.io.options import documented
from loadprism.network.display import Displayed
from loadprism.network.network import Network
from loadprism.pipeline.fit import FitResult, fit
from loadprism.pipeline.forecast import ForecastResult, forecast
from loadprism.simulate.network import DEMO_SITES, LABEL, SyntheticNetwork


@dataclass(frozen=True, repr=False)
class DemoResult(Displayed):
    """A synthetic network, and what loadprism makes of it."""

    network: Network
    fit: FitResult
    forecast: ForecastResult
    comparison: pd.DataFrame
    """The cards' estimates and intervals beside the truth."""

    def shown(self) -> list[str | pd.DataFrame]:
        return [LABEL, self.comparison]


@documented
def demo(*, seed: int = 0, workers: int | None = None) -> DemoResult:
    """Invent eight substations and two solar farms, then fit and forecast them."""
    synthetic = SyntheticNetwork(DEMO_SITES, seed=seed)
    network = synthetic.network()
    fitted = fit(network, seed=seed, workers=workers)
    ahead = forecast(network, seed=seed, workers=workers)
    return DemoResult(network, fitted, ahead, beside_truth(fitted.cards, synthetic.truth()))


def beside_truth(cards: pd.DataFrame, truth: pd.DataFrame) -> pd.DataFrame:
    """The rows of `cards` whose truth is known."""
    columns = ["site", "quantity", "truth", "estimate", "low", "high", "unit", "status"]
    return cards.merge(truth)[columns]
