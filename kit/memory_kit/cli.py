"""The `memory-kit` command."""

import argparse
import io
import sys
from contextlib import suppress
from typing import Any

from memory_kit.errors import CourseError
from memory_kit.translation import tr


def main(argv: list[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    parser = argparse.ArgumentParser(
        prog="memory-kit", description=tr("Tools for LangGraph memory.")
    )
    add_doctor(parser.add_subparsers(required=True, metavar="COMMAND"))
    return run(parser.parse_args(argv))


def add_doctor(commands: Any) -> None:
    """Give a parser's subcommands the `doctor` command."""
    doctor = commands.add_parser(
        "doctor",
        help=tr("find the faults in a checkpoint database"),
        description=tr("Find the faults in a LangGraph checkpoint database. It is only read."),
        epilog=tr("Exit status: 0 with no errors, 1 with errors, 2 if the source cannot be read."),
    )
    doctor.add_argument("source", metavar="SOURCE", help=tr("a SQLite path or a postgresql:// URL"))
    doctor.add_argument("--thread", metavar="ID", help=tr("check only this thread"))
    doctor.add_argument(
        "--find",
        metavar="TEXT",
        help=tr("list and check the threads whose id or messages hold this"),
    )
    doctor.add_argument("--json", action="store_true", help=tr("print the report as JSON"))
    doctor.set_defaults(run=_doctor)


def run(args: argparse.Namespace) -> int:
    """Call a parsed command. Bad input gives its sentence and status 2, with no traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Names and paths can be in any script.
    try:
        return int(args.run(args))
    except CourseError as error:
        print(error, file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130


def print_report(report: object) -> None:
    with suppress(BrokenPipeError):  # As when the output goes to `head`.
        print(report, flush=True)


def _doctor(args: argparse.Namespace) -> int:
    from memory_kit.doctor.diagnosis import diagnose
    from memory_kit.doctor.matches import diagnose_matches

    report = (
        diagnose(args.source, args.thread)
        if args.find is None
        else diagnose_matches(args.source, args.find, args.thread)
    )
    print_report(report.to_json() if args.json else report)
    return 1 if report.errors else 0
