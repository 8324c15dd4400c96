"""What needs the whole network, learned from a sample before any site is finished."""

from dataclasses import dataclass

import pandas as pd

from loadprism.convex.options import ModelOptions
from loadprism.network.network import Network


@dataclass(frozen=True)
class FirstPass:
    """Small enough to travel with every site."""


def first_pass(
    network: Network,
    executor: object,
    *,
    until: pd.Timestamp | None,
    options: ModelOptions,
    seed: int,
) -> FirstPass:
    return FirstPass()
