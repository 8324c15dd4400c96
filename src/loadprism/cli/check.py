"""`loadprism check`."""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from loadprism.cli.console import complain, exit_if_failed, say, show_table
from loadprism.cli.options import Input, JobOptions, Until, WorkerCount

if TYPE_CHECKING:
    from loadprism.pipeline.check import SiteCheck

_MOST_SITES_DETAILED = 12
_MOST_SITES_LISTED = 40


def check_command(
    given: Input,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Save the input there as a network folder.")
    ] = None,
    until: Until = None,
    workers: WorkerCount = None,
) -> None:
    """Say how each file was read, what is wrong with it, and what it can support.

    Needs no weather or place. The saved folder is Parquet: UTC, MW, import positive, at the
    model's step, with a flag on each reading.
    """
    import pandas as pd

    from loadprism.io.atomic import atomic_folder
    from loadprism.io.folder import refuse_to_overwrite
    from loadprism.io.save import save_network
    from loadprism.pipeline.check import check_sites

    failures: dict[str, str] = {}
    sites: list[SiteCheck] = []
    with ExitStack() as stack:
        if out:
            refuse_to_overwrite(out, [*given.source, *(given.options.get("weather") or ())])
            stage = stack.enter_context(atomic_folder(out))
        network = given.open()
        job = stack.enter_context(JobOptions(until, workers=workers).started("Checking"))

        def power() -> Iterator[tuple[str, pd.DataFrame]]:
            """Each site's readings are let go once they are saved."""
            for site in check_sites(network, job, failures):
                sites.append(replace(site, power=pd.DataFrame()))
                yield site.summary["site"], site.power

        if out:
            save_network(network, power(), stage, job.until)
        else:
            for _ in power():
                pass
    if len(sites) > _MOST_SITES_DETAILED:
        _show_network(sites)
    else:
        for site in sites:
            _show_site(site)
    if out:
        say(f"Saved the network folder {out}")
    exit_if_failed(failures)


def _show_network(sites: list["SiteCheck"]) -> None:
    title = f"{len(sites):,} sites, most flags first; --site NAME shows one in full"
    header = ("Site", "From", "To", "Usable days", "Gaps", "Flagged or missing periods")
    worst = sorted(sites, key=lambda site: -sum(row["periods"] for row in site.flags))
    show_table(title, header, map(_line, worst[:_MOST_SITES_LISTED]), right=header[3:5])
    for supports, count in Counter(site.summary["supports"] for site in sites).most_common(5):
        say(f"{count:,} of them: {supports}")
    warnings = [row for site in sites for row in site.notes if row["warning"]]
    for row in warnings[:_MOST_SITES_LISTED]:
        complain(f"{row['site']}: {row['note']}", "yellow")
    if len(warnings) > _MOST_SITES_LISTED:
        complain(f"{len(warnings) - _MOST_SITES_LISTED:,} more warnings.", "yellow")


def _line(site: "SiteCheck") -> tuple[str, ...]:
    s = site.summary
    span = (f"{s[edge]:%Y-%m-%d}" for edge in ("start", "end"))
    flags = ", ".join(f"{row['flag']} {row['periods']:,}" for row in site.flags)
    return s["site"], *span, f"{s['usable_days']:,.0f}", f"{s['gaps']:,}", flags


def _show_site(site: "SiteCheck") -> None:
    s = site.summary
    say(f"\n{s['site']} ({s['kind']})", "bold")
    gaps = f"{s['gaps']:,}, the longest {s['longest_gap_hours']:,g} h" if s["gaps"] else "none"
    flags = (f"{r['flag']} {r['periods']:,} (from {r['first']:%Y-%m-%d %H:%M})" for r in site.flags)
    weather = (f"{row['variable']} {row['known']:.1%}" for row in site.weather)
    lines = {
        "Span": f"{s['start']:%Y-%m-%d %H:%M} to {s['end']:%Y-%m-%d %H:%M} UTC",
        "Step": f"{s['step_minutes']} minutes",
        "Usable": f"{s['usable_days']:,.1f} days, with a mean of {s['mean']:,.5g} {s['unit']}",
        "Gaps": gaps,
        "Flags": "; ".join(flags) or "none",
        "Weather": ", ".join(weather) or "none",
        "Supports": s["supports"],
    }
    for name, text in lines.items():
        say(f"  {name:<9}{text}")
    for row in site.notes:
        say(
            f"  {'Warning' if row['warning'] else 'Note':<9}{row['note']}",
            "yellow" if row["warning"] else "dim",
        )
