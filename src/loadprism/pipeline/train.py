"""`train`: one encoder model for a network; and that model as a forecasting method."""

import math
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import pandas as pd

from loadprism.forecasting.origins import latest_origin_s, reading_spans_s
from loadprism.io.open import open_network
from loadprism.io.options import ReadOptions, Source, documented
from loadprism.network.arrays import Ints
from loadprism.network.errors import InputError
from loadprism.network.grid import DAY_S, epoch_seconds
from loadprism.network.network import Network, SiteData
from loadprism.neural.blend import Blend, best_shares, blend_of, relative_scores
from loadprism.neural.examples import Views, origins_within, site_rng
from loadprism.neural.settings import Settings
from loadprism.pipeline.examples import network_examples
from loadprism.pipeline.executor import Failure, Progress, Workers, map_sites
from loadprism.pipeline.job import Job
from loadprism.pipeline.methods import Method
from loadprism.pipeline.sample import shuffled
from loadprism.pipeline.stored_model import open_model, require_neural

if TYPE_CHECKING:
    from loadprism.neural.trained import Trained

_RETRAINING_DAYS = 91
_SITE_S, _ORIGIN_S = 0.5, 0.05
_MOST_HELD_OUT_DAYS, _HELD_OUT_SHARE, _LEAST_HELD_OUT_DAYS = 364, 0.35, 36
"""The first half chooses the blend, and the second scores it. Each must hold a horizon."""
_JUDGING_SITES, _JUDGING_ORIGINS = 16, 80
"""In each half."""


@dataclass(frozen=True, repr=False)
class TrainResult:
    """A model, which nothing has written yet."""

    model: Trained
    validation: pd.DataFrame
    """One row: the `round`, the blend's `relative_score` and that of the model `alone`, on readings
    that neither training nor the choice of blend had seen. The structural forecaster scores 1."""
    failures: dict[str, str]
    """The sites that could not be learned from, and why."""

    def save(self, folder: str | Path) -> None:
        """Write the folder that `forecast` takes as its `model`."""
        self.model.save(folder)

    def __repr__(self) -> str:
        sites, best = self.model.description.places.names, self.validation["relative_score"].min()
        score = (
            "No readings could be held out to score it on."
            if math.isnan(best)
            else f"On held-out readings it scores {best:.3f} of structural's; lower is better."
        )
        return f"A model of {len(sites)} site{'s' * (len(sites) > 1)}. {score}"


def train_sites(
    network: Network,
    job: Job,
    settings: Settings,
    start_from: str | Path | None = None,
    on_round: Callable[[int, float], None] | None = None,
) -> TrainResult:
    """The job's progress is that of the sites whose examples are made."""
    earlier = open_model(Path(start_from)) if start_from else None
    require_neural()
    spans_s = list(reading_spans_s(network, job.until))
    until_s = latest_origin_s(network, job.until, spans_s)
    _held_out_days(min(start_s for _, start_s, _ in spans_s), until_s)
    views = Views(job.seed, settings.dropout == "outages")
    with job.executor(_work_s(network, settings)) as executor:
        return _trained(network, job, executor, settings, views, until_s, earlier, on_round)


def _work_s(network: Network, settings: Settings) -> float:
    """A lone site's work cannot be shared."""
    return (_SITE_S * len(network.sites) + _ORIGIN_S * settings.origins) * (len(network.sites) > 1)


