"""`loadprism fit`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from loadprism.cli.console import exit_if_failed, say, show_table
from loadprism.cli.options import RESUME, Input, JobOptions, Nged, OutFolder, Xlsx
from loadprism.convex.options import ModelOptions
from loadprism.io.options import Help

if TYPE_CHECKING:
    from loadprism.report.fit_folder import Written

_MOST_CARDS_PRINTED = 6
_MOST_NOTES_PRINTED = 12


def fit_command(
    given: Input,
    run: JobOptions,
    options: ModelOptions,
    out: OutFolder,
    encoder: Annotated[Path | None, Help("Use this model from `train`.", "MODEL")] = None,
    xlsx: Xlsx = False,
    nged: Nged = None,
) -> None:
    """Estimate each site's demand, heating and hidden generation.

    Writes cards.csv, capacity.csv, planning.csv, transfers.csv, components.parquet, cards.geojson
    and report.html.
    If it is interrupted, run it again: the sites that were finished are not redone.
    """
    from loadprism.io.atomic import atomic_folder
    from loadprism.pipeline.kept_gate import KeptGate
    from loadprism.report.fit_folder import SUPERSEDED, write_fit
    from loadprism.report.nged.history import FitDelivery

    with (
        run.started("Fitting", out / RESUME) as job,
        atomic_folder(out, SUPERSEDED, given.paths(encoder)) as stage,
    ):
        network, kept = given.open(), KeptGate(out, stage)
        delivery = nged and FitDelivery(network, nged, given.paths(encoder))
        written = write_fit(network, options, job, stage, encoder=encoder, xlsx=xlsx, kept=kept)
        if delivery:
            delivery.commit(stage / "components.parquet", written.tables)
    _show(written)
    _show_notes(written.notes)
    if kept.is_reused:
        say("The last test of the intervals still stands, and was reused.", style="dim")
    if job.saved and job.saved.reused:
        say(f"Resumed: {job.saved.reused} of {len(written.sites)} sites were already done.")
    say(f"Wrote cards.csv and four more tables. Open {out / 'report.html'}")
    exit_if_failed(written.failures)


def _show(written: Written) -> None:
    """The cards of a few sites; or, of many, where to look first."""
    from loadprism.report.concerns import concerns
    from loadprism.report.wording import card_line

    if len(written.sites) > _MOST_CARDS_PRINTED:
        say(f"Fitted {len(written.sites):,} sites.")
        for each in concerns(written.sites):
            say(f"{each.title}. {each.scope}", style="bold")
            for site, evidence in each.shortlist:
                say(f"  {site}: {evidence}")
        return
    header = ("Quantity", "Estimate", "80% range", "Unit", "Status")
    for name, card in written.tables["cards"].groupby("site", sort=False):
        sized = card.assign(size_mw=written.sites["size_mw"].loc[str(name)])
        lines = [card_line(row) for row in sized.to_dict("records")]
        rows = [(x.label, x.estimate, x.interval, x.unit, x.status) for x in lines]
        show_table(str(name), header, rows, right=header[1:3])
        for reason in dict.fromkeys(x.note for x in lines if x.status == "withheld"):
            say(f"  Withheld: {reason}\n", style="dim")


def _show_notes(notes: dict[str, list[str]]) -> None:
    for note, sites in list(notes.items())[:_MOST_NOTES_PRINTED]:
        others = f" and {len(sites) - 1:,} more" if len(sites) > 1 else ""
        say(f"{sites[0]}{others}: {note}")
    if len(notes) > _MOST_NOTES_PRINTED:
        say(f"{len(notes) - _MOST_NOTES_PRINTED:,} more notes are on the sites' pages.")
