"""Finished sites kept on disk, so that an interrupted run does not redo them."""

import functools
import hashlib
import os
import pickle
import shutil
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pyarrow as pa

from loadprism.pipeline.executor import Workers

type Tables = tuple[pa.Table, ...]
"""What resumable work returns. Unlike a pickle, reading it back can run no code."""


def as_table(arrays: Mapping[str, np.ndarray]) -> pa.Table:
    """Arrays whose first axes are of one length."""
    tensor = pa.FixedShapeTensorArray.from_numpy_ndarray
    return pa.table(
        {k: v if v.ndim == 1 else tensor(np.array(v, order="C")) for k, v in arrays.items()}
    )


def as_arrays(table: pa.Table) -> dict[str, np.ndarray]:
    columns = map(pa.ChunkedArray.combine_chunks, table.columns)
    return {
        name: column.to_numpy_ndarray()
        if isinstance(column, pa.FixedShapeTensorArray)
        else column.to_numpy(zero_copy_only=False)
        for name, column in zip(table.column_names, columns, strict=True)
    }


class Checkpoints:
    """Results filed under a digest of the task: its data, its options and this program's source."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.reused = 0

    def over(self, executor: Workers) -> Workers:
        """An executor for work that returns `Tables`, which skips the tasks already done."""
        return _Resuming(executor, self)

    def load(self, digest: str) -> Tables | None:
        """None if the task was not done, or if its file was cut short."""
        tables = []
        with suppress(OSError, pa.ArrowInvalid), pa.OSFile(str(self.folder / digest)) as file:
            while file.tell() < file.size():
                tables.append(pa.ipc.open_stream(file).read_all())
            self.reused += bool(tables)
            return tuple(tables) or None
        return None

    def save(self, digest: str, tables: Tables) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        partial = self.folder / f"{digest}.{os.getpid()}.partial"
        options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
        with pa.OSFile(str(partial), "wb") as file:
            for table in tables:
                with pa.ipc.new_stream(file, table.schema, options=options) as stream:
                    stream.write_table(table)
        partial.replace(self.folder / digest)


@contextmanager
def checkpoints(folder: Path) -> Iterator[Checkpoints]:
    """Checkpoints in `folder`, which is deleted once the block succeeds."""
    yield Checkpoints(folder)
    shutil.rmtree(folder, ignore_errors=True)


class _Resuming(Workers):
    def __init__(self, executor: Workers, saved: Checkpoints) -> None:
        self._executor, self._saved = executor, saved

    @property
    def width(self) -> int:
        return self._executor.width

    def require_alive(self) -> None:
        self._executor.require_alive()

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        digest = digest_of((fn, args, kwargs))
        outcome: Future[Tables] = Future()

        def keep(done: Future[Tables]) -> None:
            try:
                tables = done.result()
                with suppress(OSError):  # a full disk is reported when the outputs meet it
                    self._saved.save(digest, tables)
                outcome.set_result(tables)
            except Exception as error:
                outcome.set_exception(error)

        if tables := self._saved.load(digest):
            outcome.set_result(tables)
        else:
            self._executor.submit(fn, *args, **kwargs).add_done_callback(keep)
        return outcome


class _StablePickler(pickle.Pickler):
    """Gives equal objects equal bytes in every process."""

    def persistent_id(self, obj: Any) -> list[str] | None:
        return sorted(map(repr, obj)) if isinstance(obj, set | frozenset) else None


def digest_of(task: object) -> str:
    """Of some data, and of this program."""
    digest = hashlib.sha256(source_digest())
    pickler = _StablePickler(
        SimpleNamespace(write=digest.update), 5, buffer_callback=lambda b: digest.update(b.raw())
    )
    pickler.fast = True  # no references back, which would depend on what objects happen to share
    pickler.dump(task)
    return digest.hexdigest()


@functools.cache
def source_digest() -> bytes:
    """Stricter than the version, which installs from different commits share."""
    files = sorted(Path(__file__).parents[1].rglob("*"))
    sources = (file.read_bytes() for file in files if file.suffix in {".py", ".html"})
    return hashlib.sha256(b"".join(sources)).digest()
