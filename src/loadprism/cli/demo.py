"""`loadprism demo`."""

from pathlib import Path

from loadprism.cli.console import exit_if_failed, say, show
from loadprism.cli.options import JobOptions, OutFolder, Seed, WorkerCount
from loadprism.convex.options import ModelOptions


def demo_command(
    out: OutFolder = Path("demo"), seed: Seed = 0, workers: WorkerCount = None
) -> None:
    """Try it on a synthetic network, whose truth is known.

    Writes the network folder, all that `fit` writes, a forecast, and truth.csv: the estimates
    beside the truth. Needs no data and no internet.
    """
    from loadprism.io.atomic import atomic_folder
    from loadprism.io.writers import write_csv
    from loadprism.pipeline.demo import beside_truth
    from loadprism.pipeline.forecast import Request
    from loadprism.report.fit_folder import SUPERSEDED, write_fit
    from loadprism.report.forecast_files import Places, write_forecast
    from loadprism.report.network_page import truth_table
    from loadprism.simulate.network import DEMO_SITES, LABEL, SyntheticNetwork, refuse_real_network

    with atomic_folder(out, SUPERSEDED) as stage:
        refuse_real_network(out / "network")
        say(LABEL)
        synthetic = SyntheticNetwork(DEMO_SITES, seed=seed)
        synthetic.save(stage / "network")
        network, truth = synthetic.network(), synthetic.truth()
        run = JobOptions(seed=seed, workers=workers)
        with run.started("Fitting") as job:
            written = write_fit(network, ModelOptions(), job, stage, truth)
        comparison = beside_truth(written.tables["cards"], truth)
        write_csv(comparison, stage / "truth.csv")
        places = Places(stage / "forecast.csv", report=stage / "forecast.html")
        with run.started("Forecasting") as job:
            failures = write_forecast(lambda: network, job, Request(), places).failures
    show(truth_table(comparison)._replace(title="Estimates beside the truth"))
    say(f"Open {out / 'report.html'} for the cards, and {out / 'forecast.html'} for the forecast.")
    say(f"For your own data, copy the layout of {out / 'network'}, or see: loadprism fit --help")
    exit_if_failed(written.failures | failures)
