"""A network's training examples: a bounded sample of its sites and past origins."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from loadprism.network.arrays import Ints
from loadprism.network.network import Network, SiteData
from loadprism.network.site import Site
from loadprism.neural.examples import (
    Candidates,
    ExampleMaker,
    Examples,
    Targets,
    candidates_of,
    chosen_origins,
    gathered,
)
from loadprism.neural.places import Places
from loadprism.neural.rows import Rows
from loadprism.pipeline.executor import Failure, Progress, Workers, map_sites
from loadprism.pipeline.resume import Tables
from loadprism.pipeline.sample import shuffled

MOST_SITES = 48


@dataclass(frozen=True)
class TrainingSet:
    """Which origins of which sites are learned from, by each of the times at which to train."""

    sites: Mapping[str, Site]
    origins_s: Mapping[int, Mapping[str, Ints]]
    failures: dict[str, str]

    def examples(
        self, network: Network, maker: ExampleMaker, executor: Workers, progress: Progress | None
    ) -> dict[str, Examples]:
        """Each site's examples, made once however many trainings share them."""
        wanted = {
            name: np.unique(np.concatenate([by_site[name] for by_site in self.origins_s.values()]))
            for name in self.sites
        }
        # The longest first, so that workers finish together.
        names = sorted((n for n in wanted if len(wanted[n])), key=lambda n: -len(wanted[n]))
        outcomes = map_sites(
            executor,
            partial(_site_examples, maker=maker),
            lambda name: (network.site_data(name), wanted[name]),
            names,
            progress,
        )
        made = {}
        for name, outcome in outcomes:
            if isinstance(outcome, Failure):
                self.failures[name] = outcome.reason
            else:
                made[name] = Examples(Rows(*_arrays(outcome[0])), Targets(*_arrays(outcome[1])))
        return dict(sorted(made.items()))

    def known_by(
        self, until_s: int, made: Mapping[str, Examples], places: Places
    ) -> tuple[Examples, Places] | None:
        """One training's examples, and `places` with their sites added; None if it has none."""
        chosen = {}
        for name, examples in made.items():
            rows = np.flatnonzero(
                np.isin(examples.outcomes.origin_s, self.origins_s[until_s][name])
            )
            if len(rows):
                chosen[self.sites[name]] = examples.at(rows)
        if not chosen:
            return None
        places = places.including(chosen)
        located = [e._replace(rows=e.rows.located(site, places)) for site, e in chosen.items()]
        return gathered(located), places


def training_set_of(
    network: Network, times_s: Sequence[int], origins: int, seed: int
) -> TrainingSet:
    """A seeded sample of the sites, whatever their order, and at most `origins` for each time."""
    names = shuffled(network.sites, seed)
    candidates: dict[str, Candidates] = {}
    failures = {}
    work = partial(candidates_of, seed=seed)
    for name, outcome in map_sites(Workers(), work, network.site_data, names[:MOST_SITES]):
        if isinstance(outcome, Failure):
            failures[name] = outcome.reason
        else:
            candidates[name] = outcome
    return TrainingSet(
        {name: network.sites[name] for name in candidates},
        {until_s: chosen_origins(candidates, until_s, origins) for until_s in times_s},
        failures,
    )


def _site_examples(task: tuple[SiteData, Ints], maker: ExampleMaker) -> Tables:
    return tuple(
        pa.table({name: _column(values) for name, values in fields._asdict().items()})
        for fields in maker.examples(*task)
    )


def _column(values: np.ndarray) -> pa.Array:
    if values.ndim == 1:
        return pa.array(values)
    return pa.FixedShapeTensorArray.from_numpy_ndarray(np.ascontiguousarray(values))


def _arrays(table: pa.Table) -> list[np.ndarray]:
    return [
        column.to_numpy_ndarray()
        if isinstance(column, pa.FixedShapeTensorArray)
        else column.to_numpy(zero_copy_only=False)
        for column in map(pa.ChunkedArray.combine_chunks, table.columns)
    ]
