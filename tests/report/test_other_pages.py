import re
from dataclasses import replace

import pandas as pd
from pages import AWKWARD, PHONE, codes_in, is_whole, site
from running import network_named

import loadprism
from loadprism.pipeline.forecast import Request
from loadprism.pipeline.job import Job
from loadprism.report.backtest_page import backtest_page
from loadprism.report.forecast_files import Places, write_forecast
from loadprism.report.study_folder import write_study
from loadprism.report.study_words import answer


def test_a_forecast_leads_with_its_breaches_and_tells_outages_in_words(opened, tmp_path):
    network = network_named(AWKWARD, 0.5)
    tripped = network.power[AWKWARD[0]].copy()
    tripped.loc[len(tripped) - 100 : len(tripped) - 98, "power_mw"] = [20.0, 20.5, 20.0]
    power = network.power | {AWKWARD[0]: tripped, "=1+1": network.power["=1+1"][:-200]}
    sites = network.sites | {"farm": replace(network.sites["farm"], export_limit_mw=2)}
    network = replace(network, power=power, sites=sites)
    places = Places(tmp_path / "f.parquet", breaches=tmp_path / "b.csv", report=tmp_path / "f.html")
    write_forecast(lambda: network, Job(workers=1), Request(), places)

    page, first = opened(places.report, **PHONE), pd.read_csv(places.breaches).iloc[0]
    assert is_whole(page)
    start = f"{pd.Timestamp(first['start']):%a %d %b %H:%M}"
    row = page.locator("#breaches tbody tr", has_text=start).inner_text()
    assert re.search(
        rf"farm\s+Export.*{first['probability']:.0%}.*{first['energy_mwh']:.2f}", row, re.S
    )
    text = page.locator("main").inner_text()
    assert "Readings are at least 3 days late. The last ended on 26 Jun 2025 21:00." in text
    assert not codes_in(text)

    plot = site(page, AWKWARD[0]).locator(".plot")
    assert plot.locator("path.dot").count() == 1
    assert "20" in plot.locator("svg text").all_text_contents()
    plot.press("End")
    last = pd.read_parquet(places.out).query("site == @AWKWARD[0]").iloc[-1]
    assert f"Middle forecast {last['p50']:.2f} MW" in plot.locator(".readout").inner_text()


def test_a_backtest_says_which_method_is_better_and_counts_only_what_it_scored(opened, tmp_path):
    network = network_named(AWKWARD[:1], 0.8)
    days = ["2025-04-01", "2025-05-01", "2025-06-01", "2025-07-02"]
    origins = pd.DataFrame({"site": AWKWARD[0], "origin": pd.to_datetime(days, utc=True)})
    found = loadprism.backtest(network, origins=origins, scenario="all", workers=1)
    (tmp_path / "b.html").write_text(backtest_page(found, network), "utf-8")
    page = opened(tmp_path / "b.html", **PHONE)
    text = page.locator("main").inner_text()
    skill = found.summary.query("method == 'structural' and scenario == 'fresh'")["skill"].item()
    for words in (
        "3 forecasts scored",
        "structural method is best",
        f"{skill:.0%} lower than that of analogue",
    ):
        assert words in text
    assert page.locator("#worst svg").count() == 1
    assert is_whole(page)
    assert not codes_in(text)


def test_a_study_speaks_of_the_cards_and_sets_the_reference_apart(opened, tmp_path):
    network = network_named(AWKWARD[:1], 1.2)
    weather = {place: rows.drop(columns="ghi_w_m2") for place, rows in network.weather.items()}
    study = loadprism.study(replace(network, weather=weather), draws=6, workers=1)
    write_study(study, tmp_path)
    page = opened(tmp_path / "report.html", **PHONE)
    text = page.locator("main").inner_text()
    assert "hid known heating in them" in text
    assert not re.search(f"{study.verdict}|G-full|T-HD", text)
    assert is_whole(page)
    page.get_by_text("The reference study").click()
    page.locator("#reference svg").first.wait_for()
    assert page.locator("#reference h3", has_text="Figure").count() == 5

    row = study.cards.iloc[0].to_dict() | {"label": "calibrated", "independent_coverage_low": 0.75}
    said = [
        answer(row | {"coverage_low": low}, study.setting.plan.thresholds) for low in (0.5, 0.72)
    ]
    assert [each.short.text for each in said] == ["Not shown", "Yes"]
