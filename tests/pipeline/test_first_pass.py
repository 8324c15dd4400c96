import pickle
from dataclasses import replace

import pytest
from known_site import OXFORD, known_site

from loadprism import ModelOptions, Network
from loadprism.calibration.trial import Trial
from loadprism.pipeline import first_pass as module
from loadprism.pipeline.executor import open_executor

NIGHT = "heating_slope_night"


def network_of(days, weather=("temperature_c", "ghi_w_m2")):
    """Hourly sites with so many days of readings each."""
    sites, power, tables = {}, {}, {}
    for i, length in enumerate(days):
        data = known_site(days=max(days), minutes=60, seed=i).data(weather=weather)
        name = f"site {i}"
        sites[name], tables[name] = replace(OXFORD, name=name), data.weather[0].table
        power[name] = data.power[: 24 * length]
    return Network(sites, power, tables)


@pytest.fixture
def first_pass(monkeypatch):
    def run(network, draws=8, rounds=1, workers=1, seed=0, **options):
        monkeypatch.setattr(module, "GATE_DRAWS", (draws,) * rounds)
        with open_executor(workers) as executor:
            settings = {"until": None, "options": ModelOptions(**options), "seed": seed}
            return module.first_pass(network, executor, **settings)

    return run


def test_the_default_passes_and_a_model_without_seasons_does_not(first_pass):
    network = network_of([400, 400])
    for name, power in network.power.items():
        season = power.period_start.dt.month.isin([11, 12, 1, 2])
        network.power[name] = power.assign(power_mw=power.power_mw + 0.4 * season)
    gate = first_pass(network, draws=200).gate
    assert gate.verdict("pv_energy", 1.1).allows_interval
    verdict = gate.verdict(NIGHT, 1.1)
    assert verdict.label == "calibrated"
    assert (verdict.draws, verdict.sites) == (200, ("site 0", "site 1"))
    assert f"{verdict.coverage['real']:.0%} of the time" in verdict.sentence
    bare = first_pass(network, draws=40, harmonics=False, drift=False).gate.verdict(NIGHT, 1.1)
    assert bare.label == "overconfident"
    assert not bare.allows_interval


def test_only_a_close_call_is_drawn_again(first_pass, monkeypatch):
    def trial_of(host, donors, draws, seed, families, repeat):
        shares = {"heating": 0.8, "capacity": 0.69 if repeat == 0 else 0.8, "energy": 0.71}
        return Trial(
            host.name, draws, False, {f: [shares[f], 0.8] for f in families if f in shares}
        )

    monkeypatch.setattr(module, "trial_of", trial_of)
    verdicts = first_pass(network_of([200]), draws=400, rounds=3).gate.verdicts.values()
    assert [verdict.draws for verdict in verdicts] == [400, 800, 1200]
    assert all(verdict.allows_interval for verdict in verdicts)


def test_each_length_of_history_is_judged_on_its_own_sites(first_pass):
    shared = first_pass(network_of([400, 220, 60, 0]))
    assert shared.gate.verdict(NIGHT, 1.1).sites == ("site 0",)
    assert shared.gate.verdict(NIGHT, 0.6).sites == ("site 1",)
    assert (
        shared.gate.verdict(NIGHT, 0.2).label == shared.gate.verdict(NIGHT, 3).label == "untested"
    )
    assert shared.pool.sites == 1
    assert len(pickle.dumps(shared)) < 10_000


def test_a_sample_is_cut_down_to_stand_for_shorter_sites_outside_it(first_pass, monkeypatch):
    monkeypatch.setattr(module, "SAMPLE_SITES", 1)
    network = network_of([400] * 3, weather=["temperature_c"])
    gates = [first_pass(network, seed=seed).gate for seed in range(4)]
    assert all(gate.verdict(NIGHT, 0.6).draws == 8 for gate in gates)
    assert len({gate.verdict(NIGHT, 1.1).sites for gate in gates}) > 1


def test_what_the_data_cannot_support_is_untested(first_pass):
    gate = first_pass(network_of([200], weather=["temperature_c"])).gate
    assert "its own residuals" in gate.verdict(NIGHT, 0.55).sentence
    for quantity in ("pv_capacity", "peak_metered", "wind_capacity"):
        assert gate.verdict(quantity, 0.55).label == "untested"


def test_solar_is_tested_without_temperature_and_not_when_pinned(first_pass):
    gate = first_pass(network_of([200], weather=["ghi_w_m2"])).gate
    assert (gate.verdict("pv_energy", 0.55).draws, gate.verdict(NIGHT, 0.55).draws) == (8, 0)
    gate = first_pass(network_of([200]), capacity=2.0).gate
    assert (gate.verdict("pv_energy", 0.55).draws, gate.verdict(NIGHT, 0.55).draws) == (0, 8)


def test_the_result_depends_on_the_seed_and_not_on_workers_or_order(first_pass):
    network = network_of([200, 200])
    gate = first_pass(network).gate
    backwards = replace(network, sites=dict(reversed(network.sites.items())))
    assert first_pass(backwards, workers=2).gate == gate
    assert first_pass(network, seed=1).gate != gate


def test_a_long_record_is_tested_on_its_latest_years(first_pass, monkeypatch):
    monkeypatch.setattr(module, "_MOST_YEARS", 0.6)
    gate = first_pass(network_of([400])).gate
    assert gate.verdict(NIGHT, 0.6).draws == 8
    assert gate.verdict(NIGHT, 1.1).label == "untested"
