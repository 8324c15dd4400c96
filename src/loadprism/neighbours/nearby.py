"""The readings of the neighbours that tell most about a site, one by one."""

from typing import NamedTuple

import numpy as np

from loadprism.neighbours.covariance import covariance_of, precision_from
from loadprism.network.arrays import Floats, Mask

MOST_NEARBY = 24
_FAR_KM = 30.0


class Link(NamedTuple):
    """How a site and a neighbour are related, over the whole record."""

    weight: Floats
    """Of the neighbour in a regression of the site on them all."""
    correlation: Floats
    solar: Floats
    """The correlation of the neighbour's readings with the sky."""
    nearness: Floats
    is_farm: Floats


class Nearby(NamedTuple):
    values: np.ndarray
    """(periods, `MOST_NEARBY`): departures from the usual week that the sky does not explain, in
    standard deviations. NaN where there is no reading, or no such neighbour."""
    links: np.ndarray
    """(`MOST_NEARBY`, the fields of `Link`)"""


def nearby_of(
    site: int, anomalies: np.ndarray, known: Mask, sky: Floats, km: Floats, is_farm: Mask
) -> Nearby:
    """`anomalies` has no gaps, and `sky` is the anomaly of solar output that the site is given."""
    sky = np.nan_to_num(sky)
    sky = (sky / (sky.std() + 1e-9)).astype(np.float32)
    solar = sky @ anomalies / len(sky)
    left = anomalies - np.outer(sky, solar)
    covariance = covariance_of(left)
    sd = np.sqrt(covariance.diagonal() + 1e-12)
    correlation = covariance / np.outer(sd, sd)
    strength = np.abs(precision_from(correlation)[site]) + np.abs(correlation[site]) + is_farm
    others = [i for i in np.argsort(-strength, kind="stable") if i != site][:MOST_NEARBY]
    precision = precision_from(correlation[np.ix_([site, *others], [site, *others])])[0]
    links = Link(
        weight=-precision[1:] / precision[0],
        correlation=correlation[site, others],
        solar=-(solar / (anomalies.std(axis=0) + 1e-9))[others],
        nearness=np.exp(-km[site, others] / _FAR_KM),
        is_farm=is_farm[others].astype(np.float64),
    )
    values = np.where(known[:, others], left[:, others] / sd[others], np.nan).astype(np.float16)
    room = MOST_NEARBY - len(others)
    return Nearby(
        np.pad(values, ((0, 0), (0, room)), constant_values=np.nan),
        np.pad(np.transpose(links), ((0, room), (0, 0))).astype(np.float32),
    )
