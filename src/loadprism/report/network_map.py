"""The map of a network: its sites, the transfers between them, and the land around."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from loadprism.network.arrays import Floats
from loadprism.report.parts import Drawn

COASTLINE = Path(__file__).parent / "static" / "coastline.npz"
"""From Natural Earth, by `tools/coastline.py`."""
STEPS_A_DEGREE = 400
_LEAST_MARGIN_DEG, _STEPS_ACROSS = 2.0, 3000


def network_map(
    sites: pd.DataFrame, links: Mapping[str, str], pairs: Iterable[tuple[str, str]]
) -> Drawn:
    """`sites` also have a `tone` and a `title`. The first are named first."""
    places, index = (
        sites[["longitude", "latitude"]].to_numpy(),
        {n: i for i, n in enumerate(sites.index)},
    )
    dots = [
        {
            "name": name,
            "x": x,
            "y": y,
            "size": round(size, 4),
            "tone": tone,
            "title": title,
            "link": links[name],
        }
        for name, (x, y), size, tone, title in zip(
            sites.index,
            places.round(5).tolist(),
            sites["size_mw"].fillna(0),
            sites["tone"],
            sites["title"],
            strict=True,
        )
    ]
    joined = sorted(
        {(index[a], index[b]) for a, b in map(sorted, pairs) if a in index and b in index}
    )
    return Drawn("map", {"sites": dots, "links": joined, "land": _land_around(places)})


def _land_around(places: Floats) -> str:
    """An SVG path in degrees. What lies beyond the margin is pressed onto its edge."""
    with np.load(COASTLINE) as stored:
        points = stored["changes"].cumsum(axis=1).T / STEPS_A_DEGREE
        firsts = np.cumulative_sum(stored["lengths"], include_initial=True)
    margin = max(2 * float(np.ptp(places, axis=0).max()), _LEAST_MARGIN_DEG)
    low, high = places.min(axis=0) - margin, places.max(axis=0) + margin
    step = max(float((high - low).max()) / _STEPS_ACROSS, 1 / STEPS_A_DEGREE)
    least, most = (f.reduceat(points, firsts[:-1]) for f in (np.minimum, np.maximum))
    is_seen = ((least < high) & (most > low)).all(axis=1) & ((most - least).max(axis=1) > 3 * step)
    paths = []
    for i in np.flatnonzero(is_seen):
        ring = (points[firsts[i] : firsts[i + 1]].clip(low, high) / step).round() * step
        ring = ring[np.diff(ring, axis=0, prepend=np.inf).any(axis=1)]
        ring = ring[
            ~((np.roll(ring, 1, axis=0) == ring) & (np.roll(ring, -1, axis=0) == ring)).any(axis=1)
        ]
        paths += [f"M{' '.join(f'{v:.3f}' for v in ring.ravel())}Z"] * (len(ring) > 2)
    return "".join(paths)
