"""Outputs that appear whole or not at all, and leave a folder's other files alone."""

import glob
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import tenacity
from filelock import FileLock

from loadprism.io.overwrite import Inputs, refuse_to_overwrite
from loadprism.network.errors import InputError

_ATTEMPTS = 20  # more than the commands that might end while this one starts


@contextmanager
def atomic_file(path: Path, inputs: Inputs = ()) -> Iterator[Path]:
    """A path to write to, which becomes `path` if the block succeeds.

    Enter it before the work: an unwritable place, or one of the `inputs`, is refused on entry.
    """
    refuse_to_overwrite([path], inputs)
    with _staging(path.parent, f".{path.name}.partial-", path) as stage:
        _refuse_to_replace(path)
        yield stage / path.name
        _publish({stage / path.name: path})


@contextmanager
def atomic_folder(
    folder: Path, supersedes: Iterable[str] = (), inputs: Inputs = ()
) -> Iterator[Path]:
    """An empty folder to write to, whose files move into `folder` if the block succeeds.

    Enter it before the work: an unwritable place is refused on entry. Files of other names stay,
    except the earlier outputs that match a pattern in `supersedes`.
    """
    refuse_to_overwrite([folder / "output"], inputs)
    with _staging(folder, ".loadprism-partial-", folder) as stage:
        yield stage
        stage.stat()  # if it was deleted, its outputs are not merely none
        files = sorted((p for p in stage.rglob("*") if p.is_file()), key=lambda p: -len(p.parts))
        moves = {file: folder / file.relative_to(stage) for file in files}
        stale = {path for each in supersedes for path in folder.glob(each)} - set(moves.values())
        refuse_to_overwrite([*moves.values(), *stale], inputs)
        _publish(moves)
        for page in stale:
            page.unlink(missing_ok=True)


@contextmanager
def sole_writer(folder: Path) -> Iterator[None]:
    """Wait until no other command is changing this network folder, which is read and rewritten."""
    # The stage makes the folder, and removes it if nothing is saved.
    with atomic_folder(folder), _owned(folder / ".loadprism-writer"):
        yield


def check_writable(folder: Path) -> None:
    """Refuse a folder that cannot be made or written to, and leave no trace."""
    with atomic_folder(folder):
        pass


@contextmanager
def _staging(folder: Path, prefix: str, target: Path) -> Iterator[Path]:
    """A hidden folder inside `folder`, so that moving out of it is a rename on one disk."""
    created: list[Path] = []
    try:
        created = [place for place in (folder, *folder.parents) if not place.exists()]
        with ExitStack() as held:
            # Another command that made the folder removes it if it ends with nothing in it.
            for attempt in tenacity.Retrying(
                retry=tenacity.retry_if_exception_type((FileNotFoundError, FileExistsError)),
                stop=tenacity.stop_after_attempt(_ATTEMPTS),
                reraise=True,
            ):
                with attempt:
                    folder.mkdir(parents=True, exist_ok=True)
                    others = list(folder.glob(f"{glob.escape(prefix)}*/"))
                    stage = held.enter_context(_owned(folder / f"{prefix}{secrets.token_hex(6)}"))
            for other in others:
                with suppress(OSError), _owned(other, wait_s=0):
                    pass  # nobody holds it, so a killed command left it
            stage.mkdir(0o700)
            yield stage
    except OSError as error:
        cause = "a file is in the way" if isinstance(error, FileExistsError) else error.strerror
        raise InputError(
            f"Cannot write to {target}: {cause or error}. Any earlier output is unchanged. "
            "Choose a place that you may write to and that has room."
        ) from error
    finally:
        for place in created:
            with suppress(OSError):
                place.rmdir()  # succeeds only if nothing was published


@contextmanager
def _owned(stage: Path, wait_s: float = -1) -> Iterator[Path]:
    """Hold a stage's lock, which the system releases if this process dies; then delete both."""
    lock = stage.with_name(f"{stage.name}.lock")
    with FileLock(lock, wait_s):
        try:
            yield stage
        finally:
            shutil.rmtree(stage, ignore_errors=True)
            with suppress(OSError):
                lock.unlink()


def _refuse_to_replace(path: Path) -> None:
    if path.exists() and not path.is_file():
        raise InputError(f"Cannot write to {path}: it is not a file. Give the name of a file.")


def _publish(moves: dict[Path, Path]) -> None:
    """Do all that can fail or take time first, so that the renames follow each other at once."""
    for file, target in moves.items():
        _refuse_to_replace(target)
        target.parent.mkdir(parents=True, exist_ok=True)
        with file.open("rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            shutil.copymode(target, file)
    for file, target in moves.items():
        file.replace(target)
