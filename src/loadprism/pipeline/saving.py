"""`check --out`: save the input as a network folder, or add it to the one that is there."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from loadprism.io.addition import added, held_rows, respelled
from loadprism.io.atomic import sole_writer
from loadprism.io.folder import table_files, table_parts
from loadprism.io.lazy import LazyFrames
from loadprism.io.open import UNLISTED, open_network
from loadprism.io.replace import replacing_tables
from loadprism.io.save import listed_groups, save_network, save_sites
from loadprism.network.errors import InputError
from loadprism.network.grid import epoch_seconds
from loadprism.network.network import Network
from loadprism.pipeline.check import SiteCheck, check_sites
from loadprism.pipeline.job import Job
from loadprism.prepare.flags import flag_names, flags_named
from loadprism.prepare.readings import readings_of


def save_checked(
    new: Network,
    inputs: Sequence[Path],
    folder: Path,
    job: Job,
    failures: dict[str, str],
    tell: Callable[[SiteCheck], None],
) -> list[Path]:
    """Check each new site with all its history, and save. Returns the user's files put aside."""
    kept: list[Path] = []
    with sole_writer(folder), replacing_tables(folder, kept) as stage:
        old = _held(folder, inputs, job.until)
        new = respelled(new, old, inputs) if old else new
        whole = added(new, _without_derived_flags(old, new)) if old else new

        def power() -> Iterator[tuple[str, pd.DataFrame]]:
            """Each site's readings are let go once they are saved."""
            for site in check_sites(whole, job, failures, new.sites):
                tell(replace(site, power=pd.DataFrame()))
                yield site.summary["site"], site.power
            if old:
                yield from _unchanged(
                    old, [n for n in old.sites if n in failures or n not in new.sites]
                )

        sites = save_network(whole, power(), stage, job.until, old)
        if not old or repr(sites) != repr({**old.sites, **listed_groups(old)}):
            save_sites(sites, stage, table_files(folder).get("sites"))
    return kept


def _held(folder: Path, inputs: Sequence[Path], until: pd.Timestamp | None) -> Network | None:
    """The network that the folder holds, if all of it can be carried over."""
    tables = {path.resolve() for parts in table_parts(folder).values() for path in parts}
    if (tables | {folder.resolve()}) & {path.expanduser().resolve() for path in inputs}:
        raise InputError(f"{folder} holds this command's own input. Save to another folder.")
    if not tables:
        return None
    if until is not None:
        raise InputError(
            f"--until would cut the history that {folder} holds. Save to another folder."
        )
    old = open_network(folder)
    if unlisted := [note for note in old.notes if note.startswith(UNLISTED)]:
        raise InputError(
            f"{folder}: {unlisted[0]} Adding to it would lose them, so list them first."
        )
    return old


def _without_derived_flags(old: Network, new: Network) -> Network:
    """A flag that the checks gave is worked out again, now that they can see what followed."""
    bare = replace(old, weather={}, weather_forecasts={})

    def power(name: str) -> pd.DataFrame:
        rows = old.power[name]
        if "flag" not in rows or name not in new.sites:
            return rows
        readings = readings_of(replace(bare.site_data(name), power=rows.drop(columns="flag")))
        at = (epoch_seconds(rows["period_start"]) - readings.grid.start_s) // readings.grid.step_s
        return rows.assign(
            flag=rows["flag"]
            .astype("str")
            .mask(flags_named(rows["flag"]) == readings.flags[at], "ok")
        )

    return replace(old, power=LazyFrames({name: partial(power, name) for name in old.sites}, 0))


def _unchanged(old: Network, names: Sequence[str]) -> Iterator[tuple[str, pd.DataFrame]]:
    for name in names:
        if (rows := held_rows(old, name)) is not None:
            flags = flags_named(rows["flag"]) if "flag" in rows else np.zeros(len(rows), np.uint8)
            site = pd.Categorical([name]).repeat(len(rows))
            yield name, pd.DataFrame({"site": site, **rows, "flag": flag_names(flags)})
