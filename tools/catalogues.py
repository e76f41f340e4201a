"""Keep the gettext catalogues in step with the source, and list what needs translating."""

import argparse
import ast
import re
import sys
from collections import defaultdict
from pathlib import Path
from string import Formatter

from babel.messages.catalog import Catalog
from babel.messages.extract import extract_from_file
from babel.messages.pofile import read_po, write_po

import course_utils
import memory_kit
from course_utils.catalogue import CATALOGUES
from course_utils.exercises.checker import exercises_of
from memory_kit.plural import plural_message


def sources() -> dict[str, list[Path]]:
    """By catalogue, the files that it serves: a lesson's checks, a folder, or a package's top."""
    found = defaultdict(list)
    for package in (course_utils, memory_kit):
        root = Path(str(package.__file__)).parent
        for path in sorted(path for path in root.rglob("*") if path.suffix in (".py", ".html")):
            folder = root.name if path.parent == root else path.relative_to(root).parts[0]
            found[path.stem if path.stem.startswith("lesson_") else folder].append(path)
    return found


def messages(name: str) -> list[str]:
    """What the source gives one catalogue to translate."""
    found = [text for path in sources()[name] for text in _arguments(path, "tr", 1)]
    nouns = [noun for path in sources()[name] for noun in _arguments(path, "count", 2)]
    exercises = exercises_of(name[-2:]).values() if name.startswith("lesson_") else ()
    hints = [hint for exercise in exercises for hint in exercise.hints]
    return list(dict.fromkeys([*found, *map(plural_message, nouns), *hints]))


def _arguments(path: Path, function: str, place: int) -> list[str]:
    if path.suffix == ".html":
        calls = extract_from_file("jinja2.ext:babel_extract", path, keywords={function: (place,)})
        return [str(text) for _, text, *_ in calls]
    # Babel's own extractor for Python misses a call inside another's arguments.
    given = [
        call.args[place - 1]
        for call in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(call, ast.Call) and getattr(call.func, "id", "") == function
        if len(call.args) >= place
    ]
    given.sort(key=lambda node: (node.lineno, node.col_offset))
    return [str(node.value) for node in given if isinstance(node, ast.Constant)]


def read(name: str) -> dict[str, str]:
    """One catalogue's entries."""
    if not (path := CATALOGUES / f"{name}.po").exists():
        return {}
    with path.open("rb") as file:
        return {str(entry.id): str(entry.string) for entry in read_po(file) if entry.id}


def write(name: str, known: dict[str, str]) -> None:
    """Save the present messages with their translations, and drop the stale entries."""
    catalogue, path = Catalog("zh", header_comment=""), CATALOGUES / f"{name}.po"
    for text in messages(name):
        catalogue.add(text, known.get(text, "")).flags.clear()
    if len(catalogue):
        with path.open("wb") as file:
            # Babel's own header has the date, so every run would change every file.
            file.write(b'msgid ""\nmsgstr "Content-Type: text/plain; charset=UTF-8\\n"\n\n')
            write_po(file, catalogue, width=0, omit_header=True)
    else:
        path.unlink(missing_ok=True)


def faults(known: dict[str, str], wanted: list[str]) -> list[str]:
    """The entries that are stale or missing, or that would not take their message's values."""
    found = [f"stale: {text}" for text in known if text not in wanted]
    for text in wanted:
        if not known.get(text):
            found.append(f"missing: {text}")
        elif _fields(known[text]) != _fields(text):
            found.append(f"has other fields than the English: {text}")
        elif not re.search("[一-鿿：，。、（；]", known[text]):
            found.append(f"not Chinese: {text}")
    return found


def _fields(text: str) -> set[tuple[str | None, ...]] | None:
    try:
        return {tuple(field) for _, *field in Formatter().parse(text) if field[0] is not None}
    except ValueError:  # A message with no values may quote a lone brace.
        return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="such as views or lesson_02 (default: all)")
    status = 0
    for name in parser.parse_args().names or sources():
        write(name, read(name))
        for fault in faults(read(name), messages(name)):
            print(f"{name}.po: {fault}")
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
