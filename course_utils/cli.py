"""The `memory-course` command."""

import argparse
import json
import os
import sys
from pathlib import Path

from course_utils import workspace
from course_utils.paths import EDITIONS, expanded
from course_utils.servers.command import add_servers
from course_utils.settings import LANGUAGES, language
from memory_kit.cli import add_doctor, print_report, run


def main(argv: list[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    words = sys.argv[1:] if argv is None else argv
    split = words.index("--") if "--" in words else len(words)
    words, jupyter_args = words[:split], words[split + 1 :]
    parser, commands = _parser()
    # The command may follow its options, as in "--lang zh reset 05", and "start" may be left out.
    places = (
        n for n, word in enumerate(words) if word in commands and "--dir" not in words[n - 1 : n]
    )
    if (place := next(places, None)) is not None:
        words = [words[place], *words[:place], *words[place + 1 :]]
    elif not words or (words[0].startswith("-") and words[0] not in ("-h", "--help")):
        words = ["start", *words]
    args, unknown = parser.parse_known_args(words, argparse.Namespace(jupyter_args=jupyter_args))
    if unknown:
        hint = ". JupyterLab's own go after --, as in: memory-course -- --no-browser"
        parser.error(f"unrecognized arguments: {' '.join(unknown)}{hint * (args.run is _start)}")
    try:
        Path.cwd()
    except OSError as error:
        print(f"Cannot use the current folder ({error.strerror}): cd to another.", file=sys.stderr)
        return 2
    try:
        return run(args)
    except OSError as error:
        path = error.filename or "The course's folder"
        print(f"{path}: {error.strerror}. Choose a writable folder with --dir.", file=sys.stderr)
        return 2


def _default_folder() -> Path:
    return workspace.course_around(Path()) or Path(os.environ.get("COURSE_DIR") or "my-course")


def _parser() -> tuple[argparse.ArgumentParser, list[str]]:
    parser = argparse.ArgumentParser(
        prog="memory-course",
        description="A course on agent memory in LangGraph. With no command, it runs 'start'.",
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    folder = argparse.ArgumentParser(add_help=False)
    folder.add_argument(
        "--dir",
        type=expanded,
        help="your copy of the course (default: the one that you are in, or ./my-course)",
    )
    folder.add_argument(
        "--lang", choices=LANGUAGES, help="the edition (default: COURSE_LANG if set, else en)"
    )

    start = commands.add_parser(
        "start",
        parents=[folder],
        help="copy the lessons and open them in JupyterLab",
        epilog="Arguments after -- go to JupyterLab, as in: memory-course -- --no-browser",
    )
    start.add_argument("--no-launch", action="store_true", help="copy the lessons and stop")
    start.add_argument("--port", type=int, help="JupyterLab's port (default: 8888, or the next)")
    start.set_defaults(run=_start)

    reset = commands.add_parser(
        "reset",
        parents=[folder],
        help="restore a lesson, with a backup",
        description="Restore a lesson. Save it first: the backup is of the file, not the open tab.",
    )
    reset.add_argument("lesson", help="its number or name, such as 02")
    reset.set_defaults(run=_reset)

    add_servers(commands)
    add_doctor(commands)

    bench = commands.add_parser(
        "bench",
        help="compare memory strategies",
        description="Compare memory strategies on evidence recall, prompt tokens and time. "
        "With a real model in MODEL_NAME, it also scores that model's answers.",
    )
    bench.add_argument(
        "--data",
        metavar="FILE",
        help="a JSON file, or 'locomo' to download that (default: a small model-written set)",
    )
    bench.add_argument(
        "--budget",
        metavar="N",
        type=int,
        action="append",
        default=[],
        help="tokens of history in a prompt; may be repeated (default: 250, or 1000 with --data)",
    )
    bench.add_argument(
        "--signals", action="store_true", help="also run ConversationMemory without each signal"
    )
    bench.add_argument("--no-answers", action="store_true", help="call no chat model")
    bench.add_argument("--json", action="store_true", help="print JSON, with every miss")
    bench.set_defaults(run=_bench)
    return parser, list(commands.choices)


def _start(args: argparse.Namespace) -> int:
    folder: Path = (args.dir or _default_folder()).resolve()
    lang = args.lang or language()
    outdated = workspace.prepare(folder, lang)
    print(f"Your copy of the course is in {folder}", flush=True)
    where = "" if folder == _default_folder().resolve() else f' --dir "{args.dir}"'
    where += f" --lang {lang}" if args.lang or lang != "en" else ""
    for lesson in outdated:
        command = f"memory-course reset {lesson[:2]}{where}"
        print(f"{lesson} has a newer version. To take it, save it and run: {command}")
    if not args.no_launch:
        from course_utils.lab import open_jupyterlab

        port = [f"--port={args.port}"] if args.port is not None else []
        open_jupyterlab(folder, lang, [*port, *args.jupyter_args])
    return 0


def _reset(args: argparse.Namespace) -> int:
    named = Path(args.lesson)
    around = workspace.course_around(named.parent) if named.is_file() else None
    folder = (args.dir or around or _default_folder()).resolve()
    held = workspace.editions(folder)
    usual = held[0] if len(held) == 1 else language()
    lesson, backup = workspace.reset(
        args.lesson, folder, args.lang or _edition_of(named, folder) or usual
    )
    print(f"Restored {lesson}")
    if backup:
        print(f"Your version, as it was last saved, is kept as {backup}")
    print(
        "If the lesson is open in JupyterLab, save any unsaved work first, with File > Save"
        " Notebook As. Then open the lesson again, or use File > Reload Notebook from Disk."
    )
    return 0


def _edition_of(lesson: Path, folder: Path) -> str | None:
    """The edition that a lesson's path, or the working directory, points to."""
    if lesson.parent.name in LANGUAGES:  # as in "zh/02_threads.ipynb"
        return lesson.parent.name
    place = lesson.parent.resolve()
    lang = next((key for key in EDITIONS if place == (folder / EDITIONS[key]).resolve()), None)
    # The English lessons lie at the top of the course, where a learner of any edition may stand.
    return None if lang == "en" and not lesson.is_file() else lang


def _bench(args: argparse.Namespace) -> int:
    from course_utils.bench.command import bench
    from course_utils.bench.report import as_text

    report = bench(args.data, args.budget, args.signals, answers=not args.no_answers)
    print_report(json.dumps(report, indent=2) if args.json else as_text(report))
    return 0
