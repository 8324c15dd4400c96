"""The errors that a user can act on. The command prints them without a traceback."""

import importlib
from types import ModuleType


class InputError(ValueError):
    """Bad input or usage. The message names the file, the place, the cause and the remedy."""


class NoReadingsError(InputError):
    """A site has no reading in the period asked for."""


class MissingExtraError(InputError):
    """A feature needs an optional dependency that is not installed."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import `module`, or say how to install the extra that brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"This needs the '{extra}' extra ({error}). "
            f"In loadprism's source folder, run: pip install '.[{extra}]'"
        ) from error
