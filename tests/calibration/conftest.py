from dataclasses import replace

import pytest
from known_site import OXFORD, known_site

from loadprism.calibration.draws import Draws
from loadprism.calibration.noise import donor_of
from loadprism.calibration.template import template_of
from loadprism.convex.options import ModelOptions


@pytest.fixture(scope="package")
def templates():
    """Two hourly sites, each with two season-years and most months twice."""
    sites = (
        known_site(replace(OXFORD, name=f"site {i}"), days=600, minutes=60, seed=i) for i in (0, 1)
    )
    return [template_of(site.data(), None, ModelOptions()) for site in sites]


@pytest.fixture(scope="package")
def draws(templates):
    return Draws(
        templates[0], [donor_of(template.reference) for template in templates], count=60, seed=0
    )
