"""The `memory-course` command."""

import argparse
import json
import sys
from pathlib import Path

from course_utils import workspace
from course_utils.paths import EDITIONS, expanded
from course_utils.settings import LANGUAGES, language
from memory_kit.cli import add_doctor, print_report, run


def main(argv: list[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    words = sys.argv[1:] if argv is None else argv
    split = words.index("--") if "--" in words else len(words)
    words, jupyter_args = words[:split], words[split + 1 :]
    if not words or (words[0].startswith("-") and words[0] not in ("-h", "--help")):
        words = ["start", *words]
    try:
        parser = _parser()
    except OSError as error:
        print(f"Cannot use the current folder ({error.strerror}): cd to another.", file=sys.stderr)
        return 2
    args = parser.parse_args(words, argparse.Namespace(jupyter_args=jupyter_args))
    try:
        return run(args)
    except OSError as error:
        place = error.filename or "The course's folder"
        print(f"{place}: {error.strerror}. Choose a writable folder with --dir.", file=sys.stderr)
        return 2


def _default_folder() -> Path:
    # A terminal opened from JupyterLab starts inside the learner's copy.
    here = [Path(), *([Path("..")] if Path.cwd().name in LANGUAGES else [])]
    return next((path for path in here if (path / workspace.VERSIONS).is_dir()), Path("my-course"))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="memory-course",
        description="A course on agent memory in LangGraph. With no command, it runs 'start'.",
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    folder = argparse.ArgumentParser(add_help=False)
    folder.add_argument(
        "--dir",
        type=expanded,
        default=_default_folder(),
        help="your copy of the course (default: %(default)s)",
    )
    folder.add_argument(
        "--lang", choices=LANGUAGES, help="the edition (default: COURSE_LANG if set, else en)"
    )

    start = commands.add_parser(
        "start",
        parents=[folder],
        help="copy the lessons and open them in JupyterLab",
        epilog="Arguments after -- go to JupyterLab, as in: memory-course -- --port 9000",
    )
    start.add_argument("--no-launch", action="store_true", help="copy the lessons and stop")
    start.set_defaults(run=_start)

    reset = commands.add_parser("reset", parents=[folder], help="restore a lesson, with a backup")
    reset.add_argument("lesson", help="its number or name, such as 02")
    reset.set_defaults(run=_reset)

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
    return parser


def _start(args: argparse.Namespace) -> int:
    folder: Path = args.dir.resolve()
    lang = args.lang or language()
    outdated = workspace.prepare(folder, lang)
    print(f"Your copy of the course is in {folder}", flush=True)
    where = "" if args.dir == _default_folder() else f' --dir "{args.dir}"'
    where += f" --lang {lang}" if args.lang or lang != "en" else ""
    for lesson in outdated:
        print(f"{lesson} has a newer version. To take it: memory-course reset {lesson[:2]}{where}")
    if not args.no_launch:
        from course_utils.lab import open_jupyterlab

        open_jupyterlab(folder, lang, args.jupyter_args)
    return 0


def _reset(args: argparse.Namespace) -> int:
    lang = args.lang or _edition_of(Path(args.lesson), args.dir) or language()
    lesson, backup = workspace.reset(args.lesson, args.dir, lang)
    print(f"Restored {lesson}. If it is open in JupyterLab, use File > Reload Notebook from Disk.")
    if backup:
        print(f"Your version is kept as {backup}")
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
