"""What makes a function a command: shared groups of options, and the exit statuses."""

import dataclasses
import inspect
from collections.abc import Callable
from typing import Any

import typer

from loadprism.cli.console import complain
from loadprism.network.errors import InputError

BAD_INPUT = 2


def as_command(function: Callable[..., None]) -> Callable[..., None]:
    """Spread each dataclass parameter into its fields' options; report bad input plainly."""
    own = inspect.signature(function).parameters
    groups: dict[str, Any] = {
        name: p.annotation for name, p in own.items() if dataclasses.is_dataclass(p.annotation)
    }

    def command(**values: Any) -> None:
        try:
            for name, group in groups.items():
                values[name] = group(
                    **{f.name: values.pop(f.name) for f in dataclasses.fields(group)}
                )
            function(**values)
        except InputError as error:
            complain(f"Error: {error}")
            raise typer.Exit(BAD_INPUT) from None

    parameters = [p for name, p in own.items() if name not in groups]
    for group in groups.values():
        parameters += inspect.signature(group).parameters.values()
    keywords = [p.replace(kind=inspect.Parameter.KEYWORD_ONLY) for p in parameters]
    command.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    command.__doc__ = function.__doc__
    return command
