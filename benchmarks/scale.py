"""Time `fit` and `forecast` on synthetic networks of five-year sites.

    python benchmarks/scale.py 25 250 2500 [--baseline PYTHON]

Each command runs as a user would run it, reading and writing a temporary folder that is deleted
afterwards. CPU time and memory are those of the command and all its workers together.
"""

import argparse
import contextlib
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
import psutil

from loadprism.simulate.network import END, SyntheticNetwork

YEARS = 5
DISK_PER_SITE = 9e6  # bytes: readings, checkpoint, components, page and state
SAMPLE_S = 0.25


def resident_bytes(process: psutil.Process) -> int:
    """Summed over the tree, so libraries that the processes share count once for each."""
    total = 0
    with contextlib.suppress(psutil.NoSuchProcess):
        for member in (process, *process.children(recursive=True)):
            total += member.memory_info().rss
    return total


def children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(*arguments: str | Path, python: str = sys.executable) -> tuple[float, float, int]:
    """A command's wall time, CPU time and peak memory."""
    began, cpu_before, peak = time.perf_counter(), children_cpu_s(), 0
    command = psutil.Popen([python, "-m", "loadprism", *arguments], stdout=subprocess.DEVNULL)
    while command.poll() is None:
        peak = max(peak, resident_bytes(command))
        time.sleep(SAMPLE_S)
    if command.returncode:
        sys.exit(f"loadprism {arguments[0]} ended with status {command.returncode}")
    return time.perf_counter() - began, children_cpu_s() - cpu_before, peak


def size_of(path: Path) -> int:
    return sum(file.stat().st_size for file in (path, *path.rglob("*")) if file.is_file())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sizes", type=int, nargs="+", metavar="SITES")
    parser.add_argument("--only", choices=["fit", "forecast"], help="time just this command")
    parser.add_argument("--scratch", default=tempfile.gettempdir(), help="where to put the data")
    parser.add_argument("--baseline", metavar="PYTHON", help="one that has another loadprism")
    parser.add_argument("--years", type=float, default=YEARS)
    options = parser.parse_args()
    needed, free = max(options.sizes) * DISK_PER_SITE, shutil.disk_usage(options.scratch).free
    if needed > free:
        sys.exit(f"This needs {needed / 1e9:.1f} GB; {options.scratch} has {free / 1e9:.1f} GB.")

    print("| Sites | Command | Wall, s | CPU, s | CPU per site, s | Peak memory, MB | Output, MB |")
    print("| --- " * 7 + "|")
    for size in options.sizes:
        with tempfile.TemporaryDirectory(dir=options.scratch) as scratch:
            network = Path(scratch, "network")
            SyntheticNetwork(size, options.years).save(network)
            state = ("--state", Path(scratch, "state"))
            earlier = ("--until", str(END - pd.Timedelta(hours=6)))
            runs = [
                ("fit, baseline", options.baseline, ()),
                ("fit", sys.executable, ()),
                ("forecast, baseline", options.baseline, ()),
                ("forecast, first", sys.executable, (*state, *earlier)),
                ("forecast, six hours on", sys.executable, state),
            ]
            for label, python, more in runs:
                if python and options.only in (None, command := label.partition(",")[0]):
                    out = Path(scratch, "out", "forecast.parquet" * (command == "forecast"))
                    wall_s, cpu_s, peak = measure(
                        command, network, "--out", out, *more, python=python
                    )
                    print(
                        f"| {size:,} | {label} | {wall_s:,.1f} | {cpu_s:,.1f} "
                        f"| {cpu_s / size:.2f} | {peak / 1e6:,.0f} | {size_of(out) / 1e6:,.0f} |",
                        flush=True,
                    )
                    shutil.rmtree(Path(scratch, "out"))


if __name__ == "__main__":
    main()
