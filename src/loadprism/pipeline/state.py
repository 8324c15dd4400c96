"""`--state`: each site's settled fits, kept on disk for the next forecast.

They are filed under digests of the data that they rest on, so a revised reading only makes them
useless. So does damage, or another version of this program.
"""

import hashlib
import io
import json
import os
from contextlib import suppress
from pathlib import Path

import numpy as np

from loadprism.forecasting.structural.model import SmoothModel
from loadprism.forecasting.structural.refits import Refits, Settled, Sums
from loadprism.io.atomic import check_writable
from loadprism.io.writers import safe_name
from loadprism.pipeline.resume import source_digest

_CHECKSUM_BYTES = 32


class StateFolder:
    def __init__(self, folder: Path) -> None:
        check_writable(folder)
        self._folder = folder

    def read(self, site: str) -> bytes:
        with suppress(OSError):
            return self._file(site).read_bytes()
        return b""

    def write(self, site: str, content: bytes) -> None:
        """A cache that cannot be written costs only time."""
        partial = self._file(site).with_suffix(f".{os.getpid()}.partial")
        with suppress(OSError):
            self._folder.mkdir(parents=True, exist_ok=True)
            try:
                partial.write_bytes(content)
                partial.replace(self._file(site))
            finally:
                partial.unlink(missing_ok=True)

    def _file(self, site: str) -> Path:
        return self._folder / f"{safe_name(site)}.state"


def restored(content: bytes) -> tuple[Refits, Settled | None]:
    """Refits that know what the content holds, if it is sound."""
    refits, body = Refits(), memoryview(content)[_CHECKSUM_BYTES:]
    if content[:_CHECKSUM_BYTES] != _checksum(body):
        return refits, None
    file = io.BytesIO(body)
    about = json.loads(file.readline())
    coefficients, days_mw, upper, days = (np.load(file) for _ in range(4))
    rows, models = iter(days_mw), {}
    for (key, names), each in zip(about["models"].items(), coefficients, strict=True):
        special_days_mw = dict(zip(names, rows, strict=False))
        models[bytes.fromhex(key)] = SmoothModel(about["components"], each, special_days_mw)
    i, j = np.triu_indices(size := coefficients.shape[2] + 1)
    place = np.empty((size, size), np.int64)
    place[i, j] = place[j, i] = np.arange(len(i))
    sums = Sums(upper[:, place], dict(zip(about["days"], days, strict=True)))
    refits.restore(settled := Settled(models, bytes.fromhex(about["sums"]), sums))
    return refits, settled


def stored(refits: Refits, earlier: Settled | None) -> bytes:
    """Empty if there is nothing new to keep."""
    settled = refits.settled()
    if not settled or not settled.models:
        return b""
    if earlier and (settled.sums_key, *settled.models) == (earlier.sums_key, *earlier.models):
        return b""
    models, sums = settled.models.values(), settled.sums
    about = {
        "models": {key.hex(): [*model.special_days_mw] for key, model in settled.models.items()},
        "components": next(iter(models)).components,
        "sums": settled.sums_key.hex(),
        "days": [*sums.special_days],
    }
    file = io.BytesIO()
    file.write(json.dumps(about).encode() + b"\n")
    for array in (
        [model.coefficients for model in models],
        [mw for model in models for mw in model.special_days_mw.values()],
        sums.grams[:, *np.triu_indices(sums.grams.shape[1])],
        [*sums.special_days.values()],
    ):
        np.save(file, np.asarray(array))
    return _checksum(file.getbuffer()) + file.getvalue()


def _checksum(body: memoryview) -> bytes:
    digest = hashlib.sha256(source_digest())
    digest.update(body)
    return digest.digest()
