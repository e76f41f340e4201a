"""The `memory-course servers` command."""

import argparse
import sys
from typing import Any

from memory_kit.errors import CourseError
from memory_kit.translation import tr


def add_servers(commands: Any) -> None:
    """Give a parser's subcommands the `servers` command."""
    servers = commands.add_parser(
        "servers",
        help=tr("install the database servers for lessons 19 to 21"),
        description=tr(
            "Install database servers from conda-forge into your cache. It needs no conda."
        ),
    )
    servers.add_argument(
        "kinds",
        metavar="KIND",
        nargs="*",
        help=tr("postgres, redis, mysql or mongodb (default: all)"),
    )
    servers.add_argument(
        "--channel", default="conda-forge", help=tr("the URL or folder of a mirror of conda-forge")
    )
    servers.set_defaults(run=_servers)


def _servers(args: argparse.Namespace) -> int:
    from course_utils.servers.choice import BACKENDS, backend_of
    from course_utils.servers.installer import install, require_installer

    backends = [backend_of(kind) for kind in dict.fromkeys(args.kinds or BACKENDS)]
    if not all(backend.installed() for backend in backends):
        require_installer()
    status = 0
    for backend in backends:
        try:
            if install(backend, args.channel):
                said = tr(
                    "{title} is now installed in {environment}",
                    title=backend.title,
                    environment=backend.environment,
                )
            else:
                said = tr(
                    "{title} is already installed in {environment}",
                    title=backend.title,
                    environment=backend.environment,
                )
            print(said, flush=True)
        except CourseError as error:  # The others may still have a build.
            print(error, file=sys.stderr)
            status = 2
    return status
