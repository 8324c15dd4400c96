"""The forecasting methods, by name."""

from collections.abc import Callable, Iterable
from functools import partial

from loadprism.forecasting.baselines import analogue, climatology
from loadprism.forecasting.protocol import Forecaster
from loadprism.forecasting.structural.forecaster import Structural
from loadprism.network.errors import InputError

type Method = Callable[[Structural], Forecaster]
"""Makes one site's forecaster from its structural one, on the worker. It must pickle."""


def _plain(forecaster: Forecaster, _: Structural) -> Forecaster:
    return forecaster


def _structural(structural: Structural) -> Forecaster:
    return structural


UNTRAINED: dict[str, Method] = {
    "analogue": partial(_plain, analogue),
    "climatology": partial(_plain, climatology),
    "structural": _structural,
}
METHODS = (*UNTRAINED, "encoder")


def chosen(kind: str, names: str | Iterable[str], choices: Iterable[str]) -> tuple[str, ...]:
    """The names once each, as the choices spell them."""
    choices = tuple(choices)
    given = [names] if isinstance(names, str) else names
    spelled = tuple(dict.fromkeys(name.strip().lower().replace("-", "_") for name in given))
    for name in spelled:
        if name not in choices:
            raise InputError(f"There is no {kind} {name!r}. Choose from: {', '.join(choices)}.")
    return spelled
