import inspect
import subprocess
import sys

import pytest
from running import run

import loadprism
from loadprism.cli.console import say, show_table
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
    text = run("fit", "--help").output
    names = [*ReadOptions.__annotations__, *vars(loadprism.ModelOptions())]
    assert [name for name in names if f"--{name.replace('_', '-')} " not in text] == []


@pytest.mark.parametrize("name", [*COMMANDS, "open_network"])
def test_a_functions_docstring_lists_its_parameters(name):
    function = getattr(loadprism, name)
    names = set(inspect.signature(function).parameters) - {"read"}
    if name == "open_network":
        names.remove("options")
    names |= set() if name == "demo" else set(ReadOptions.__annotations__)
    assert [each for each in names if f"\n    {each}: " not in function.__doc__] == []


def test_users_text_is_neither_markup_nor_a_terminal_code(capsys):
    name = "[red]a[/b] :smile: \x1b[2J"
    say(name)
    show_table(name, [name], [[name]])
    assert capsys.readouterr().out.count("[red]a[/b] :smile: ?[2J") == 4