def _trained(
    network: Network,
    job: Job,
    executor: Workers,
    settings: Settings,
    views: Views,
    until_s: int,
    earlier: Trained | None = None,
    on_round: Callable[[int, float], None] | None = None,
) -> TrainResult:
    from loadprism.neural.training import Trainer

    failures: dict[str, str] = {}
    sites = network_examples(network, job, executor, until_s, views, settings.origins, failures)
    if not sites and failures:
        name, reason = next(iter(failures.items()))
        raise InputError(f"No site could be learned from. The first to fail was {name!r}: {reason}")
    spans_s = {
        site.name: (own.targets.period_s.min(), own.targets.period_s.max())
        for site, own in sites.items()
    }
    ends_s = np.ravel([*spans_s.values()]) if spans_s else np.array([until_s])
    last_s, held_days = ends_s.max(), _held_out_days(int(ends_s.min()), int(ends_s.max()))
    edges_s = [int(last_s - share * held_days * DAY_S) for share in (1, 0.5, 0)]
    judged = [name for name, (start_s, end_s) in spans_s.items() if start_s < edges_s[1] < end_s]
    judge = _Judge(
        network, executor, views, shuffled(judged, job.seed)[:_JUDGING_SITES], edges_s, earlier
    )
    trainer = Trainer(settings, job.seed, on_round, job.saved.folder if job.saved else None)
    model = trainer.fit(sites, edges_s[0], until_s, judge, earlier)
    return TrainResult(
        model,
        pd.DataFrame(
            [{"round": settings.rounds, **judge.scores}],
            columns=["round", "relative_score", "alone"],
        ),
        failures,
    )


@dataclass
class _Judge:
    """Chooses the blend between the first two edges, and scores it between the last two."""

    network: Network
    executor: Workers
    views: Views
    names: list[str]
    edges_s: list[int]
    earlier: Trained | None
    scores: dict[str, float] = field(default_factory=dict)

    def __call__(self, trained: Trained) -> Blend:
        from loadprism.neural.validation import site_scores

        work = partial(site_scores, trained=trained, views=self.views, until_s=self.edges_s[-1])
        weeks, later = defaultdict[int, Any](float), []
        for _, outcome in map_sites(self.executor, work, self._task, self.names):
            for origin_s, scores in () if isinstance(outcome, Failure) else outcome:
                if origin_s < self.edges_s[1]:
                    weeks[origin_s // (7 * DAY_S)] += scores
                else:
                    later.append(scores)
        blend = blend_of(best_shares([*weeks.values()], len(self.names)))
        # Readings that an earlier model has learned would flatter this one.
        about = self.earlier and self.earlier.description
        is_flattered = (
            about
            and about.trained_until.timestamp() > self.edges_s[0]
            and {*about.places.names} & {*self.names}
        )
        blend = blend.within(about.blend) if about and is_flattered else blend
        if np.any(later) and not is_flattered:
            self.scores = relative_scores(np.sum(later, axis=0), blend)
        return blend

    def _task(self, name: str) -> tuple[SiteData, Ints]:
        rng, count = site_rng(self.views.seed, name, 1), -(-_JUDGING_ORIGINS // len(self.names))
        halves = [origins_within(*half, count, rng) for half in pairwise(self.edges_s)]
        return self.network.site_data(name), np.concatenate(halves)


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
    """Train one forward model on all the network's meters.

    Args:
        start_from: The folder of an earlier model to fine-tune.
        settings: The encoders' variant and size.
    """
    job = Job.of(until, seed, workers, scheduler, progress)
    return train_sites(open_network(source, **read), job, settings or Settings(), start_from)


def backtest_method(network: Network, origins: pd.DataFrame, executor: Workers, job: Job) -> Method:
    """Forecasts with models trained at the first origin and then quarterly, on what was known."""
    require_neural()
    from loadprism.neural.forecaster import Encoder

    origins_s = sorted(epoch_seconds(origins["origin"]).tolist())
    times_s = origins_s[:1]
    for origin_s in origins_s:
        if origin_s >= times_s[-1] + _RETRAINING_DAYS * DAY_S:
            times_s.append(origin_s)
    settings, models = Settings(), []
    views = Views(job.seed, settings.dropout == "outages", backtest_until_s=origins_s[-1])
    for until_s in times_s:
        with suppress(InputError):  # too little is known yet
            models.append(
                (until_s, _trained(network, job, executor, settings, views, until_s).model)
            )
    return partial(Encoder, models=models)


def _held_out_days(first_s: int, last_s: int) -> float:
    """Refuses a record that is too short to judge a model on."""
    days = min(_HELD_OUT_SHARE * (last_s - first_s) / DAY_S, _MOST_HELD_OUT_DAYS)
    if days < _LEAST_HELD_OUT_DAYS:
        raise InputError(
            "There is too little to train on: some site needs about four months of readings. Give "
            "a longer record, or run 'loadprism forecast' without --model, which needs no training."
        )
    return days
