"""What makes a function a command: shared groups of options, and the exit statuses."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import is_dataclass
from inspect import Parameter
from typing import Annotated, Any, get_args, get_origin, is_typeddict

import typer

from loadprism.cli.console import complain
from loadprism.io.options import Help
from loadprism.network.errors import InputError

BAD_INPUT = 2


def as_command(function: Callable[..., None]) -> Callable[..., None]:
    """Spread each group of options among the parameters; report bad input plainly."""

    def command(**values: Any) -> None:
        try:
            _called(function, values)
        except InputError as error:
            complain(f"Error: {error}")
            raise typer.Exit(BAD_INPUT) from None

    command.__signature__ = inspect.Signature(list(_options(function)))  # type: ignore[attr-defined]
    command.__doc__ = function.__doc__
    return command


def _members(group: Any) -> list[Parameter]:
    if not is_typeddict(group):
        own = inspect.signature(group).parameters.values()
        return [parameter.replace(kind=Parameter.KEYWORD_ONLY) for parameter in own]
    return [
        Parameter(
            k,
            Parameter.KEYWORD_ONLY,
            default=False if hint.__origin__ is bool else None,
            annotation=hint,
        )
        for k, hint in group.__annotations__.items()
    ]


def _is_group(parameter: Parameter) -> bool:
    return is_dataclass(parameter.annotation) or is_typeddict(parameter.annotation)


def _called(group: Any, values: dict[str, Any]) -> Any:
    members = _members(group)
    return group(
        **{
            p.name: _called(p.annotation, values) if _is_group(p) else values[p.name]
            for p in members
        }
    )


def _options(group: Any) -> Iterator[Parameter]:
    """A command's own options come before those of its groups."""
    for parameter in sorted(_members(group), key=_is_group):
        if _is_group(parameter):
            yield from _options(parameter.annotation)
            continue
        kind, option = get_args(parameter.annotation)
        if isinstance(option, Help):
            kind, flag = option.typed_as or kind, f"--{parameter.name.replace('_', '-')}"
            text = option.text + " Repeatable." * (get_origin(kind) is list)
            names = () if parameter.default is True else (flag,)
            option = typer.Option(*names, metavar=option.metavar, help=text)
        yield parameter.replace(annotation=Annotated[kind, option])
