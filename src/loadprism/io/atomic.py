"""Outputs that appear whole or not at all, and leave a folder's other files alone."""

import glob
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from loadprism.network.errors import InputError


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """A path to write to, which becomes `path` if the block succeeds.

    Enter it before the work: an unwritable place is refused on entry.
    """
    with _staging(path.parent, f".{path.name}.partial-", path) as stage:
        _refuse_to_replace(path)
        yield stage / path.name
        _publish(stage, path.parent)


@contextmanager
def atomic_folder(folder: Path, supersedes: str | None = None) -> Iterator[Path]:
    """An empty folder to write to, whose files move into `folder` if the block succeeds.

    Enter it before the work: an unwritable place is refused on entry. Files of other names stay,
    except the earlier outputs that match the pattern `supersedes`.
    """
    with _staging(folder, ".loadprism-partial-", folder) as stage:
        yield stage
        earlier = set(folder.glob(supersedes)) if supersedes else set()
        for stale in earlier - _publish(stage, folder):
            stale.unlink()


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
        folder.mkdir(parents=True, exist_ok=True)
        for left_by_a_kill in folder.glob(f"{glob.escape(prefix)}*"):
            shutil.rmtree(left_by_a_kill, ignore_errors=True)
        with tempfile.TemporaryDirectory("", prefix, folder, ignore_cleanup_errors=True) as stage:
            yield Path(stage)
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


def _refuse_to_replace(path: Path) -> None:
    if path.exists() and not path.is_file():
        raise InputError(f"Cannot write to {path}: it is not a file. Give the name of a file.")


def _publish(stage: Path, folder: Path) -> set[Path]:
    """Do all that can fail or take time first, so that the renames follow each other at once."""
    files = sorted((p for p in stage.rglob("*") if p.is_file()), key=lambda p: -len(p.parts))
    moves = {file: folder / file.relative_to(stage) for file in files}
    for file, target in moves.items():
        _refuse_to_replace(target)
        target.parent.mkdir(parents=True, exist_ok=True)
        with file.open("rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            shutil.copymode(target, file)
    for file, target in moves.items():
        file.replace(target)
    return set(moves.values())
