"""The cards as points on a map."""

import json
import math
from pathlib import Path
from typing import Any

import pandas as pd

from loadprism.network.network import Network

_SUFFIXES = {"estimate": "", "low": "_low", "high": "_high", "unit": "_unit", "status": "_status"}


def write_geojson(network: Network, cards: pd.DataFrame, path: Path) -> None:
    """A feature for each card, with flat properties. A group without a place has no geometry."""
    everyone, features = {**network.sites, **network.groups}, dict[str, Any]()
    known = cards.astype(object).where(cards.notna(), None)
    for line in known.to_dict("records"):
        site = everyone[line["site"]]
        point = {"type": "Point", "coordinates": [site.longitude, site.latitude]}
        kind = "group" if site.name in network.groups else site.kind
        feature = {
            "type": "Feature",
            "geometry": None if math.isnan(site.latitude + site.longitude) else point,
            "properties": {"site": site.name, "id": site.id, "kind": kind, "parent": site.parent},
        }
        features.setdefault(site.name, feature)["properties"].update(
            {line["quantity"] + suffix: line[column] for column, suffix in _SUFFIXES.items()}
        )
    collection = {"type": "FeatureCollection", "features": [*features.values()]}
    path.write_text(json.dumps(collection, ensure_ascii=False, allow_nan=False), encoding="utf-8")
