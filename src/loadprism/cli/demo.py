"""`loadprism demo`."""

from loadprism.cli.console import exit_if_failed, progress_bar, say, show_table
from loadprism.cli.options import OutFolder, Seed, Workers


def demo(out: OutFolder, seed: Seed = 0, workers: Workers = None) -> None:
    """Try it all on a synthetic network, and see the estimates beside the truth.

    Writes the network folder, all that `fit` writes, forecast.csv and truth.csv. Needs no data.
    """
    from loadprism.convex.options import ModelOptions
    from loadprism.io.atomic import atomic_folder
    from loadprism.io.writers import write_csv
    from loadprism.pipeline.demo import beside_truth
    from loadprism.pipeline.fit import FitRun
    from loadprism.pipeline.synthetic.network import LABEL, SyntheticNetwork, refuse_real_network
    from loadprism.report.fit_folder import OWN_PAGES, write_fit
    from loadprism.report.network_page import TRUTH_HEADER, truth_rows

    with atomic_folder(out, OWN_PAGES) as stage, progress_bar("Fitting") as progress:
        refuse_real_network(out / "network")
        say(LABEL)
        synthetic = SyntheticNetwork(seed=seed)
        synthetic.save(stage / "network")
        network, truth = synthetic.network(), synthetic.truth()
        run = FitRun(ModelOptions(), seed=seed, workers=workers, progress=progress)
        written = write_fit(network, run, stage, truth=truth)
        comparison = beside_truth(written.cards, truth)
        write_csv(comparison, stage / "truth.csv")
    show_table("Estimates beside the truth", TRUTH_HEADER, truth_rows(comparison), TRUTH_HEADER[3:])
    say(f"Open {out / 'report.html'}. The forecast is {out / 'forecast.csv'}.")
    say(f"To use your own data, copy the layout of {out / 'network'}, or see: loadprism fit --help")
    exit_if_failed(written.failures)
