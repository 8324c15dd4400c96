"""A seeded sample of a network's substations, as templates for synthetic ones."""

import hashlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import pandas as pd

from loadprism.calibration.noise import Donor, donor_of
from loadprism.calibration.template import TemplateSite, template_of, template_split
from loadprism.convex.options import ModelOptions
from loadprism.convex.pooling import Contribution, Pool, contribution_of, pool_of
from loadprism.network.errors import InputError
from loadprism.network.nearest import km_from, on_sphere
from loadprism.network.network import Network, SiteData
from loadprism.pipeline.executor import Failure, Workers, map_sites
from loadprism.pipeline.held_out import FEWEST_YEARS, LaterYear, later_years

_TRIES_PER_PLACE = 5
"""A site that fails gives its place to the next, but a broken network is not read to its end."""
_SAME_SKY_KM = 25.0


@dataclass(frozen=True)
class TemplateData:
    """What a worker needs to rebuild a template."""

    site: SiteData
    farms: tuple[SiteData, ...]
    pool: Pool | None

    def template(self, until: pd.Timestamp | None, options: ModelOptions) -> TemplateSite:
        return template_of(self.site, until, options, self.farms, self.pool)


@dataclass(frozen=True)
class Member:
    """What the rest of the sample needs to know of a site."""

    donor: Donor
    contribution: Contribution | None
    years: float
    """The fitted rows' total length."""
    start_s: int
    later_years: list[LaterYear]


@dataclass(frozen=True)
class Sample:
    members: Mapping[str, Member]
    failures: dict[str, Failure]
    is_whole: bool
    """Every substation was tried."""

    @property
    def donors(self) -> list[Donor]:
        return [member.donor for member in self.members.values()]

    def pool(self, without: str | None = None) -> Pool | None:
        others = (member for name, member in self.members.items() if name != without)
        return pool_of([member.contribution for member in others if member.contribution])


def shuffled(names: Iterable[str], seed: int) -> list[str]:
    """In an order that depends on the seed alone."""
    return sorted(names, key=lambda name: hashlib.sha256(f"{seed} {name}".encode()).digest())


def sample_of(
    network: Network,
    executor: Workers,
    size: int,
    *,
    until: pd.Timestamp | None,
    options: ModelOptions,
    seed: int,
) -> Sample:
    """Up to `size` substations that can be fitted, whatever the order of the sites table."""
    substations = [name for name, site in network.sites.items() if site.kind == "substation"]
    waiting = shuffled(substations, seed)[: size * _TRIES_PER_PLACE]
    members: dict[str, Member] = {}
    failures: dict[str, Failure] = {}
    work = partial(_member, until=until, options=options)
    while names := waiting[: size - len(members)]:
        del waiting[: len(names)]
        for name, outcome in map_sites(executor, work, network.site_data, names):
            if isinstance(outcome, Failure):
                failures[name] = outcome
            else:
                members[name] = outcome
    is_whole = len(members) + len(failures) == len(substations)
    return Sample(dict(sorted(members.items())), failures, is_whole)


def template_data(network: Network, sample: Sample, name: str) -> TemplateData:
    """A site, with the nearest metered solar farm that shares its sky."""
    return TemplateData(*with_farm(network, name), sample.pool(without=name))


def with_farm(network: Network, name: str) -> tuple[SiteData, tuple[SiteData, ...]]:
    site, data = network.sites[name], network.site_data(name)
    farms = [other for other in network.sites.values() if other.kind == "solar"]
    distances = km_from(site, on_sphere([(farm.latitude, farm.longitude) for farm in farms]))
    near = sorted(
        (km, f.name) for km, f in zip(distances, farms, strict=True) if km <= _SAME_SKY_KM
    )
    for _, farm in near:
        with suppress(InputError):
            return data, (network.site_data(farm),)
    return data, ()


def _member(data: SiteData, until: pd.Timestamp | None, options: ModelOptions) -> Member:
    split = template_split(data, until, options)
    fit = split.fit
    assert fit
    return Member(
        donor_of(TemplateSite(fit).reference),
        contribution_of(fit),
        fit.layout.covered_years,
        fit.layout.start_s,
        later_years(split, FEWEST_YEARS),
    )
