import numpy as np
import pytest
from simulated import SimulatedSite, day

from loadprism.neural.examples import ExampleMaker


@pytest.fixture(scope="session")
def site():
    return SimulatedSite(days=170)


@pytest.fixture(scope="session")
def examples(site):
    """From fresh origins under observed weather."""
    origins_s = np.arange(day(50), day(150), 41 * 3600)
    return ExampleMaker(seed=0, outages=False, backtest_until_s=day(170)).examples(
        site.data, origins_s
    )
