"""What `fit` writes, from one stream of per-site results."""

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
from loadprism.pipeline.kept_gate import KeptGate
from loadprism.pipeline.resume import Tables
from loadprism.pipeline.site_fit import TABLES, SiteFit
from loadprism.report.concerns import site_table
from loadprism.report.geojson import write_geojson
from loadprism.report.network_page import FrontPage, truth_table
from loadprism.report.page import about, render, script, style
from loadprism.report.site_page import site_article, summary_of

_PAGES, _SHARED = "report_sites", safe_name("page")
SUPERSEDED = (f"{_PAGES}/*-{'[0-9a-f]' * 10}.*", *(f"{t}.xlsx" for t in (*TABLES, "components")))
"""The files of an earlier report, which a new one supersedes."""

_MOST_SITES_IN_ONE_FILE = 12
_MOST_SITES_WITH_WHATIFS = 250
"""They add a quarter to a site's time."""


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
    kept: KeptGate | None = None,
) -> Written:
    """Write the tables and the report, holding few sites at a time."""
    one_file = len(network.sites) <= _MOST_SITES_IN_ONE_FILE
    if not one_file:
        (folder / _PAGES).mkdir()
        for suffix, text in (("js", script()), ("css", style())):
            (folder / _PAGES / f"{_SHARED}.{suffix}").write_text(text, encoding="utf-8")
    failures: dict[str, str] = {}
    notes: dict[str, list[str]] = {}
    small_tables, summaries, articles, links = {}, {}, {}, {}
    with_whatifs = len(network.sites) <= _MOST_SITES_WITH_WHATIFS
    finish = partial(_outputs, frozenset(network.groups), with_whatifs)
    with table_stream(folder / "components.parquet") as append:
        for components, summary, page, *small in fit_sites(
            network, options, job, finish, failures, encoder, kept
        ):
            append(components)
            name, article = summary["name"][0].as_py(), Markup(page["html"][0].as_py())
            small_tables[name] = small
            (summaries[name],) = summary.to_pylist()
            for note in page["notes"][0].as_py():
                notes.setdefault(note, []).append(name)
            if one_file:
                links[name], articles[safe_name(name)] = f"#site={safe_name(name)}", article
            else:
                links[name], own = (
                    f"{_PAGES}/{safe_name(name)}.html",
                    about(network) | {"name": name},
                )
                html = render("site_page.html", **own, article=article, shared=_SHARED)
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
    sites = site_table(pd.DataFrame([summaries[name] for name in done]), cards)
    alone = len(network.sites) == len(done) == 1
    front = {} if alone else FrontPage(network, sites, links).context(tables["transfers"], failures)
    report = render(
        "fit.html",
        **about(network) | ({"name": done[0]} if alone else {}),
        **front,
        links=links,
        articles=articles,
        alone=alone,
        failures=failures,
        truth=None if truth is None else truth_table(cards.merge(truth)),
    )
    (folder / "report.html").write_text(report, encoding="utf-8")
    return Written(tables, sites, notes, failures)


def _outputs(groups: frozenset[str], with_whatifs: bool, fit: SiteFit) -> Tables:
    """All the work on one site's outputs that a worker can do."""
    html = site_article(fit, fit.site.name in groups, with_whatifs)
    table = fit.components
    components = {
        "site": pa.DictionaryArray.from_arrays(np.zeros(len(table), np.int8), [fit.site.name]),
        "period_start": pa.array(table["period_start"]),
        **{name: table[name].to_numpy("float32") for name in table.columns if "_mw" in name},
        "flag": pa.array(table["flag"]),
    }
    return (
        pa.table(components),
        pa.Table.from_pylist([summary_of(fit)]),
        pa.table({"html": [html], "notes": [list(fit.notes)]}),
        *(pa.Table.from_pandas(rows, preserve_index=False) for rows in fit.tables.values()),
    )
