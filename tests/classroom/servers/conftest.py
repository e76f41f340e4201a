import pytest

from course_utils import server
from course_utils.servers.choice import BACKENDS


@pytest.fixture(scope="module", params=BACKENDS)
def kind(request, require_server):
    require_server(request.param)
    return request.param


@pytest.fixture(scope="module")
def running(kind):
    with server(kind, local=True) as started:
        yield started
