import pytest

from tests import loopback


@pytest.fixture
def server(monkeypatch):
    with loopback.serving() as server:
        monkeypatch.setenv("BASE_URL", server.url)
        monkeypatch.setenv("API_KEY", loopback.KEY)
        monkeypatch.setenv("MODEL_NAME", "small")
        yield server
