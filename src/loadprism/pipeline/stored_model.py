"""A trained model's folder, opened only where the `neural` extra is installed."""

import math
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from loadprism.network.errors import import_extra

if TYPE_CHECKING:
    from loadprism.neural.trained import Trained
    from loadprism.pipeline.methods import Method


def require_neural() -> None:
    import_extra("loadprism.neural.training", "neural")


def open_model(folder: Path) -> Trained:
    require_neural()
    from loadprism.neural.trained import read_model

    return read_model(folder)


def load_method(folder: Path) -> Method:
    """Forecasts with it."""
    model = open_model(folder)
    from loadprism.neural.forecaster import Encoder

    return partial(Encoder, models=[(-math.inf, model)])
