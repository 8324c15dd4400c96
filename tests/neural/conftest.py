import pytest
from simulated import SimulatedSite


@pytest.fixture(scope="session")
def site():
    return SimulatedSite(days=170)
