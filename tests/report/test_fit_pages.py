import re
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pages import AWKWARD, PHONE, codes_in, is_whole, site, written
from playwright.sync_api import expect
from running import network_named

from loadprism.network.units import Scale, power_words
from loadprism.report.concerns import concerns
from loadprism.report.wording import plain


def listed(page):
    return page.locator("#sites tbody a").all_text_contents()


def go_to(article, date):
    article.get_by_label("Go to a date").fill(date)
    return article.locator(".plot").first


def read(plot, *keys):
    for key in keys:
        plot.press(key)
    return " ".join(plot.locator(".readout").inner_text().split())


def test_a_small_report_works_when_copied_away_and_names_stay_text(opened, small, tmp_path):
    page = opened(tmp_path / shutil.copy(small / "report.html", tmp_path))
    assert listed(page) == [*AWKWARD, "north"]
    assert page.locator("#nearest a").first.text_content() == "north"
    assert page.locator("#hierarchy a").all_text_contents() == ["north", *AWKWARD[:2]]
    assert len(page.locator(".land").get_attribute("d")) > 1000
    article = site(page, AWKWARD[0])
    assert (
        article.locator(".plot:visible svg").count() == article.locator(".plot:visible").count() > 1
    )
    assert "more heat pumps" in article.inner_text()
    assert not codes_in(
        article.evaluate("node => node.innerText + node.querySelector('.notes').textContent")
    )
    page.go_back()
    page.locator(".map circle").last.click()
    expect(page.get_by_role("heading", level=1)).not_to_have_text("Demo network")
    assert "'=1+1" in set(pd.read_csv(small / "cards.csv")["site"])


def test_sort_search_and_zoom_outlive_back_and_reload(opened, small):
    page = opened(small / "report.html")
    cards = pd.read_csv(small / "cards.csv").replace("'=1+1", "=1+1")
    by_peak = cards.query("quantity == 'peak_demand'").dropna(subset="estimate")
    largest_first = by_peak.sort_values("estimate", ascending=False)["site"].tolist()
    for order in (largest_first, largest_first[::-1]):
        page.get_by_role("button", name="Peak demand").click()
        assert listed(page) == [*order, "farm"]
    page.get_by_label("Search sites").fill("<")
    found = listed(page)
    assert sorted(found) == sorted([AWKWARD[0], AWKWARD[3]])

    article = site(page, AWKWARD[0])
    article.get_by_role("button", name="Last week").click()
    page.reload()
    expect(page.locator("article .plot").first).to_contain_text("24 Jun 2025")
    page.evaluate("history.back()")
    expect(page.locator("article .plot").first).not_to_contain_text("24 Jun 2025")
    page.evaluate("history.back()")
    expect(page.get_by_label("Search sites")).to_have_value("<")
    expect(page.locator("#sites tbody a")).to_have_text(found)


def test_every_reading_can_be_read_by_keyboard_on_the_local_clock(opened, small):
    article = site(opened(small / "report.html"), AWKWARD[0])
    plot = go_to(article, "2024-10-27")
    rows = pd.read_parquet(small / "components.parquet").set_index(["site", "period_start"])
    for keys, clock, utc in ((3, "BST", "00:00"), (2, "GMT", "01:00")):
        said = read(plot, *["ArrowRight"] * keys)
        assert f"Sun 27 Oct 2024, 01:00–01:30 {clock}" in said
        expected_mw = rows.loc[(AWKWARD[0], pd.Timestamp(f"2024-10-27 {utc}Z")), "observed_mw"]
        assert float(re.search(r"Meter (\S+)", said)[1]) == pytest.approx(expected_mw, abs=0.006)
    article.get_by_role("button", name="All", exact=True).click()
    assert re.match(r"Mean of Sun 2 Jul 2023 .*Lowest to highest", read(plot, "Home"))


def test_a_reading_that_was_left_out_is_drawn_at_its_value_with_the_reason(opened, small):
    plot = go_to(site(opened(small / "report.html"), AWKWARD[0]), "2024-11-04")
    said = read(plot, *["ArrowRight"] * 36)
    assert re.search(r"Normal running \S+ MW Left out: a sudden jump and return 12.56 MW", said)
    assert "Left out: an error code 9,999.00 MW" in read(plot, *["ArrowRight"] * 11)
    levels = [float(t) for t in plot.locator("svg text").all_text_contents() if t.isdecimal()]
    assert 10 <= max(levels) < 20


