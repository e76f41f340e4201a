"""Each backend's saver and store, set up and ready: `with SAVERS[name](url) as saver`.

For SQLite the URL is a file's path. Keywords go to the library's own constructor. A driver loads
only when it is used, which keeps a second process quick to start.
"""

from contextlib import contextmanager
from urllib.parse import urlsplit


@contextmanager
def _set_up(opening):
    with opening as opened:
        opened.setup()
        yield opened


def _database(url):
    return urlsplit(url).path.strip("/")


def sqlite_saver(url, **options):
    from langgraph.checkpoint.sqlite import SqliteSaver

    return _set_up(SqliteSaver.from_conn_string(str(url), **options))


def postgres_saver(url, **options):
    from langgraph.checkpoint.postgres import PostgresSaver

    return _set_up(PostgresSaver.from_conn_string(url, **options))


def valkey_saver(url, **options):
    from langgraph_checkpoint_aws import ValkeySaver

    return ValkeySaver.from_conn_string(url, **options)


def redis_saver(url, **options):
    """Needs a Redis with the JSON and Search modules."""
    from langgraph.checkpoint.redis import RedisSaver

    return _set_up(RedisSaver.from_conn_string(url, **options))


def mysql_saver(url, **options):
    from langgraph.checkpoint.mysql.pymysql import PyMySQLSaver

    return _set_up(PyMySQLSaver.from_conn_string(url, **options))


def mongodb_saver(url, **options):
    from langgraph.checkpoint.mongodb import MongoDBSaver

    return MongoDBSaver.from_conn_string(url, db_name=_database(url), **options)


def sqlite_store(url, **options):
    from langgraph.store.sqlite import SqliteStore

    return _set_up(SqliteStore.from_conn_string(str(url), **options))


def postgres_store(url, **options):
    from langgraph.store.postgres import PostgresStore

    return _set_up(PostgresStore.from_conn_string(url, **options))


def mysql_store(url, **options):
    from langgraph.store.mysql.pymysql import PyMySQLStore

    return _set_up(PyMySQLStore.from_conn_string(url, **options))


def mongodb_store(url, **options):
    from langgraph.store.mongodb import MongoDBStore

    return MongoDBStore.from_conn_string(url, db_name=_database(url), **options)


SAVERS = {
    "sqlite": sqlite_saver,
    "postgres": postgres_saver,
    "redis": valkey_saver,
    "mysql": mysql_saver,
    "mongodb": mongodb_saver,
    "redis_saver": redis_saver,
}
STORES = {
    "sqlite": sqlite_store,
    "postgres": postgres_store,
    "mysql": mysql_store,
    "mongodb": mongodb_store,
}
