"""Whether several files that name no site are several sites, or one site cut up in time."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise, takewhile

from loadprism.io.names import Names
from loadprism.io.power.table import PowerFile
from loadprism.io.tables.table import listing
from loadprism.io.time.periods import NO_PERIOD
from loadprism.network.grid import WEEK_S

_DATE_IN_NAME = re.compile(
    r"(?i)[-_ .]*((?<!\d)(19|20)\d\d([-_.]?[01]\d)?([-_.]?[0-3]\d)?(?!\d)"
    r"|(?<![a-z])(q[1-4]|part[-_ ]?\d+|jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?"
    r"|aug(ust)?|sep(tember)?|oct(ober)?|nov(ember)?|dec(ember)?)(?![a-z]))"
)


def joined_in_time(files: Sequence[PowerFile], listed: Names, notes: list[str]) -> list[PowerFile]:
    """Files get one name if they abut, or if they follow each other and differ by a date in it."""
    unnamed = [f for f in files if f.stem not in listed and not any(site for site, _ in f.series)]
    if len(unnamed) < 2:
        return list(files)
    spans = {file: _span(file) for file in unnamed}
    families: dict[str, list[PowerFile]] = {}
    for file in unnamed:
        families.setdefault(_DATE_IN_NAME.sub("", file.stem).strip("-_ ."), []).append(file)
    if len(families) > 1 and _continue(list(spans.values()), WEEK_S):
        families = {"": unnamed}
    stems: dict[PowerFile, str] = {}
    for name, family in families.items():
        if len(family) > 1 and _continue([spans[file] for file in family], None):
            stems |= dict.fromkeys(family, name or shared_stem(family))
            joined = listing((file.stem for file in family), 4)
            notes.append(f"Joined {joined} in time as {stems[family[0]]!r}.")
    return [replace(file, stem=stems.get(file, file.stem)) for file in files]


def shared_stem(files: Sequence[PowerFile]) -> str:
    """The words with which all of the files' names begin."""
    columns = zip(*(re.split(r"([-_ .]+)", file.stem) for file in files), strict=False)
    shared = takewhile(lambda words: len(set(words)) == 1, columns)
    return "".join(words[0] for words in shared).strip("-_ .") or "site"


def _span(file: PowerFile) -> tuple[int, int]:
    seconds = next(iter(file.series.values()))[0].records()["seconds"]
    return int(seconds[seconds != NO_PERIOD].min()), int(seconds.max())


def _continue(spans: list[tuple[int, int]], longest_gap_s: int | None) -> bool:
    """Whether each span starts about where the one before it ends."""
    return all(
        end - later_start < min(end - start, later_end - later_start) / 2
        and (longest_gap_s is None or later_start - end <= longest_gap_s)
        for (start, end), (later_start, later_end) in pairwise(sorted(spans))
    )
