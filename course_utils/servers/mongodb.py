"""MongoDB."""

from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from course_utils.servers.backend import TIMEOUT, Backend, Site, with_database


class MongoDB(Backend):
    kind = "mongodb"
    title = "MongoDB"
    packages = ("mongodb=8.3",)
    program = "mongod"
    schemes = ("mongodb", "mongodb+srv")
    driver = "langgraph.checkpoint.mongodb"

    def initialise(self, site: Site) -> None:
        (site.folder / "data").mkdir()

    def command(self, site: Site) -> list[str]:
        options = f"--dbpath data --bind_ip 127.0.0.1 --port {site.port} --auth --nounixsocket"
        return [str(site.program), *options.split(), "--wiredTigerCacheSizeGB", "0.25"]

    def url(self, site: Site) -> str:
        return f"mongodb://course:{site.password}@127.0.0.1:{site.port}/course?authSource=admin"

    def greet(self, site: Site) -> None:
        from pymongo.errors import OperationFailure

        # MongoDB lets a local client create the first user, and refuses once there is one.
        with _client(f"mongodb://127.0.0.1:{site.port}") as client, suppress(OperationFailure):
            user = {"pwd": site.password, "roles": ["root"], "writeConcern": {"j": True}}
            client.admin.command("createUser", "course", **user)
        super().greet(site)

    def connect(self, url: str) -> None:
        with _client(url) as client:
            client.list_database_names()

    def create_scratch(self, url: str, name: str) -> str:
        # The database in the path is also where the user is looked up, unless an option says.
        parts = urlsplit(url)
        if parts.username and "authsource=" not in parts.query.lower():
            url = f"{url.partition('?')[0]}?authSource={parts.path.strip('/') or 'admin'}"
            url += f"&{parts.query}" if parts.query else ""
        return with_database(url, name)

    def drop_scratch(self, url: str, name: str) -> None:
        with _client(url) as client:
            client.drop_database(name)


def _client(url: str) -> Any:
    from pymongo import MongoClient

    limit = TIMEOUT * 1000
    # The attempt must give up first, or the error is only "No servers found yet".
    return MongoClient(url, serverSelectionTimeoutMS=limit + 2000, connectTimeoutMS=limit)
