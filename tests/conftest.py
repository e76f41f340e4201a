import pytest

from course_utils.servers.choice import BACKENDS
from course_utils.servers.local import LocalServer


@pytest.fixture
def env_file(tmp_path, monkeypatch):
    """A `.env` above the working directory, which the settings will read."""
    monkeypatch.delenv("PYTHON_DOTENV_DISABLED")
    (tmp_path / "我的 course").mkdir()
    monkeypatch.chdir(tmp_path / "我的 course")
    (tmp_path / ".env").touch()
    return tmp_path / ".env"


@pytest.fixture(scope="session")
def postgres_server(require_server):
    """The URL of a server that all the tests of one worker share."""
    require_server("postgres")
    # Not server("postgres"), which the next such call, in any test, would stop.
    with LocalServer(BACKENDS["postgres"], BACKENDS["postgres"].find()) as running:
        yield running.url
