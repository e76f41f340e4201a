"""Serve the travel assistant, with a page to chat in."""

import argparse
import asyncio
import os
import sys

import uvicorn

from ..travel_assistant import explain
from .app import create_app, database_address
from .auth import DEVELOPMENT_SECRET, is_loopback, make_token, secret
from .storage import is_postgres, open_storage


async def try_database() -> None:
    async with open_storage(database_address()):
        pass


def main(factory: str = f"{__package__}.app:in_worker") -> None:
    parser = argparse.ArgumentParser(prog=f"python -m {__package__}", description=__doc__)
    parser.add_argument("--database", help="a file (default: assistant.db) or a postgresql:// URL")
    parser.add_argument("--workers", type=int, default=1, help="processes (default: 1)")
    parser.add_argument("--host", default="127.0.0.1", help="the address (default: 127.0.0.1)")
    parser.add_argument("--port", type=int, default=8000, help="the port (default: 8000)")
    parser.add_argument("--token", metavar="USER", help="print a day's token for a user, and stop")
    options, unknown = parser.parse_known_args()
    if unknown:  # argparse would repeat them, and one may be a URL with a password.
        sys.exit("The only options are --database, --workers, --host, --port and --token.")
    if options.database:
        os.environ["ASSISTANT_DATABASE"] = options.database  # The workers inherit it.
    try:
        if options.token == "":
            raise ValueError("Give --token a user's id.")
        if options.token:
            return print(make_token(options.token))
        if secret() == DEVELOPMENT_SECRET and not is_loopback(options.host):
            raise ValueError("Anyone could sign in: set ASSISTANT_SECRET to serve that address.")
        if options.workers < 1 or not 0 <= options.port < 65536:
            raise ValueError("Give --workers 1 or more, and a --port up to 65535.")
        if options.workers > 1 and not is_postgres(database_address()):
            raise ValueError("SQLite takes one worker: for more, give a postgresql:// URL.")
        create_app()  # Once here, so that a wrong setting gives one line and not a traceback each.
        with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
            runner.run(try_database())
    except Exception as error:
        sys.exit(explain(error, "Could not start ({}): check the database's path, URL and driver."))
    uvicorn.run(
        factory,
        factory=True,
        host=options.host,
        port=options.port,
        workers=options.workers,
        loop="asyncio:SelectorEventLoop",  # psycopg cannot use Windows's default.
        access_log=False,  # A path holds the name of a user's thread.
        timeout_worker_healthcheck=60,  # A worker's imports can outlast the default.
    )


if __name__ == "__main__":
    main()
