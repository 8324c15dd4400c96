"""A mapping whose frames are read when they are asked for."""

import threading
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

import cachetools
import pandas as pd

from loadprism.network.errors import InputError

_PROBES = 20


class LazyFrames[K](Mapping[K, pd.DataFrame]):
    """Keeps the most recently used frames, up to `cache_bytes`."""

    def __init__(self, readers: Mapping[K, Callable[[], pd.DataFrame]], cache_bytes: int) -> None:
        self._readers = readers
        recent = cachetools.LRUCache[Any, pd.DataFrame](cache_bytes, lambda frame: 8 * frame.size)
        self._read = cachetools.cached(recent, lock=threading.Lock())(lambda key: readers[key]())

    def __getitem__(self, key: K) -> pd.DataFrame:
        return self._read(key)

    def __contains__(self, key: object) -> bool:
        return key in self._readers

    def __iter__(self) -> Iterator[K]:
        return iter(self._readers)

    def __len__(self) -> int:
        return len(self._readers)

    def probe(self, keys: Collection[K]) -> None:
        """Raise now if every frame fails, because then the input is at fault and not a site."""
        faults = []
        for key in list(keys)[:_PROBES]:
            try:
                self[key]
                return
            except InputError as fault:
                faults.append(fault)
        if faults and len(faults) == len(keys):
            raise faults[0]
