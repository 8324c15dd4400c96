"""Wall time of each command and of its Python function, on small and larger synthetic networks.

    python benchmarks/commands.py

A function's time leaves out imports and writing, so the gap to its command is their cost.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import loadprism
from loadprism.simulate.network import SyntheticNetwork

SIZES = ((1, 1.5), (10, 4))
"""Sites and years."""
OUTPUTS = {
    "check": "saved",
    "fit": "fit",
    "whatif": "whatif.csv",
    "forecast": "forecast.csv",
    "backtest": "backtest",
    "study": "study",
}
OPTIONS = {"study": {"draws": 20}}


def seconds(work, *arguments, **keywords):
    start = time.perf_counter()
    work(*arguments, **keywords)
    return time.perf_counter() - start


def command(*arguments):
    line = [sys.executable, "-m", "loadprism", *map(str, arguments)]
    subprocess.run(line, check=True, capture_output=True)


if __name__ == "__main__":
    print(f"--help: {min(seconds(command, '--help') for _ in range(5)):.2f} s")
    with tempfile.TemporaryDirectory() as scratch:
        print(f"demo: {seconds(command, 'demo', '--out', Path(scratch, 'demo')):.1f} s")
        folders = [Path(scratch, str(sites)) for sites, _ in SIZES]
        for folder, (sites, years) in zip(folders, SIZES, strict=True):
            SyntheticNetwork(sites, years, seed=11).save(folder / "network")
        for name, out in OUTPUTS.items():
            function, options = getattr(loadprism, name), OPTIONS.get(name, {})
            flags = [f"--{option}={value}" for option, value in options.items()]
            times = []
            for folder in folders:
                times.append(
                    seconds(command, name, folder / "network", "--out", folder / out, *flags)
                )
                times.append(seconds(function, folder / "network", **options))
            print(f"| `{name}` | " + " | ".join(f"{t:.1f}" for t in times) + " |", flush=True)
