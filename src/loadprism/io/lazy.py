"""A mapping whose frames are read when they are asked for."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import TypeVar

import pandas as pd

from loadprism.network.errors import InputError

K = TypeVar("K")
_PROBES = 20


class LazyFrames(Mapping[K, pd.DataFrame]):
    """Keeps the most recently used frames, up to `cache_bytes`."""

    def __init__(self, readers: Mapping[K, Callable[[], pd.DataFrame]], cache_bytes: int) -> None:
        self._readers = readers
        self._cache_bytes = cache_bytes
        self._recent: OrderedDict[K, pd.DataFrame] = OrderedDict()
        self._lock = threading.Lock()

    def __getitem__(self, key: K) -> pd.DataFrame:
        with self._lock:
            if key not in self._recent:
                self._recent[key] = self._readers[key]()
                held = sum(8 * frame.size for frame in self._recent.values())
                while held > self._cache_bytes and len(self._recent) > 1:
                    held -= 8 * self._recent.popitem(last=False)[1].size
            self._recent.move_to_end(key)
            return self._recent[key]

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
            except InputError as fault:
                faults.append(fault)
            else:
                return
        if faults and len(faults) == len(keys):
            raise faults[0]
