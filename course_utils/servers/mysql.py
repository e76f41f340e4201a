"""MySQL."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from course_utils.servers.backend import TIMEOUT, Backend, Site, output_of, with_database
from memory_kit.errors import CourseError
from memory_kit.translation import tr

# The saver's queries fail under some collations, and others make "Bob" and "bob" one thread.
COLLATION = "utf8mb4_0900_bin"


class MySQL(Backend):
    kind = "mysql"
    title = "MySQL"
    packages = ("mysql-server=9.5",)
    program = "mysqld"
    schemes = ("mysql",)
    driver = "langgraph.checkpoint.mysql.pymysql"

    def suits(self, program: Path) -> bool:
        version = re.search(r" Ver (\S+)", output_of(program, "--no-defaults", "--version"))
        return version is not None and _is_supported(version[1])

    def initialise(self, site: Site) -> list[str]:
        (site.folder / "init.sql").write_text(
            f"ALTER USER root@localhost IDENTIFIED BY '{site.password}';\n"
            # While it initialises, the server ignores --collation-server.
            f"CREATE DATABASE course COLLATE {COLLATION};\n"
        )
        return [*self.command(site), "--initialize-insecure", f"--init-file={site.folder}/init.sql"]

    def command(self, site: Site) -> list[str]:
        options = (
            f"--bind-address=127.0.0.1 --port={site.port} --socket=mysql.sock --mysqlx=OFF "
            f"--collation-server={COLLATION} --skip-log-bin --performance-schema=OFF"
        )
        user = ["--user=root"] if os.geteuid() == 0 else []
        data = f"--datadir={site.folder}/data"
        return [str(site.program), "--no-defaults", data, *user, *options.split()]

    def url(self, site: Site) -> str:
        return f"mysql://root:{site.password}@127.0.0.1:{site.port}/course"

    def connect(self, url: str) -> None:
        require_supported(_execute(url, "SELECT VERSION()")[0])

    def create_scratch(self, url: str, name: str) -> str:
        # The saver does not decode the user and password in a URL, so it gets them decoded.
        encoded = urlsplit(url).netloc
        if re.search(r"[/?#\[\]]", unquote(encoded.rpartition("@")[0])):
            raise CourseError(
                tr(
                    "The MySQL saver cannot read a URL whose password has / ? # [ or ] in it: put"
                    " an account with another password in COURSE_MYSQL_URL."
                )
            )
        _execute(url, f"CREATE DATABASE {name} COLLATE {COLLATION}")
        return with_database(url, name).replace(encoded, unquote(encoded), 1)

    def drop_scratch(self, url: str, name: str) -> None:
        # A lesson's connection may be in a transaction still, and DROP would wait for it.
        with _connection(url) as connection, connection.cursor() as cursor:
            cursor.execute("SELECT id FROM information_schema.processlist WHERE db = %s", [name])
            for (session,) in cursor.fetchall():
                with suppress(connection.OperationalError):
                    cursor.execute("KILL %s", [session])
            cursor.execute(f"DROP DATABASE IF EXISTS {name}")


def require_supported(version: str) -> None:
    """Refuse a server on which the saver's `setup()` would fail."""
    if not _is_supported(version):
        raise CourseError(
            tr(
                "This server's version is {version}, and the lessons need MySQL 8.0.19 to 9.5 (9.6"
                " dropped the MD5 function that the saver uses): use MySQL 8.4 or 9.5.",
                version=version,
            )
        )


def _is_supported(version: str) -> bool:
    return (8, 0, 19) <= tuple(map(int, re.findall(r"\d+", version)[:3])) < (9, 6)


def _connection(url: str) -> Any:
    import pymysql

    parts = urlsplit(url)
    return pymysql.connect(
        host=parts.hostname,
        port=parts.port or 3306,
        user=unquote(parts.username or ""),
        password=unquote(parts.password or ""),
        connect_timeout=TIMEOUT,
        read_timeout=2 * TIMEOUT,
    )


def _execute(url: str, statement: str) -> Any:
    with _connection(url) as connection, connection.cursor() as cursor:
        cursor.execute(statement)
        return cursor.fetchone()
