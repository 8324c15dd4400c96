"""Words, tables and progress in the terminal. Users' text is never read as markup."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    from rich.console import Console

    from loadprism.report.parts import Table

SOME_SITES_FAILED = 3
_FAILURES_SHOWN = 20
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def _console(stderr: bool = False) -> Console:
    from rich.console import Console

    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 160  # a log has no edge to wrap at
    return console


def _plain(text: object) -> str:
    """Without the control characters that a terminal would obey."""
    return _CONTROL.sub("?", str(text))


def say(text: str, style: str | None = None) -> None:
    """Print a line of the result."""
    _console().print(_plain(text), style=style, soft_wrap=True)


def complain(text: str, style: str = "red") -> None:
    """Print an error or a warning, on standard error."""
    _console(stderr=True).print(_plain(text), style=style, soft_wrap=True)


def show_table(
    title: str, header: Sequence[str], rows: Iterable[Sequence[object]], right: Collection[str] = ()
) -> None:
    """Print a table, with the columns named in `right` aligned right."""
    from rich import box
    from rich.table import Column, Table

    columns = (
        Column(_plain(name), justify="right" if name in right else "left", overflow="fold")
        for name in header
    )
    table = Table(
        *columns, title=_plain(title), title_justify="left", title_style="bold", box=box.SIMPLE_HEAD
    )
    for row in rows:
        table.add_row(*map(_plain, row))
    _console().print(table)


def show(table: Table) -> None:
    show_table(table.title, table.header, table.texts(), table.header[table.labels :])


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """A callback of (done, total) that moves a bar, shown only on a terminal."""
    from rich.progress import MofNCompleteColumn, Progress

    console = _console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def exit_if_failed(failures: Mapping[str, str]) -> None:
    """Once the other sites are written: name those that failed, and exit with status 3."""
    if not failures:
        return
    for site, reason in list(failures.items())[:_FAILURES_SHOWN]:
        complain(f"Failed: {site}: {reason}")
    complain(f"Sites that failed: {len(failures)}. The rest were written.")
    raise typer.Exit(SOME_SITES_FAILED)


def say_kept(originals: Iterable[Path]) -> None:
    for original in originals:
        say(f"Your own {original.name} is merged in, and kept unchanged at {original}.")