def test_on_a_phone_nothing_is_cut_and_a_tap_reads_a_value(opened, small):
    page = opened(small / "report.html", color_scheme="dark", **PHONE)
    assert is_whole(page)
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(17, 21, 27)"
    plot = site(page, AWKWARD[0]).locator(".plot").first
    assert is_whole(page)
    plot.locator("svg").tap()
    assert re.search(r"\d\d:\d\d.*Meter -?[\d.]+ MW", read(plot))


def test_a_site_prints_on_two_pages_of_readable_text(opened, small):
    page = opened(small / "report.html")
    article = site(page, AWKWARD[1])
    assert len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) == 2
    page.emulate_media(media="print")
    texts = article.locator("td, small, text")
    sizes = texts.evaluate_all("nodes => nodes.map((node) => getComputedStyle(node).fontSize)")
    assert min(float(size[:-2]) for size in sizes) >= 12


def test_what_could_not_be_checked_or_estimated_is_not_claimed(opened, large):
    pages = list((large / "report_sites").glob("*.html"))
    assert len(pages) == 13
    assert max(path.stat().st_size for path in pages) < 20_000
    page = opened(large / "report.html")
    text = page.locator("main").inner_text()
    for words in (
        "14 sites, of which 1 failed",
        "No site has a limit",
        "Not checked: no site has both",
    ):
        assert words in text
    assert "site 8" in page.locator("#failed").inner_text()
    assert not codes_in(text)
    page.get_by_label("Search sites").first.fill("x")
    article = site(page, "../x")
    assert re.findall(r"Solar|Heating|Base", read(article.locator(".plot").first, "End")) == []
    assert "added back" not in article.inner_text()
    page.go_back()
    expect(page.locator("#sites tbody a")).to_have_text(["../x"])


def test_totals_count_a_failed_site_and_small_sites_are_in_kilowatts(opened, tmp_path):
    network = network_named(["tiny", "dead"], 0.6)
    tiny = network.power["tiny"].eval("power_mw = power_mw / 1000")
    network = replace(network, power={"tiny": tiny, "dead": tiny[:0]}, register=None)
    page = opened(written(tmp_path, network) / "report.html")
    assert "At 1 of 2 substations" in page.locator(".tiles").first.inner_text()
    text = site(page, "tiny").inner_text()
    assert "kW" in text
    assert not re.search(r"0\.00\d\d|\d MW", text.replace("\N{NO-BREAK SPACE}", " "))


def test_one_sites_report_opens_on_its_card(opened, tmp_path):
    page = opened(written(tmp_path, network_named(["only"], 0.1)) / "report.html")
    assert page.locator("h1").text_content() == "only"


def test_figures_and_messages_are_in_a_planners_words():
    assert [power_words(mw) for mw in (283.1, 0.00403, 1.26)] == ["280 MW", "4.0 kW", "1.3 MW"]
    assert Scale.of(0.05).text(0.00403) == "4.0\N{NO-BREAK SPACE}kW"
    message = "/data/in.csv, row 3: it has no readings. Pass --lat and --lon, or run 'loadprism x'."
    assert plain(message) == "It has no readings."


def test_concerns_are_material_beyond_doubt_and_worst_first():
    calm = {"size_mw": 10, "pv_capacity": 2, "pv_capacity_low": 1.8, "register_mw": 2}
    calm |= {"pv_year_before_mw": 2, "pv_latest_mw": 2, "loading": 0.8, "unusable_pct": 1}
    changes = {
        "calm": {},
        "hidden": {"register_mw": 1},
        "very hidden": {"register_mw": 0},
        "within its range": {"register_mw": 1, "pv_capacity_low": 0.9},
        "no register": {"register_mw": np.nan},
        "growing": {"pv_year_before_mw": 1},
        "doubled from nothing": {"pv_year_before_mw": 0.05, "pv_latest_mw": 0.1},
        "full": {"loading": 0.95},
        "faulty": {"unusable_pct": 20},
    }
    found = concerns(pd.DataFrame([calm | change for change in changes.values()], list(changes)))
    assert [c.sites for c in found] == [
        ["full"],
        ["very hidden", "hidden"],
        ["growing"],
        ["faulty"],
    ]
    assert found[1].scope == "2 of 8 sites with both an estimate and a register."
