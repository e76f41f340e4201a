import psycopg
import pytest


@pytest.fixture
def file(tmp_path):
    return str(tmp_path / "我的 assistant.db")


@pytest.fixture
def url(postgres):
    with psycopg.connect(postgres, autocommit=True) as connection:
        connection.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    return postgres


@pytest.fixture(params=["file", "url"], ids=["sqlite", "postgres"])
def where(request):
    return request.getfixturevalue(request.param)
