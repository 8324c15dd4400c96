import shutil
from dataclasses import replace

import pytest
from pages import AWKWARD, TRIP, written
from playwright.sync_api import sync_playwright
from running import network_named


@pytest.fixture(scope="session")
def small(tmp_path_factory):
    """The first site has a trip and an error code, and lies in a group with the second."""
    network = network_named(AWKWARD, years=2)
    power = network.power[AWKWARD[0]].set_index("period_start")
    power.loc[TRIP, "power_mw"] = [12.34, 12.56, 12.34, 9999.0]
    sites = {
        n: replace(s, parent="north" if n in AWKWARD[:2] else None)
        for n, s in network.sites.items()
    }
    group = replace(sites[AWKWARD[0]], name="north", parent=None, limit_mw=11)
    power = network.power | {AWKWARD[0]: power.reset_index()}
    network = replace(network, power=power, sites=sites, groups={"north": group})
    return written(tmp_path_factory.mktemp("small"), network)


@pytest.fixture(scope="session")
def large(tmp_path_factory):
    """Its sites are too short for estimates, have no limit or register, and one has no readings."""
    network = network_named([*AWKWARD, *(f"site {i}" for i in range(9))], years=0.1)
    sites = {name: replace(site, limit_mw=None) for name, site in network.sites.items()}
    power = network.power | {"site 8": network.power["site 8"][:0]}
    return written(
        tmp_path_factory.mktemp("large"), replace(network, sites=sites, power=power, register=None)
    )


@pytest.fixture(scope="module")
def playwright():
    with sync_playwright() as playwright:
        yield playwright


@pytest.fixture(scope="module")
def chromium(playwright):
    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("no Chromium on PATH")
    return playwright.chromium.launch(executable_path=program)


@pytest.fixture
def opened(chromium):
    """Opens a file. Any error, dialog or request beyond the disk fails the test."""
    pages, problems = [], []

    def open_file(path, **device):
        pages.append(page := chromium.new_page(**device))
        page.set_default_timeout(15_000)
        page.on("pageerror", problems.append)
        page.on("dialog", lambda dialog: problems.append(dialog) or dialog.dismiss())
        page.on(
            "console", lambda message: message.type == "error" and problems.append(message.text)
        )
        page.on("request", lambda asked: asked.url.startswith("http") and problems.append(asked))
        page.goto(path.as_uri())
        page.locator("#front[data-state=drawn]").wait_for()
        return page

    yield open_file
    for page in pages:
        page.close()
    assert not problems
