"""The command line: one thin module per command.

A command imports its work inside its function, so that `--help` answers at once.
"""

import os
import sys
from typing import Annotated

import typer

from loadprism import __version__
from loadprism.cli import backtest, check, demo, fit, forecast, study, train, weather, whatif
from loadprism.cli.command import as_command

# Plain help: loading Rich for it would treble the wait.
app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"max_content_width": 110},
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"loadprism {__version__}")
        raise typer.Exit


@app.callback(epilog="Exit status: 0 done; 2 bad input; 3 some sites failed, the rest are written.")
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Split a substation's net power into demand, heating and hidden generation; forecast it."""


for _function in (
    demo.demo_command,
    check.check_command,
    fit.fit_command,
    whatif.whatif_command,
    forecast.forecast_command,
    backtest.backtest_command,
    study.study_command,
    train.train_command,
    weather.weather_command,
):
    app.command(_function.__name__.removesuffix("_command"))(as_command(_function))


def main() -> None:
    """Run the command line."""
    # Work is parallel across sites; a pool of BLAS threads would only slow NumPy's import.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    app(prog_name="loadprism")
