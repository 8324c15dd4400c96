"""Writes the report's coastline from Natural Earth's 1:10m land, which is in the public domain.

    python tools/coastline.py land-10m.json

That file is the TopoJSON of the npm package `world-atlas`.
"""

import json
import sys
from pathlib import Path

import numpy as np

from loadprism.report.network_map import COASTLINE, STEPS_A_DEGREE

topology = json.loads(Path(sys.argv[1]).read_bytes())
scale, origin = (topology["transform"][key] for key in ("scale", "translate"))
arcs = [np.cumsum(arc, axis=0) * scale + origin for arc in topology["arcs"]]
rings = []
for geometry in topology["objects"]["land"]["geometries"]:
    for polygon in geometry["arcs"]:
        for ring in polygon:
            degrees = np.vstack([arcs[i] if i >= 0 else arcs[~i][::-1] for i in ring])
            degrees[:, 0] = np.unwrap(degrees[:, 0], period=360)
            steps = np.round(degrees * STEPS_A_DEGREE).astype(np.int32)
            rings.append(steps[np.diff(steps, axis=0, prepend=-1).any(axis=1)])
np.savez_compressed(
    COASTLINE,
    changes=np.diff(np.vstack(rings), axis=0, prepend=0).T.astype(np.int32, order="C"),
    lengths=np.array([len(ring) for ring in rings], np.int32),
)
