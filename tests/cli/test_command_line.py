import subprocess
import sys
from dataclasses import fields

import pytest
from running import run

import loadprism
from loadprism.cli.console import say, show_table
from loadprism.cli.fit import Variant
from loadprism.cli.options import Input
from loadprism.io.options import ReadOptions

COMMANDS = ["demo", "check", "fit", "study", "train", "forecast", "backtest", "weather"]


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "loadprism", "fit", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "--weather-timezone" in done.stdout
    assert "typer" in imported
    assert not imported & {"numpy", "pandas", "rich", "jinja2"}


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_a_python_function_of_its_name(name):
    assert run(name, "--help").exit_code == 0
    assert getattr(loadprism, name).__name__ == name


def test_every_reading_and_model_option_is_on_the_command_line():
    assert {field.name for field in fields(Input)} == {"source", *ReadOptions.__annotations__}
    assert {field.name for field in fields(Variant)} == set(loadprism.ModelOptions.model_fields)
    assert Variant().options() == loadprism.ModelOptions()


def test_users_text_is_neither_markup_nor_a_terminal_code(capsys):
    name = "[red]a[/b] :smile: \x1b[2J"
    say(name)
    show_table(name, [name], [[name]])
    assert capsys.readouterr().out.count("[red]a[/b] :smile: ?[2J") == 4
