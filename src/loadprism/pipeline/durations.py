"""How long transfers have lasted at a sample of the network's substations."""

from functools import partial

from loadprism.forecasting.durations import Durations, Spell
from loadprism.forecasting.record import Record
from loadprism.forecasting.structural.forecaster import Structural
from loadprism.network.network import Network, SiteData
from loadprism.pipeline.executor import Failure, Workers, map_sites
from loadprism.pipeline.sample import shuffled

_SITES = 24


def network_durations(network: Network, executor: Workers, until_s: int) -> Durations:
    """The same whichever sites were asked for."""
    whole = network.whole()
    names = shuffled([name for name, site in whole.sites.items() if site.kind == "substation"], 0)
    found = map_sites(executor, partial(_spells, until_s), whole.site_data, names[:_SITES])
    return Durations.of(s for _, each in found if not isinstance(each, Failure) for s in each)


def _spells(until_s: int, data: SiteData) -> list[Spell]:
    return Structural().spells(Record(data, until_s, until_s).known_at(until_s))
