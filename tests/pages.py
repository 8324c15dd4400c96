"""What the tests of the pages share."""

import re

import pandas as pd
import pytest
from running import shorten_gate

from loadprism import ModelOptions
from loadprism.pipeline.job import Job
from loadprism.report.fit_folder import write_fit

AWKWARD = ["</script><script>alert(1)</script>", "=1+1", "../x", "<b>{{ 7*7 }}</b>", "farm"]
TRIP = pd.to_datetime([f"2024-11-04 {t}" for t in ("17:00", "17:30", "18:00", "23:00")], utc=True)
PHONE = {"viewport": {"width": 390, "height": 800}, "has_touch": True}


def written(folder, network):
    with pytest.MonkeyPatch.context() as monkeypatch:
        shorten_gate(monkeypatch)
        write_fit(network, ModelOptions(), Job(workers=1), folder)
    return folder


def site(page, name):
    """Opens it from the table of sites."""
    page.locator("#sites").get_by_role("link", name=name, exact=True).click()
    shown = page.locator("[data-state=drawn]:visible", has=page.get_by_role("heading", name=name))
    shown.wait_for()
    return shown


def is_whole(page):
    """Whether nothing reaches past the screen, or is cut short within its own box."""
    return page.evaluate(
        """() => [document.documentElement, ...document.querySelectorAll(".scroll, .tile, td")]
            .every((node) => node.scrollWidth <= node.clientWidth + 1)"""
    )


def codes_in(text):
    """Options, snake case, exponents and paths."""
    return re.findall(r"(?<!\S)--\w+|\b[a-z]+_[a-z_]+\b|\de[-+]\d+|/tmp/\S+|\bnan\b", text)
