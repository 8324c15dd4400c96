"""How fast input is read. All of it is synthetic, and is deleted afterwards.

python benchmarks/reading.py csv        check on 1 and 10 million rows, beside DuckDB's parse
python benchmarks/reading.py network    open 2,500 five-year sites (needs 15 GB of disk)
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

FIVE_YEARS = 87_600
STAMPS = {"ISO, UTC": "%Y-%m-%dT%H:%M:%SZ", "day first": "%d/%m/%Y %H:%M"}


def generate(path, sites, rows, step_s=1800, stamps=None, by_time=False, column="power_mw"):
    import duckdb

    site, period = (f"i % {sites}", f"i // {sites}")
    if not by_time:
        site, period = f"i // {rows // sites}", f"i % {rows // sites}"
    time = f"1546300800 + {step_s} * ({period})"
    time = f"strftime(epoch_ms(1000 * ({time})), '{stamps}')" if stamps else f"to_timestamp({time})"
    load = f"3 + sin(({period}) * {step_s} * 2 * pi() / 86400) + hash(i) % 300 / 1000"
    duckdb.sql(
        f"copy (select 'site ' || ({site}) as site, {time} as period_start, "
        f"round({load}, 3) as {column} from range({rows}) as t(i)) to '{path}'"
    )


def parse_with_duckdb(path):
    import duckdb

    return lambda: duckdb.sql(f"create table power as from read_csv('{path}')")


def check(path):
    from loadprism import check

    return lambda: check(path, timezone="UTC")


def open_and_read(path):
    from loadprism.io.open import open_network

    def work():
        started = time.perf_counter()
        if Path(path).stem == "weather":
            frames = open_network(Path(path).with_name("meter.csv"), weather=path).weather
        else:
            frames = open_network(path).power
        opened = time.perf_counter()
        names = np.random.default_rng(0).choice(list(frames), 50, replace=False)
        assert all(len(frames[name]) >= FIVE_YEARS // 2 for name in names)
        return {"open_s": opened - started, "site_ms": 1e3 * (time.perf_counter() - opened) / 50}

    return work


def in_this_process(task, path):
    work = globals()[task](path)
    wall, cpu = time.perf_counter(), time.process_time()
    extra = work()
    figures = {"wall_s": time.perf_counter() - wall, "cpu_s": time.process_time() - cpu}
    status = Path("/proc/self/status").read_text()
    figures["peak_mb"] = int(status.partition("VmHWM:")[2].split()[0]) / 1024
    print(json.dumps(figures | (extra if isinstance(extra, dict) else {})))


def measure(task, path, repeats=3):
    """The least of a few fresh processes. Imports are outside the time, but not the memory."""
    command = [sys.executable, __file__, "--task", task.__name__, str(path)]
    runs = [json.loads(subprocess.check_output(command).splitlines()[-1]) for _ in range(repeats)]
    return {figure: min(run[figure] for run in runs) for figure in runs[0]}


def csv(folder):
    print("| Rows | Layout | DuckDB, s (CPU) | check, s (CPU) | Ratio (CPU) | Peak MB |")
    cases = [
        (1_000_000, "11 sites", {"sites": 11}),
        (10_000_000, "114 sites", {"sites": 114}),
        (10_000_000, "114 sites, in time order", {"sites": 114, "by_time": True}),
        (10_000_000, "114 sites, day first", {"sites": 114, "stamps": STAMPS["day first"]}),
        (10_000_000, "1 site, every 10 s", {"sites": 1, "step_s": 10}),
    ]
    for rows, layout, shape in cases:
        path = folder / "power.csv"
        generate(path, rows=rows - rows % shape["sites"], **{"stamps": STAMPS["ISO, UTC"]} | shape)
        theirs, ours = measure(parse_with_duckdb, path), measure(check, path)
        times = [f"{run['wall_s']:.2f} ({run['cpu_s']:.2f})" for run in (theirs, ours)]
        ratio = f"{ours['wall_s'] / theirs['wall_s']:.1f} ({ours['cpu_s'] / theirs['cpu_s']:.1f})"
        print(f"| {rows:,} | {layout} | {' | '.join(times)} | {ratio} | {ours['peak_mb']:.0f} |")


def network(folder, sites):
    print("| File | Order | Open, s | CPU, s | A site, ms | Peak MB |")
    generate(folder / "meter.csv", 1, 48)
    hourly = {"rows": sites * FIVE_YEARS // 2, "step_s": 3600, "column": "temperature_c"}
    cases = [
        ("power.parquet", {}),
        ("power.parquet", {"by_time": True}),
        ("power.csv", {"stamps": STAMPS["ISO, UTC"]}),
        ("weather.parquet", hourly),
    ]
    for name, shape in cases:
        generate(folder / name, sites, **{"rows": sites * FIVE_YEARS} | shape)
        run = measure(open_and_read, folder / name, repeats=1)
        figures = " | ".join(f"{run[k]:.1f}" for k in ("open_s", "cpu_s", "site_ms", "peak_mb"))
        print(f"| {name} | by {'time' if 'by_time' in shape else 'site'} | {figures} |")
        (folder / name).unlink()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part")
    parser.add_argument("--sites", type=int, default=2500)
    parser.add_argument("--task", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.task:
        in_this_process(arguments.task, arguments.part)
    else:
        with tempfile.TemporaryDirectory() as scratch:
            if arguments.part == "csv":
                csv(Path(scratch))
            else:
                network(Path(scratch), arguments.sites)
