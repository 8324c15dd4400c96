"""The first pass, kept beside a fit's outputs and reused while its data and options stand."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from loadprism.calibration.gate import LENGTHS, Gate, Verdict
from loadprism.convex.pooling import Pool
from loadprism.network.errors import InputError
from loadprism.network.network import Network
from loadprism.pipeline.first_pass import FirstPass
from loadprism.pipeline.resume import digest_of
from loadprism.pipeline.sample import with_farm

_FILE = ".loadprism-gate.json"


@dataclass
class KeptGate:
    earlier: Path
    """The folder of the last fit."""
    stage: Path
    """That of this one."""
    is_reused: bool = False

    def first_pass(
        self, network: Network, settings: object, made: Callable[[], FirstPass]
    ) -> FirstPass:
        """A file that is damaged, or of other data, settings or source, is made again."""
        with suppress(OSError, ValueError, LookupError, TypeError, RecursionError):
            digest, content = json.loads(text := (self.earlier / _FILE).read_text("utf-8"))
            self.is_reused = digest == _digest(network, settings, content)
        if not self.is_reused:
            content = json.loads(json.dumps(_stored(made())))
            text = json.dumps([_digest(network, settings, content), content])
        (self.stage / _FILE).write_text(text, encoding="utf-8")
        return _restored(content)


def _digest(network: Network, settings: object, content: dict[str, Any]) -> str:
    def data(name: str) -> object:
        with suppress(InputError):
            return digest_of(with_farm(network, name))
        return None

    sites = sorted(name for name, site in network.sites.items() if site.kind == "substation")
    tried = [data(name) for name in content["tried"]]
    return digest_of((settings, bool(network.weather), sites, tried, json.dumps(content)))


def _stored(shared: FirstPass) -> dict[str, Any]:
    gate, pool = shared.gate, shared.pool
    return {
        "verdicts": [(k, LENGTHS.index(n), asdict(v)) for (k, n), v in gate.verdicts.items()],
        "later_years": asdict(gate.later_years),
        "pool": pool and ({k: np.array(v).tolist() for k, v in pool.priors.items()}, pool.sites),
        "tried": shared.tried,
    }


def _restored(content: dict[str, Any]) -> FirstPass:
    def verdict(fields: dict[str, Any]) -> Verdict:
        return replace(Verdict(**fields), sites=tuple(fields["sites"]))

    verdicts = {(family, LENGTHS[i]): verdict(v) for family, i, v in content["verdicts"]}
    if pool := content["pool"]:
        pool = Pool({k: (np.array(a), np.array(b)) for k, (a, b) in pool[0].items()}, pool[1])
    return FirstPass(Gate(verdicts, verdict(content["later_years"])), pool, (*content["tried"],))
