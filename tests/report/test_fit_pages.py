import shutil
from dataclasses import replace

import altair as alt
import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright
from running import network_named, shorten_gate

from loadprism import ModelOptions
from loadprism.pipeline.job import Job
from loadprism.report.fit_charts import chart_templates
from loadprism.report.fit_folder import write_fit
from loadprism.report.network_page import concerns

AWKWARD = ["</script><script>alert(1)</script>", "=1+1", "../x", "<b>{{ 7*7 }}</b>", "farm"]


def written(folder, network):
    with pytest.MonkeyPatch.context() as monkeypatch:
        shorten_gate(monkeypatch)
        write_fit(network, ModelOptions(), Job(workers=1), folder)
    return folder


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    return written(tmp_path_factory.mktemp("small"), network_named(AWKWARD, years=2))


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """Its sites are too short for estimates, and one has no readings."""
    network = network_named([*AWKWARD, *(f"site {i}" for i in range(9))], years=0.1)
    broken = replace(network, power=network.power | {"site 8": network.power["site 8"][:0]})
    return written(tmp_path_factory.mktemp("large"), broken)


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("google-chrome")
    if not program:
        pytest.skip("no Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser):
    """Offline. Any error, dialog or request beyond the disk fails the test."""
    page, problems = browser.new_page(offline=True), []
    page.on("pageerror", problems.append)
    page.on("dialog", lambda dialog: problems.append(dialog) or dialog.dismiss())
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("request", lambda request: request.url.startswith("http") and problems.append(request))
    yield page
    page.close()
    assert not problems


def drawn(page, part):
    shown = page.locator(f"{part}[data-state=drawn]:visible")
    shown.wait_for()
    assert shown.locator(".chart svg").count() == shown.locator(".chart").count() > 0
    return shown


def listed(page):
    return page.locator("#sites tbody a").all_text_contents()


def test_every_template_is_valid_vega_lite():
    for spec in chart_templates().values():
        (alt.LayerChart if "layer" in spec else alt.Chart).validate(spec)


def test_a_small_report_works_when_copied_away_and_names_stay_text(page, small, tmp_path):
    page.goto((tmp_path / shutil.copy(small / "report.html", tmp_path)).as_uri())
    drawn(page, "#front")
    assert listed(page) == AWKWARD
    page.locator("#sites tbody a").first.click()
    article = drawn(page, "article")
    assert article.locator("h1").text_content() == AWKWARD[0]
    assert article.locator("section").first.get_attribute("class") == "card"
    assert article.locator(".chart").count() == 8
    page.go_back()
    page.locator("#map .mark-symbol path").last.click()
    assert drawn(page, "article").locator("h1").text_content() == "farm"
    assert "'=1+1" in set(pd.read_csv(small / "cards.csv")["site"])


def test_the_table_sorts_by_value_with_unknowns_last_and_searches(page, small):
    page.goto((small / "report.html").as_uri())
    cards = pd.read_csv(small / "cards.csv").replace("'=1+1", "=1+1")
    by_peak = cards.query("quantity == 'peak_demand'").dropna(subset="estimate")
    largest_first = by_peak.sort_values("estimate", ascending=False)["site"].tolist()
    for order in (largest_first, largest_first[::-1]):
        page.get_by_role("button", name="Peak demand").click()
        assert listed(page) == [*order, "farm"]
    page.fill("#search", "SCRIPT")
    assert listed(page) == AWKWARD[:1]


def test_the_history_holds_the_readings_and_zooms_down_to_them(page, small):
    page.goto((small / "report.html").as_uri())
    page.get_by_role("link", name="farm").last.click()
    article = drawn(page, "article")
    unpacked = article.evaluate(
        """async (article) => {
            const { history } = JSON.parse(article.querySelector("script").textContent);
            return [...await unpack(history.series.observed, history.unit_mw)];
        }"""
    )
    farm = pd.read_parquet(small / "components.parquet").query("site == 'farm'")
    np.testing.assert_allclose(unpacked[:1000], farm["observed_mw"][:1000], atol=0.006)

    assert "day means" in article.locator("[data-means]").text_content()
    article.locator("[data-overview]").hover()
    box = article.locator("[data-overview]").bounding_box()
    page.mouse.move(box["x"] + 500, box["y"] + 30)
    page.mouse.down()
    page.mouse.move(box["x"] + 510, box["y"] + 30, steps=2)
    page.mouse.up()
    article.get_by_text("30-minute means").wait_for()


def test_a_large_report_has_light_pages_that_share_one_script(page, large):
    pages = list((large / "report_sites").glob("*.html"))
    assert len(pages) == 13
    assert max(path.stat().st_size for path in [*pages, large / "report.html"]) < 50_000
    page.goto((large / "report.html").as_uri())
    assert "site 8" in drawn(page, "#front").locator("#failed").text_content()
    page.get_by_role("link", name="../x").last.click()
    assert drawn(page, "article").locator("h1").text_content() == "../x"
    page.get_by_role("link", name="All sites").click()
    drawn(page, "#front")


def test_one_sites_report_opens_on_its_card(page, tmp_path):
    page.goto((written(tmp_path, network_named(["only"], 0.1)) / "report.html").as_uri())
    assert drawn(page, "article").locator("h1").text_content() == "only"


def test_concerns_are_material_beyond_doubt_and_worst_first():
    calm = {"size_mw": 10, "pv_capacity": 2, "pv_low": 1.8, "register_mw": 2, "limit_mw": 12}
    calm |= {"pv_year_before_mw": 2, "pv_latest_mw": 2, "peak_demand": 10, "unusable_pct": 1}
    changes = {
        "calm": {},
        "hidden": {"register_mw": 1},
        "very hidden": {"register_mw": 0},
        "within its range": {"register_mw": 1, "pv_low": 0.9},
        "no register": {"register_mw": np.nan},
        "growing": {"pv_year_before_mw": 1},
        "doubled from nothing": {"pv_year_before_mw": 0.05, "pv_latest_mw": 0.1},
        "full": {"limit_mw": 10.5},
        "faulty": {"unusable_pct": 20},
    }
    sites = pd.DataFrame([calm | change for change in changes.values()], index=list(changes))
    named = [concern.sites for concern in concerns(sites)]
    assert named == [["very hidden", "hidden"], ["growing"], ["full"], ["faulty"]]
