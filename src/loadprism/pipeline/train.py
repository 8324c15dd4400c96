"""`train`: one encoder model for a network; and that model as a forecasting method."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

import pandas as pd

from loadprism.forecasting.origins import latest_origin_s
from loadprism.io.open import open_network
from loadprism.io.options import ReadOptions, Source, documented
from loadprism.network.errors import InputError, import_extra
from loadprism.network.grid import DAY_S, epoch_seconds
from loadprism.network.network import Network
from loadprism.neural.examples import ExampleMaker
from loadprism.neural.places import Places
from loadprism.neural.settings import Settings
from loadprism.pipeline.examples import training_set_of
from loadprism.pipeline.executor import Progress, Workers
from loadprism.pipeline.job import Job
from loadprism.pipeline.methods import Method

if TYPE_CHECKING:
    from loadprism.neural.trained import Trained

_RETRAINING_DAYS = 91
_EXAMPLE_S = 0.06


@dataclass(frozen=True, repr=False)
class TrainResult:
    """A model, which nothing has written yet."""

    model: "Trained"
    validation: pd.DataFrame
    """`relative_score` on the latest quarter of the origins, by `round`; structural scores 1."""
    failures: dict[str, str]
    """The sites that could not be learned from, and why."""

    def save(self, folder: str | Path) -> None:
        """Write the folder that `forecast` takes as its `model`."""
        self.model.save(folder)

    def __repr__(self) -> str:
        sites, best = self.model.description.places.names, self.validation["relative_score"].min()
        return (
            f"A model of {len(sites)} site{'s' * (len(sites) > 1)}. On the validation period, it "
            f"scores {best:.3f} of the structural forecaster's score; lower is better."
        )


def train_sites(
    network: Network,
    job: Job,
    settings: Settings,
    start_from: str | Path | None = None,
    on_round: Callable[[int, float], None] | None = None,
) -> TrainResult:
    """The job's progress is that of the sites whose examples are made."""
    earlier = open_model(Path(start_from)) if start_from else None
    _require_extra()
    from loadprism.neural.training import Trainer

    until_s, saved = latest_origin_s(network, job.until), job.saved
    training_set = training_set_of(network, [until_s], settings.origins, job.seed)
    by_site = [len(origins) for origins in training_set.origins_s[until_s].values()]
    maker = ExampleMaker(job.seed, settings.dropout == "outages")
    with job.executor(_EXAMPLE_S * sum(by_site) * (len(by_site) > 1)) as pool:
        made = training_set.examples(
            network, maker, saved.over(pool) if saved else pool, job.progress
        )
    places = earlier.description.places if earlier else Places()
    examples = training_set.known_by(until_s, made, places)
    trainer = Trainer(settings, job.seed, on_round, saved.folder if saved else None)
    if not (fitted := examples and trainer.fit(*examples, until_s, earlier)):
        raise InputError(_why_not(training_set.failures))
    validation = pd.Series(fitted.scores, name="relative_score").rename_axis("round")
    return TrainResult(fitted.model, validation.reset_index(), training_set.failures)


@documented
def train(
    source: Source,
    *,
    start_from: str | Path | None = None,
    settings: Settings | None = None,
    until: str | pd.Timestamp | None = None,
    seed: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
    **read: Unpack[ReadOptions],
) -> TrainResult:
    """Learn corrections to the structural forecast, jointly for all the network's sites.

    Args:
        start_from: The folder of an earlier model to fine-tune.
        settings: The encoders' variant and size.
    """
    job = Job.of(until, seed, workers, scheduler, progress)
    return train_sites(open_network(source, **read), job, settings or Settings(), start_from)


def open_model(folder: Path) -> "Trained":
    _require_extra()
    from loadprism.neural.trained import read_model

    return read_model(folder)


def load_method(folder: Path) -> Method:
    """Forecasts with a stored model."""
    model = open_model(folder)
    from loadprism.neural.forecaster import Encoder

    return partial(Encoder, models=[(-math.inf, model)])


def backtest_method(network: Network, origins: pd.DataFrame, executor: Workers, job: Job) -> Method:
    """Forecasts with models trained at the first origin and then quarterly, on what was known."""
    _require_extra()
    from loadprism.neural.forecaster import Encoder
    from loadprism.neural.training import Trainer

    origins_s = sorted(epoch_seconds(origins["origin"]).tolist())
    times_s = origins_s[:1]
    for origin_s in origins_s:
        if origin_s >= times_s[-1] + _RETRAINING_DAYS * DAY_S:
            times_s.append(origin_s)
    settings, seed, progress = Settings(), job.seed, job.progress
    training_set = training_set_of(network, times_s, settings.origins, seed)
    maker = ExampleMaker(seed, settings.dropout == "outages", backtest_until_s=origins_s[-1])
    made, models = training_set.examples(network, maker, executor, progress), []
    for done, until_s in enumerate(times_s, 1):
        examples = training_set.known_by(until_s, made, Places())
        if fitted := examples and Trainer(settings, seed).fit(*examples, until_s):
            models.append((until_s, fitted.model))
        if progress:
            progress(done, len(times_s))
    return partial(Encoder, models=models)


def _require_extra() -> None:
    import_extra("loadprism.neural.training", "neural")


def _why_not(failures: dict[str, str]) -> str:
    if failures:
        name, reason = next(iter(failures.items()))
        return f"No site could be learned from. The first to fail was {name!r}: {reason}"
    return (
        "There is too little to train on: some site needs about three months of readings. Give a "
        "longer record, or run 'loadprism forecast' without --model, which needs no training."
    )
