"""PostgreSQL, with pgvector."""

import os
import re
from pathlib import Path
from urllib.parse import quote, urlsplit

from course_utils.servers.backend import TIMEOUT, Backend, Site, output_of, with_database
from memory_kit.urls import SecretUrl


class Postgres(Backend):
    kind = "postgres"
    title = "PostgreSQL with pgvector"
    packages = ("postgresql=18", "pgvector")
    program = "postgres"
    schemes = ("postgresql", "postgres")
    driver = "langgraph.checkpoint.postgres"
    stop_signal = "SIGQUIT"  # immediate, but it takes its workers and shared memory with it
    refuses_root = True

    def suits(self, program: Path) -> bool:
        shared = output_of(program.with_name("pg_config"), "--sharedir")
        return bool(shared) and Path(shared, "extension", "vector.control").exists()

    def initialise(self, site: Site) -> list[str]:
        (site.folder / "password").write_text(site.password)
        options = "--username=course --pwfile=password --auth=scram-sha-256 --no-sync"
        initdb = str(site.program.with_name("initdb"))
        return [initdb, "--pgdata=data", "--encoding=UTF8", "--locale=C", *options.split()]

    def command(self, site: Site) -> list[str]:
        options = f"-D data -h 127.0.0.1 -p {site.port} --unix_socket_directories="
        # With mmap, a killed server leaves nothing behind in /dev/shm.
        return [str(site.program), *options.split(), "--dynamic_shared_memory_type=mmap"]

    def url(self, site: Site) -> str:
        return f"postgresql://course:{site.password}@127.0.0.1:{site.port}/postgres"

    def connect(self, url: str) -> None:
        _execute(url, "SELECT 1")

    def create_scratch(self, url: str, name: str) -> str:
        # A database, not a schema: no search_path can lead a lesson to the learner's own tables.
        _execute(url, f"CREATE DATABASE {name}")
        # A dbname among the options would beat the path.
        options = [o for o in urlsplit(url).query.split("&") if not o.startswith("dbname=")]
        return with_database(f"{url.partition('?')[0]}?{'&'.join(options)}", name)

    def conceal(self, url: str, secret_file: Path) -> SecretUrl:
        # psycopg calls str() on a URL, so the password cannot hide in the string.
        from psycopg.conninfo import conninfo_to_dict

        if not (password := conninfo_to_dict(url).get("password")):
            return SecretUrl(url)
        secret_file.touch(0o600, exist_ok=False)
        secret_file.write_bytes(
            b"*:*:*:*:" + re.sub(rb"[\\:]", rb"\\\g<0>", str(password).encode())
        )
        address, _, query = url.partition("?")
        options = [o for o in query.split("&") if o and not re.match("password=|passfile=", o)]
        if "PGPASSWORD" in os.environ:  # It would beat the file.
            options.append("password=")
        options.append(f"passfile={quote(str(secret_file))}")
        return SecretUrl(re.sub(r"(://[^:/@]*):[^@]*@", r"\1@", address) + "?" + "&".join(options))

    def drop_scratch(self, url: str, name: str) -> None:
        _execute(url, f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")


def _execute(url: str, statement: str) -> None:
    import psycopg

    with psycopg.connect(url, autocommit=True, connect_timeout=TIMEOUT) as connection:
        connection.execute(statement.encode())
