import pytest
from running import shorten_gate


@pytest.fixture(scope="module", autouse=True)
def quick():
    with pytest.MonkeyPatch.context() as patch:
        shorten_gate(patch)
        patch.setattr("loky.cpu_count", lambda: 1)
        yield
