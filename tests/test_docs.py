"""The ```python and ```sh examples of each page run in order, in a folder with the demo's data.

Examples that need the internet, real data or minutes are fenced as ```bash or ```py.
"""

import re
import shlex
import subprocess
from itertools import groupby
from pathlib import Path

import pytest
from running import run, shorten_gate

from loadprism.simulate.network import SyntheticNetwork

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page):
    return re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.fixture
def demo_folder(tmp_path, monkeypatch):
    synthetic = SyntheticNetwork()
    synthetic.save(tmp_path / "demo" / "network")
    ashford = synthetic.network().site_data("ashford")
    ashford.power.to_csv(tmp_path / "substation.csv", index=False)
    ashford.weather[0].table.to_csv(tmp_path / "weather.csv", index=False)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("loky.cpu_count", lambda: 1)
    shorten_gate(monkeypatch)


def run_shell(script):
    """`loadprism` lines run in this process, which saves seconds of imports for each."""
    lines = script.replace("\\\n", " ").splitlines()
    for is_ours, group in groupby(lines, lambda line: line.startswith("loadprism ")):
        if not is_ours:
            subprocess.run(["sh", "-ec", "\n".join(group)], check=True)
            continue
        for line in group:
            result = run(*shlex.split(line, comments=True)[1:])
            assert result.exit_code == 0, f"{line}\n{result.output}"


@pytest.mark.usefixtures("demo_folder")
@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_examples_run(page):
    names = {}
    for language, code in examples(page):
        if language == "sh":
            run_shell(code)
        else:
            exec(compile(code, page.name, "exec"), names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_to_files_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
