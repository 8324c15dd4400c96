"""The figures of docs/study.md: the study on real data, its confirmations, and the gate's cost.

    python benchmarks/study.py [study] [confirm] [gate]

Real networks are read from $LOADPRISM_DATA/data (default: ../shared). Times are CPU-seconds of
one process.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

import pandas as pd

import loadprism
from loadprism.calibration.findings import matching
from loadprism.pipeline.executor import open_executor
from loadprism.pipeline.first_pass import first_pass
from loadprism.simulate.network import SyntheticNetwork

DATA = Path(os.environ.get("LOADPRISM_DATA", Path(__file__).parents[2] / "shared")) / "data"
ONLY_DEFAULT = 'arms = ["G-full", "default"]\npost_hoc_arms = []\n'


def show(title: str, table: pd.DataFrame, rows: list[str], values: str) -> None:
    wide = table.pivot_table(values, rows, ["family", "noise"], sort=False)
    print(f"\n{title}\n{wide.round(3).to_string(na_rep='')}")


def study() -> None:
    began = time.process_time()
    result = loadprism.study(DATA / "wpd", workers=1)
    print(f"wpd, 150 draws a site: {time.process_time() - began:.0f} s\n{result}")
    rows = matching(result.coverage, {"interval": ["I1", "I2", "card", "card-noise"]})
    show("Coverage", rows, ["target", "arm", "truth", "interval"], "coverage")
    for column in ("relative_width", "relative_error"):
        show(column, matching(rows, {"target": "truth"}), ["arm", "truth", "interval"], column)
    for name in ("width_over_I1", "fleet_coverage", "fleet_relative_error"):
        default = matching(result.figures, {"figure": name, "arm": "default"})
        show(name, default, ["truth", "interval", "fleet"], "value")
    design = ["r", "tau", "penalty_bias", "noise_sd", "autocorrelation_period"]
    figures = matching(result.figures, {"figure": design, "arm": ["", "G-full", "G-0"]})
    show("Design and noise", figures, ["figure", "arm", "truth", "quantity"], "value")
    cell = {"arm": "G-full", "truth": "T-HD", "noise": "independent", "interval": "I1"}
    scores = matching(result.scores, cell | {"family": "capacity"})
    by_site = scores.assign(
        coverage=scores.value.between(scores.low, scores.high),
        bias=scores.noise_free - scores.value,
        width=scores.high - scores.low,
    ).groupby("site")[["coverage", "bias", "width"]]
    print(f"\nG-full's capacity with independent noise\n{by_site.mean().round(2)}\n")
    for outcome in result.predictions:
        print(f"{outcome.result:10} {outcome.claim}")


def confirm() -> None:
    """The default's intervals on fresh draws, and on other data."""
    one_year = loadprism.ModelOptions(window_years=1)
    cases = {
        "wpd, fresh seed": (DATA / "wpd", {"seed": 11}),
        "wpd, last year only": (DATA / "wpd", {"seed": 12, "options": one_year}),
        "the demo (synthetic)": (SyntheticNetwork().network(), {"seed": 13}),
        "hamelin": (DATA / "hamelin", {"draws": 600}),
    }
    with tempfile.TemporaryDirectory() as folder:
        plan = Path(folder) / "plan.toml"
        plan.write_text(ONLY_DEFAULT)
        for name, (source, settings) in cases.items():
            result = loadprism.study(source, plan=plan, workers=1, **settings)
            wanted = {"arm": "default", "truth": ["T-HD", "T-fleet"]}
            rows = matching(result.figures, wanted | {"interval": ["card", "card-noise"]})
            figures = ["coverage", "noise_free_coverage", "relative_width", "width_over_I1"]
            rows = matching(rows, {"figure": figures})
            show(f"{name}: {result.verdict}", rows, ["figure", "truth", "interval"], "value")


def gate() -> None:
    networks = {
        **{
            name: loadprism.open_network(DATA / name)
            for name in ("wpd", "hamelin", "nyc", "countries", "ausgrid")
        },
        "the demo (synthetic)": SyntheticNetwork().network(),
        "100 five-year sites (synthetic)": SyntheticNetwork(100, 5).network(),
    }
    for name, network in networks.items():
        began = time.process_time()
        with open_executor(1) as executor:
            options = loadprism.ModelOptions()
            shared = first_pass(network, executor, until=None, options=options, seed=0)
        print(f"\n{name}: {time.process_time() - began:.1f} s")
        for (family, length), verdict in shared.gate.verdicts.items():
            shares = " / ".join(f"{share:.0%}" for share in verdict.coverage.values())
            print(f"  {length.words:16} {family:9} {shares:12} {verdict.draws:5} {verdict.label}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (study, confirm, gate)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"Any of {', '.join(parts)}. Default: all.")
    for name in parser.parse_args().parts or parts:
        parts[name]()
