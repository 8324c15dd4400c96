import hashlib
from dataclasses import replace

import pandas as pd
import pytest
from running import network_named, run

import loadprism
from loadprism.calibration.arms import ARMS, INTERVALS, TRUTHS
from loadprism.calibration.figures import FIGURES
from loadprism.report.study_folder import write_study
from loadprism.simulate.network import SyntheticNetwork

AWKWARD = "</script><b>{{ 7*7 }}"
CONTRACT = [
    *("arm", "truth", "noise", "interval", "family", "target", "coverage", "coverage_low"),
    *("coverage_high", "relative_width", "bias_points", "draws"),
]
PLAN = """
arms = ["G-full"]
post_hoc_arms = ["G-0"]
[thresholds]
lowest_coverage = 1.0
highest_coverage = 1.0
[[predictions]]
claim = "The noise has memory"
figure = "autocorrelation_period"
noise = "real"
at_least = 0.2
[[predictions]]
claim = "The noise is tiny"
figure = "noise_sd"
at_most = 0.001
"""


@pytest.fixture(scope="module")
def whole():
    """Every arm, on two sites that are long enough for a replicate cut."""
    return loadprism.study(network_named([AWKWARD, "second"], years=1.6), draws=4, workers=1)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    SyntheticNetwork(size=5, years=0.6).save(folder / "network")
    (folder / "plan.toml").write_text(PLAN)
    return folder


def test_a_study_has_every_arm_interval_and_figure(whole):
    coverage = whole.coverage
    assert list(coverage)[: len(CONTRACT)] == CONTRACT
    for column, names in {"arm": ARMS, "truth": TRUTHS, "interval": INTERVALS}.items():
        assert set(coverage[column]) == set(names)
    assert coverage[CONTRACT].notna().all(axis=None)
    assert (coverage.draws == 8).all()
    assert set(whole.figures.figure) == set(FIGURES)
    assert {outcome.result for outcome in whole.predictions} == {"held", "failed"}
    assert all(control.passed for control in whole.controls)
    assert set(whole.without_each_site.without) == {AWKWARD, "second"}


def test_real_fits_meet_the_register_at_the_cut_and_a_year_before(whole):
    capacity = whole.real_fits.query("site == 'second' and quantity == 'pv_capacity'")
    assert set(capacity.cut) == {"2025-07-01", "2024-07-01"}
    assert (capacity.register > 0).all()


def test_both_reports_print_every_figure_and_keep_names_as_text(whole, tmp_path):
    write_study(whole, tmp_path)
    text, page = ((tmp_path / f"report.{end}").read_text("utf-8") for end in ("txt", "html"))
    for words in ("tau:", "spectral_share:", "G-full-30 (post hoc)", whole.setting.plan_sha256):
        assert words in text
        assert words in page
    assert (
        f"{whole.cards.coverage.iloc[0]:.0%} of the time"
        in page[: page.index("pre-registered verdict")]
    )
    assert AWKWARD in text
    assert AWKWARD not in page


def test_a_lone_site_follows_its_plan(folder, tmp_path):
    settings = ("--site", "ashford", "--plan", folder / "plan.toml", "--draws", 6, "--workers", 1)
    result = run("study", folder / "network", "--out", tmp_path, "--drift-step", 100, *settings)
    assert result.exit_code == 0
    assert "The verdict is refuted" in result.output
    coverage = pd.read_csv(tmp_path / "coverage.csv")
    assert coverage.groupby("arm").post_hoc.all().to_dict() == {"G-0": True, "G-full": False}
    text = " ".join((tmp_path / "report.txt").read_text("utf-8").split())
    assert hashlib.sha256((folder / "plan.toml").read_bytes()).hexdigest() in text
    assert "The default arm has drift_step = 100.0." in text
    assert "borrows its own other months" in text
    assert "The noise has memory held" in text
    assert "The noise is tiny failed" in text


def test_a_seed_fixes_the_numbers_and_a_bad_site_is_left_out(folder, monkeypatch):
    monkeypatch.setattr("loadprism.pipeline.study._BATCH", 2)
    network = SyntheticNetwork(size=2, years=0.6).network()
    short = replace(network, power=network.power | {"ashford": network.power["ashford"][:900]})
    one, two, other = (
        loadprism.study(short, plan=folder / "plan.toml", draws=4, seed=seed, workers=workers)
        for seed, workers in ((0, 1), (0, 2), (1, 1))
    )
    pd.testing.assert_frame_equal(one.coverage, two.coverage)
    assert not one.coverage.equals(other.coverage)
    assert one.scores.query("quantity == 'pv_energy' and truth == 'T-0'").value.nunique() == 4
    assert "under 180 days" in one.failures["ashford"]


@pytest.mark.parametrize("weather", ["temperature_c", "ghi_w_m2"])
def test_one_family_is_enough(weather, tmp_path):
    network = SyntheticNetwork(size=1, years=0.6).network()
    tables = {place: table[["period_start", weather]] for place, table in network.weather.items()}
    result = loadprism.study(replace(network, weather=tables), draws=2, workers=1)
    write_study(result, tmp_path)
    assert list(result.labels.family) == ["heating" if weather == "temperature_c" else "capacity"]
    assert "not tested" in {outcome.result for outcome in result.predictions}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--site", "eastfield"), "needs a substation"),
        (("--until", "2025-01-01"), "under 180 days"),
        (("--draws", 1_000_000), "from 1 to 1,250 for each of 4"),
        (("--plan", "absent.toml"), "Cannot read the plan"),
    ],
)
def test_bad_input_writes_nothing(folder, tmp_path, arguments, message):
    result = run("study", folder / "network", "--out", tmp_path / "out", "--workers", 1, *arguments)
    assert result.exit_code == 2
    assert message in result.output
    assert not (tmp_path / "out").exists()


def test_the_default_is_calibrated_on_real_substations(shared, tmp_path):
    (tmp_path / "plan.toml").write_text('post_hoc_arms = ["default"]')
    sites = ["geevor", "mousehole"]
    result = loadprism.study(
        shared / "data/wpd", site=sites, plan=tmp_path / "plan.toml", draws=40, workers=1
    )
    assert result.cards[["coverage", "independent_coverage"]].min(axis=None) > 0.65
    reference = result.coverage.query("arm == 'G-full' and target == 'truth' and noise == 'real'")
    assert reference.query("interval == 'I2'").coverage.max() < 0.6
