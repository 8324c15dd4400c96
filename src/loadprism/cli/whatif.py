"""`loadprism whatif`."""

from pathlib import Path
from typing import Annotated

import typer

from loadprism.cli.console import exit_if_failed, say, show_table
from loadprism.cli.options import Input, JobOptions
from loadprism.io.options import Help

_MOST_ROWS_PRINTED = 24
_HEADER = ("Site", "Year", "Quantity", "Estimate", "80% range", "Unit")


def whatif_command(
    given: Input,
    run: JobOptions,
    out: Annotated[Path, typer.Option(metavar="FILE", help="As .csv, .parquet or .xlsx.")],
    add: Annotated[
        list[str] | None,
        Help(
            "At each substation: pv=2 or wind=2 (MW), heat_pump=500, ev=800.", "DEVICE=N", list[str]
        ),
    ] = None,
    growth: Annotated[str | None, Help("Of demand: 5% or 0.05.", "SHARE")] = None,
    changes: Annotated[Path | None, Help("A table of the same, by site and year.", "FILE")] = None,
    profile: Annotated[
        list[str] | None, Help("A device's own kW by hour.", "DEVICE=FILE", list[str])
    ] = None,
    replay: Annotated[
        int | None, Help("Use this year's weather. Default: every year before --until.", "YEAR")
    ] = None,
) -> None:
    """Run each substation and group through real weather, as it stands or with more devices.

    Gives a year's peak, minimum, and hours and energy over the site's limits, with 80% ranges.
    """
    from loadprism.io.atomic import atomic_file
    from loadprism.io.changes import pairs
    from loadprism.io.writers import table_stream
    from loadprism.pipeline.whatif import whatif_sites
    from loadprism.report.wording import rounded_alike

    inputs = given.paths(changes, *(Path(file) for _, file in pairs(profile, "--profile")))
    with (
        atomic_file(out, inputs) as staged,
        table_stream(staged) as append,
        run.started("Replaying") as job,
    ):
        result = whatif_sites(given.open(), job, add, growth, changes, profile, replay)
        append(result.figures)
    known = result.figures.dropna(subset="estimate")
    rows = [
        (
            r["site"],
            str(r.get("year", "")),
            r["quantity"].replace("_", " ").capitalize(),
            *rounded_alike(r),
            r["unit"],
        )
        for r in known.head(_MOST_ROWS_PRINTED).to_dict("records")
    ]
    shown = [i for i, name in enumerate(_HEADER) if name != "Year" or "year" in known]
    show_table(
        "What if",
        [_HEADER[i] for i in shown],
        [[row[i] for i in shown] for row in rows],
        right=_HEADER[3:5],
    )
    withheld = result.figures[~result.figures["site"].isin(known["site"])].drop_duplicates("site")
    for site, note in withheld[["site", "note"]].head(_MOST_ROWS_PRINTED).to_numpy():
        say(f"{site} is withheld: {note}", style="dim")
    say(f"Wrote {out}.")
    exit_if_failed(result.failures)
