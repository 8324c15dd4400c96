"""Ways to run the product quickly in tests of what surrounds the model."""

from dataclasses import replace

from typer.testing import CliRunner

from loadprism.cli import app
from loadprism.simulate.network import SyntheticNetwork


def run(*arguments):
    """The command, in this process. An unexpected exception fails the test."""
    return CliRunner().invoke(app, [str(a) for a in arguments], catch_exceptions=False)


def shorten_gate(monkeypatch):
    """The gate is most of a small fit's time, and has tests of its own."""
    monkeypatch.setattr("loadprism.pipeline.first_pass.GATE_DRAWS", (8,))
    monkeypatch.setattr("loadprism.pipeline.first_pass.SAMPLE_SITES", 2)


def network_named(names, years):
    """A synthetic network in memory whose sites have these names."""
    network = SyntheticNetwork(len(names), years).network()
    new = dict(zip(network.sites, names, strict=True))
    return replace(
        network,
        sites={new[old]: replace(site, name=new[old]) for old, site in network.sites.items()},
        power={new[old]: table for old, table in network.power.items()},
        register=network.register.replace({"site": new}),
    )
