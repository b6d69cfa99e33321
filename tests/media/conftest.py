import pytest

from vidssl.media import cache


@pytest.fixture
def no_cache(monkeypatch):
    """Frames are then sought and decoded again, and not kept from the scan."""
    monkeypatch.setattr(cache, "CACHE_BYTES", 0)
