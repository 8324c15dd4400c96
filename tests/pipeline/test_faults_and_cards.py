import runpy
from pathlib import Path

import pytest
from running import shorten_gate

from loadprism.io.open import open_network
from loadprism.simulate.network import SyntheticNetwork


@pytest.fixture
def card_changes(monkeypatch):
    shorten_gate(monkeypatch)
    return runpy.run_path(Path(__file__).parents[2] / "benchmarks" / "quality.py")["card_changes"]


def assert_unmoved(changes):
    assert changes["clean"].count() >= 9
    assert changes["faulty"].tolist() == pytest.approx(
        changes["clean"].tolist(), rel=0.05, nan_ok=True
    )


def test_all_faults_together_move_no_card_of_a_synthetic_site(card_changes):
    assert_unmoved(card_changes(SyntheticNetwork(size=1).network(), "ashford"))


def test_all_faults_together_move_no_card_of_a_real_site(card_changes, shared):
    assert_unmoved(card_changes(open_network(shared / "data" / "wpd"), "stentaway"))
