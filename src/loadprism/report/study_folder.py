"""What `study` writes: coverage.csv, report.txt and report.html."""

import textwrap
from pathlib import Path

from loadprism.calibration.study import Study
from loadprism.io.writers import write_tables
from loadprism.report import study_tables, study_words
from loadprism.report.page import render
from loadprism.report.parts import Table
from loadprism.report.study_charts import figures, held

_WIDTH = 100


def write_study(study: Study, folder: Path, xlsx: bool = False) -> None:
    """Write the three files into a folder that exists."""
    tables = list(study_tables.findings(study))
    details = [*study_tables.details(study), study_tables.glossary()]
    page = render(
        "study.html",
        study=study,
        words=study_words,
        lines=study_words.line_table(study),
        held=held(study),
        figures=figures(study),
        findings=tables,
        details=details,
    )
    write_tables({"coverage": study.coverage}, folder, xlsx)
    (folder / "report.txt").write_text(_text(study, tables + details), encoding="utf-8")
    (folder / "report.html").write_text(page, encoding="utf-8")


def _text(study: Study, tables: list[Table]) -> str:
    paragraphs = [
        study_words.question(study),
        *map(str, study_words.answers(study)),
        study_words.method(study),
        *study_words.cautions(study),
        *(f"Left out: {site}: {reason}" for site, reason in study.failures.items()),
        study_words.verdict(study),
        study_words.provenance(study),
    ]
    wrapped = (textwrap.fill(text, _WIDTH, break_on_hyphens=False) for text in paragraphs)
    return "\n\n".join([*wrapped, *map(_plain, tables)]) + "\n"


def _plain(table: Table) -> str:
    rows = [table.header, *table.texts()]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    styles = [f"{'<' if i < table.labels else '>'}{width}" for i, width in enumerate(widths)]
    lines = ("  ".join(map(format, row, styles, strict=True)).rstrip() for row in rows)
    return "\n".join(filter(None, [table.title, "-" * len(table.title), table.note, *lines]))
