"""What `fit` writes, from one stream of per-site results."""

import json
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from markupsafe import Markup

from loadprism.convex.options import ModelOptions
from loadprism.io.writers import safe_name, table_stream, write_tables
from loadprism.network.network import Network
from loadprism.pipeline.fit import fit_sites
from loadprism.pipeline.job import Job
from loadprism.pipeline.resume import Tables
from loadprism.pipeline.site_fit import TABLES, SiteFit
from loadprism.report import network_page
from loadprism.report.geojson import write_geojson
from loadprism.report.page import render, scripts, start_bundling, static
from loadprism.report.site_page import site_article, summary_of

_PAGES = "report_sites"
_SCRIPT = f"{safe_name('charts')}.js"
SUPERSEDED = (f"{_PAGES}/*-{'[0-9a-f]' * 10}.*", *(f"{t}.xlsx" for t in (*TABLES, "components")))
"""The files of an earlier report, which a new one supersedes."""

_MOST_SITES_IN_ONE_FILE = 12
_POINTS_IN_ONE_FILE = 180_000  # ten years of half-hours
_POINTS_ON_A_PAGE = 45_000  # five years of hours


@dataclass(frozen=True)
class Written:
    """What the terminal shows of a fit."""

    tables: dict[str, pd.DataFrame]
    sites: pd.DataFrame
    notes: dict[str, list[str]]
    """What was inferred or noticed, and at which sites."""
    failures: dict[str, str]


def write_fit(
    network: Network,
    options: ModelOptions,
    job: Job,
    folder: Path,
    truth: pd.DataFrame | None = None,
    encoder: Path | None = None,
    xlsx: bool = False,
) -> Written:
    """Write the tables and the report, holding few sites at a time."""
    start_bundling()
    one_file = len(network.sites) <= _MOST_SITES_IN_ONE_FILE
    if not one_file:
        (folder / _PAGES).mkdir()
    failures: dict[str, str] = {}
    notes: dict[str, list[str]] = {}
    small_tables, summaries, articles, links = {}, {}, {}, {}
    results = fit_sites(
        network, options, job, partial(_outputs, one_file=one_file), failures, encoder
    )
    with table_stream(folder / "components.parquet") as append:
        for components, summary, page, *small in results:
            append(components)
            name, html = summary["name"][0].as_py(), page["html"][0].as_py()
            small_tables[name] = small
            (summaries[name],) = summary.to_pylist()
            for note in page["notes"][0].as_py():
                notes.setdefault(note, []).append(name)
            if one_file:
                links[name], articles[safe_name(name)] = f"#{safe_name(name)}", Markup(html)
            else:
                links[name] = f"{_PAGES}/{safe_name(name)}.html"
                (folder / links[name]).write_text(html, encoding="utf-8")
    done = [name for name in (*network.sites, *network.groups) if name in summaries]
    tables = {}
    for name, rows in zip(
        TABLES, zip(*map(small_tables.__getitem__, done), strict=True), strict=True
    ):
        tables[name] = pa.concat_tables(rows, promote_options="permissive").to_pandas()
    write_tables(tables, folder, xlsx)
    cards = tables["cards"]
    write_geojson(network, cards, folder / "cards.geojson")
    sites = network_page.site_table(pd.DataFrame([summaries[name] for name in done]), cards)
    sites["is_parent"] = [network.hierarchy.leaves(name) != [name] for name in done]
    if not one_file:
        (folder / _PAGES / _SCRIPT).write_text(_script(), encoding="utf-8")
    compared = [] if truth is None else network_page.truth_rows(cards.merge(truth))
    report = render(
        "fit.html",
        **network_page.front_page(sites),
        links=links,
        articles=articles,
        alone=len(network.sites) == 1,
        notes=network.notes,
        failures=failures,
        truth=(network_page.TRUTH_HEADER, compared),
        script=_script() if one_file else None,
        script_address=f"{_PAGES}/{_SCRIPT}",
    )
    (folder / "report.html").write_text(report, encoding="utf-8")
    return Written(tables, sites, notes, failures)


def _outputs(fit: SiteFit, one_file: bool) -> Tables:
    """All the work on one site's outputs that a worker can do."""
    html = site_article(fit, _POINTS_IN_ONE_FILE if one_file else _POINTS_ON_A_PAGE)
    if not one_file:
        html = render(
            "site_page.html", name=fit.site.name, article=Markup(html), script_address=_SCRIPT
        )
    table = fit.components
    components = {
        "site": pa.DictionaryArray.from_arrays(np.zeros(len(table), np.int8), [fit.site.name]),
        "period_start": pa.array(table["period_start"]),
        **{name: pa.array(mw.astype("float32")) for name, mw in table.filter(like="_mw").items()},
        "flag": pa.array(table["flag"]),
    }
    return (
        pa.table(components),
        pa.Table.from_pylist([summary_of(fit)]),
        pa.table({"html": [html], "notes": [list(fit.notes)]}),
        *(pa.Table.from_pandas(rows, preserve_index=False) for rows in fit.tables.values()),
    )


def _script() -> Markup:
    from loadprism.report.fit_charts import chart_templates  # keeps Altair off the workers

    templates = f"const TEMPLATES = {json.dumps(chart_templates())};"
    return Markup("\n".join([scripts(), templates, static("fit.js"), static("front.js")]))
