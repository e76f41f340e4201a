import pytest

from course_utils import server
from course_utils.servers import cache
from course_utils.servers.choice import BACKENDS


@pytest.fixture(scope="module", params=BACKENDS)
def kind(request, require_server):
    require_server(request.param)
    return request.param


@pytest.fixture(scope="module")
def running(kind):
    with server(kind, local=True) as started:
        yield started


@pytest.fixture
def home(tmp_path, monkeypatch):
    """The cache of a machine that has no servers, there or on the PATH."""
    monkeypatch.setattr(cache, "home", lambda: tmp_path / "我的 cache")
    monkeypatch.setenv("PATH", "")
    return cache.home()
