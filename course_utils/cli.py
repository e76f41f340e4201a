"""The `memory-course` command."""

import argparse
import json
import os
import sys
from contextlib import suppress
from pathlib import Path

from course_utils import progress, syllabus, workspace
from course_utils.catalogue import asked_for, holds_chinese, speaking
from course_utils.paths import EDITIONS, course_around, expanded
from course_utils.servers.command import add_servers
from course_utils.settings import LANGUAGES, language
from course_utils.usage import translated_argparse
from course_utils.views.progress import Standing
from memory_kit.cli import add_doctor, print_report, run
from memory_kit.errors import CourseError
from memory_kit.translation import tr


def main(argv: list[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    words = sys.argv[1:] if argv is None else argv
    split = words.index("--") if "--" in words else len(words)
    words, jupyter_args = words[:split], words[split + 1 :]
    # The help and the parser's errors need a language before the parser has run.
    early = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    early.add_argument("--lang", nargs="?")
    early.add_argument("--dir", nargs="?", type=expanded)
    given, others = early.parse_known_args(words)
    with speaking(_language(given)), translated_argparse():
        args = _parse(others if others in (["-h"], ["--help"]) else words, jupyter_args)
    with speaking(_language(args)):
        return _run(args)


def _language(args: argparse.Namespace) -> str:
    """The language that was asked for, or else the one that the learner's folder points to."""
    if lang := args.lang if args.lang in LANGUAGES else asked_for():
        return str(lang)
    with suppress(OSError):  # The command itself says what is wrong with a folder.
        folder, here = _folder(args), Path.cwd()
        inside = here.is_relative_to(folder) and holds_chinese(here)
        if inside or workspace.editions(folder) == ["zh"]:
            return "zh"
    return "en"


def _parse(words: list[str], jupyter_args: list[str]) -> argparse.Namespace:
    parser, commands = _parser()
    # The command may follow its options, as in "--lang zh reset 05", and "start" may be left out.
    places = (
        n for n, word in enumerate(words) if word in commands and "--dir" not in words[n - 1 : n]
    )
    if (place := next(places, None)) is not None:
        words = [words[place], *words[:place], *words[place + 1 :]]
    elif not words or (words[0].startswith("-") and words[0] not in ("-h", "--help")):
        words = ["start", *words]
    args, unknown = parser.parse_known_args(
        words, argparse.Namespace(jupyter_args=jupyter_args, dir=None)
    )
    if unknown and args.run is _start:
        parser.error(
            tr(
                "unrecognized arguments: {words}. JupyterLab's own go after --, as in: "
                "memory-course -- --no-browser",
                words=" ".join(unknown),
            )
        )
    if unknown:
        parser.error(tr("unrecognized arguments: {words}", words=" ".join(unknown)))
    return args


def _run(args: argparse.Namespace) -> int:
    try:
        Path.cwd()
    except OSError as error:
        said = tr("Cannot use the current folder ({why}): cd to another.", why=error.strerror)
    else:
        try:
            return run(args)
        except OSError as error:
            said = _unwritable(error)
    print(said, file=sys.stderr)
    return 2


def _unwritable(error: OSError) -> str:
    path = error.filename or tr("The course's folder")
    return tr("{path}: {why}. Choose a writable folder with --dir.", path=path, why=error.strerror)


def _default_folder() -> Path:
    return course_around(Path()) or Path(os.environ.get("COURSE_DIR") or "my-course")


def _folder(args: argparse.Namespace) -> Path:
    """The course that a command is about. `reset` may name it through a lesson's path."""
    named = Path(getattr(args, "lesson", ""))
    around = course_around(named.parent) if named.is_file() else None
    return Path(args.dir or around or _default_folder()).resolve()


def _parser() -> tuple[argparse.ArgumentParser, list[str]]:
    parser = argparse.ArgumentParser(
        prog="memory-course",
        description=tr("A course on agent memory in LangGraph. With no command, it runs 'start'."),
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    folder = argparse.ArgumentParser(add_help=False)
    folder.add_argument(
        "--dir",
        type=expanded,
        help=tr("your copy of the course (default: the one that you are in, or ./my-course)"),
    )

    start = commands.add_parser(
        "start",
        parents=[folder],
        help=tr("copy the lessons and open them in JupyterLab"),
        epilog=tr("Arguments after -- go to JupyterLab, as in: memory-course -- --no-browser"),
    )
    start.add_argument("--no-launch", action="store_true", help=tr("copy the lessons and stop"))
    start.add_argument(
        "--port", type=int, help=tr("JupyterLab's port (default: 8888, or the next)")
    )
    start.set_defaults(run=_start)

    commands.add_parser(
        "progress",
        parents=[folder],
        help=tr("show the exercises that you have passed, and what comes next"),
    ).set_defaults(run=_progress)

    reset = commands.add_parser(
        "reset",
        parents=[folder],
        help=tr("restore a lesson, with a backup"),
        description=tr(
            "Restore a lesson. Save it first: the backup is of the file, not the open tab."
        ),
    )
    reset.add_argument("lesson", help=tr("its number or name, such as 02"))
    reset.set_defaults(run=_reset)

    add_servers(commands)
    add_doctor(commands)

    bench = commands.add_parser(
        "bench",
        help=tr("compare memory strategies"),
        description=tr(
            "Compare memory strategies on evidence recall, prompt tokens and time. "
            "With a real model in MODEL_NAME, it also scores that model's answers."
        ),
    )
    bench.add_argument(
        "--data",
        metavar="FILE",
        help=tr("a JSON file, or 'locomo' to download that (default: a small model-written set)"),
    )
    bench.add_argument(
        "--budget",
        metavar="N",
        type=int,
        action="append",
        default=[],
        help=tr(
            "tokens of history in a prompt; may be repeated (default: 250, or 1000 with --data)"
        ),
    )
    bench.add_argument(
        "--signals", action="store_true", help=tr("also run ConversationMemory without each signal")
    )
    bench.add_argument("--no-answers", action="store_true", help=tr("call no chat model"))
    bench.add_argument("--json", action="store_true", help=tr("print JSON, with every miss"))
    bench.set_defaults(run=_bench)

    for command in commands.choices.values():
        command.add_argument(
            "--lang",
            choices=LANGUAGES,
            help=tr("the language (default: COURSE_LANG if set, else your copy's, else en)"),
        )
    return parser, list(commands.choices)


def _start(args: argparse.Namespace) -> int:
    if not args.lang:
        language()  # Refuses a COURSE_LANG that names no edition.
    folder, lang = _folder(args), _language(args)
    outdated = workspace.prepare(folder, lang)
    print(tr("Your copy of the course is in {folder}", folder=folder))
    _copy_docs(folder)
    where = "" if folder == _default_folder().resolve() else f' --dir "{args.dir}"'
    where += f" --lang {lang}" if args.lang or lang != "en" else ""
    for lesson in outdated:
        print(
            tr(
                "{lesson} has a newer version. To take it, save it and run: {command}",
                lesson=lesson,
                command=f"memory-course reset {lesson[:2]}{where}",
            )
        )
    try:
        standing = Standing(syllabus.parts(), progress.passes(folder))
        print(standing.total(), *standing.advice(), flush=True)
    except CourseError as error:  # The lessons open all the same.
        print(error, flush=True)
    if not args.no_launch:
        from course_utils.lab import open_jupyterlab

        port = [f"--port={args.port}"] if args.port is not None else []
        open_jupyterlab(folder, lang, [*port, *args.jupyter_args])
    return 0


def _copy_docs(folder: Path) -> None:
    try:
        behind = workspace.copy_docs(folder)
    except OSError as error:  # The lessons run without them.
        print(tr("The docs were not copied. {reason}", reason=_unwritable(error)))
        return
    if behind:
        print(
            tr(
                "These pages hold your own text, so they were not updated: {pages}. "
                "Rename one to get its newer version.",
                pages=", ".join(behind),
            )
        )


def _progress(args: argparse.Namespace) -> int:
    workspace.require_course(folder := _folder(args))
    print_report(Standing(syllabus.parts(), progress.passes(folder)))
    return 0


def _reset(args: argparse.Namespace) -> int:
    folder = _folder(args)
    held = workspace.editions(folder)
    usual = held[0] if len(held) == 1 else language()
    lesson, backup = workspace.reset(
        args.lesson, folder, args.lang or _edition_of(Path(args.lesson), folder) or usual
    )
    print(tr("Restored {lesson}", lesson=lesson))
    if backup:
        print(tr("Your version, as it was last saved, is kept as {backup}", backup=backup))
    _copy_docs(folder)
    print(
        tr(
            "If the lesson is open in JupyterLab, save any unsaved work first, with File > Save"
            " Notebook As. Then open the lesson again, or use File > Reload Notebook from Disk."
        )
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
