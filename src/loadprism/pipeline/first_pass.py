"""What needs the whole network, learned from a sample before any site is finished."""

from dataclasses import dataclass, field

import pandas as pd

from loadprism.calibration.gate import Gate
from loadprism.convex.options import ModelOptions
from loadprism.network.network import Network


@dataclass(frozen=True)
class FirstPass:
    """Small enough to travel with every site."""

    gate: Gate = field(default_factory=Gate)


def first_pass(
    network: Network,
    executor: object,
    *,
    until: pd.Timestamp | None,
    options: ModelOptions,
    seed: int,
) -> FirstPass:
    return FirstPass()
