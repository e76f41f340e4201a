"""Redis."""

from contextlib import suppress
from typing import Any

from course_utils.servers.backend import TIMEOUT, Backend, Site


class Redis(Backend):
    kind = "redis"
    title = "Redis"
    packages = ("redis-server=8.8",)
    program = "redis-server"
    schemes = ("redis", "rediss")
    driver = "langgraph.checkpoint.redis"

    def initialise(self, site: Site) -> None:
        # In a file, so that CONFIG REWRITE can make a lesson's setting survive a crash.
        settings = f"bind 127.0.0.1\nport {site.port}\nrequirepass {site.password}\n"
        (site.folder / "redis.conf").write_text(settings)

    def command(self, site: Site) -> list[str]:
        return [str(site.program), "redis.conf"]

    def url(self, site: Site) -> str:
        return f"redis://:{site.password}@127.0.0.1:{site.port}/0"

    def connect(self, url: str) -> None:
        with _client(url) as client:
            client.dbsize()

    def create_scratch(self, url: str, name: str) -> str:
        # Redis has no databases to create. Lessons put the name in their thread ids instead.
        return url

    def drop_scratch(self, url: str, name: str) -> None:
        from redis import ResponseError

        with _client(url) as client:
            for key in client.scan_iter(f"*{name}*", count=1000):
                client.unlink(key)
            with suppress(ResponseError):  # plain Redis has no search indexes
                for index in client.execute_command("FT._LIST"):
                    if index.startswith(name.encode()):
                        client.execute_command("FT.DROPINDEX", index)


def _client(url: str) -> Any:
    import redis

    return redis.from_url(url, socket_connect_timeout=TIMEOUT, socket_timeout=TIMEOUT, retry=None)
