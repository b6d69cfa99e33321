import pytest
from long_film import SCALED_DOWN


@pytest.fixture(scope="module")
def scaled_down():
    with pytest.MonkeyPatch.context() as patch:
        for setting in SCALED_DOWN:
            patch.setattr(*setting)
        yield
