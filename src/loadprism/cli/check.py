"""`loadprism check`."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from loadprism.cli.console import complain, exit_if_failed, say, say_kept, show_table
from loadprism.cli.options import Input, JobOptions, Until, WorkerCount

if TYPE_CHECKING:
    from loadprism.pipeline.check import SiteCheck

_MOST_SITES_DETAILED = 12
_MOST_SITES_LISTED = 40


def check_command(
    given: Input,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Save the input as this network folder, or add it."),
    ] = None,
    until: Until = None,
    workers: WorkerCount = None,
) -> None:
    """Say how each file was read, what is wrong with it, and what it can support.

    Needs no weather or place. The saved folder is Parquet: UTC, MW, import positive, at the
    model's step, with a flag on each reading. A folder that exists gains the sites and readings;
    a reading for a time that it has replaces the earlier one.
    """
    import pandas as pd

    from loadprism.io.atomic import check_writable
    from loadprism.pipeline.check import check_sites
    from loadprism.pipeline.saving import save_checked

    failures: dict[str, str] = {}
    sites: list[SiteCheck] = []
    with JobOptions(until, workers=workers).started("Checking") as job:
        if out:
            check_writable(out)
            say_kept(save_checked(given.open(), given.paths(), out, job, failures, sites.append))
        else:
            checked = check_sites(given.open(), job, failures)
            sites += (replace(site, power=pd.DataFrame()) for site in checked)
    if len(sites) > _MOST_SITES_DETAILED:
        _show_network(sites)
    else:
        for site in sites:
            _show_site(site)
    if out:
        say(f"Saved the network folder {out}")
    exit_if_failed(failures)


def _show_network(sites: list[SiteCheck]) -> None:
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


def _line(site: SiteCheck) -> tuple[str, ...]:
    s = site.summary
    span = (f"{s[edge]:%Y-%m-%d}" for edge in ("start", "end"))
    flags = ", ".join(f"{row['flag']} {row['periods']:,}" for row in site.flags)
    return s["site"], *span, f"{s['usable_days']:,.0f}", f"{s['gaps']:,}", flags


def _show_site(site: SiteCheck) -> None:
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
