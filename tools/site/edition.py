"""One language's pages, as a folder that Sphinx can read."""

import os
import posixpath
import re
import shutil
from pathlib import Path
from unittest.mock import patch
from urllib.parse import unquote, urlsplit

from course_utils import syllabus
from tools.site import lesson

READMES = {"en": "README.md", "zh": "README.zh-CN.md"}
WORDS = {
    "en": {"docs": "Docs", "untranslated": ""},
    "zh": {"docs": "文档", "untranslated": "本页只有英文版。"},
}
LEXERS = {".py": "python", ".toml": "toml", ".yml": "yaml", ".yaml": "yaml", ".js": "javascript"}
# Code comes first, so that what looks like a link inside it is passed over.
LINK = re.compile(r'(?s)(`+).+?\1|(?<=]\()(?P<link>[^)\s]+)(?=\))|(?<=<img src=")(?P<img>[^"]+)')


class SiteError(Exception):
    """Why the site cannot be built."""


def pages(root: Path, lang: str) -> dict[Path, str]:
    """From each file to its page's name, which is the same in both languages."""
    found = {root / READMES[lang]: "index", root / "kit/README.md": "kit"}
    for path in sorted([*root.glob("notebooks/[0-9][0-9]_*.ipynb"), *root.glob("docs/*.md")]):
        twin = path.parent / lang / path.name
        folder = "lessons" if path.suffix == ".ipynb" else "docs"
        found[twin if twin.exists() else path] = f"{folder}/{path.stem}"
    return found


class Edition:
    """Writes one language's pages into `folder`, with each link pointing at a built page."""

    def __init__(self, root: Path, lang: str, folder: Path) -> None:
        self.root, self.lang, self.folder = root, lang, folder
        self.pages = pages(root, lang)
        self.others = pages(root, "zh" if lang == "en" else "en")

    def write(self) -> None:
        for path, name in self.pages.items():
            text = lesson.markdown(path) if path.suffix == ".ipynb" else path.read_text("utf-8")
            if name == "index":
                text += self._contents()
            if path in self.others and (note := WORDS[self.lang]["untranslated"]):
                text = text.replace("\n", f"\n\n> {note}\n", 1)
            self._save(name, self._relinked(text, path))

    def _save(self, name: str, text: str) -> None:
        path = self.folder / f"{name}.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")

    def _contents(self) -> str:
        """The sidebar: the course's parts, then the docs in the order of the README's table."""
        names = list(self.pages.values())
        with patch.dict(os.environ, COURSE_LANG=self.lang):
            parts = {
                title: [n for x in lessons for n in names if n.startswith(f"lessons/{x.number:02}")]
                for title, lessons in syllabus.parts().items()
            }
        table = "".join(re.findall(r"(?m)^\|.*", (self.root / READMES["en"]).read_text("utf-8")))
        listed = [name for name in re.findall(r"\((docs/[\w-]+)\.md\)", table) if name in names]
        rest = [name for name in names if name == "kit" or name.startswith("docs/")]
        parts[WORDS[self.lang]["docs"]] = list(dict.fromkeys([*listed, *rest]))
        trees = ([f":caption: {title}", ":hidden:", "", *parts[title]] for title in parts)
        return "".join("\n\n" + lesson.fenced("{toctree}", "\n".join(tree)) for tree in trees)

    def _relinked(self, text: str, source: Path) -> str:
        def relink(match: re.Match[str]) -> str:
            link = urlsplit(match["link"] or match["img"] or "")
            if link.scheme or not link.path:
                return match[0]
            target = (source.parent / unquote(link.path)).resolve()
            if not (target.exists() and target.is_relative_to(self.root)):
                raise SiteError(f"{source.relative_to(self.root)} links to a missing {link.path}")
            # An anchor exists in one language only, and the READMEs link to each other on purpose.
            exact = bool(link.fragment) or self.pages[source] == self.others.get(target)
            up = "../" * self.pages[source].count("/")
            return up + self._address(target, exact) + f"#{link.fragment}" * bool(link.fragment)

        return LINK.sub(relink, text)

    def _address(self, target: Path, exact: bool) -> str:
        """Where a file of the project is, from the top of this edition."""
        if target in self.pages:
            return f"{self.pages[target]}.html"
        if target in self.others:
            across = "zh/" if self.lang == "en" else "../"
            return f"{across * exact}{self.others[target]}.html"
        relative = target.relative_to(self.root).as_posix()
        if target.suffix in (".png", ".svg"):
            copy = self.folder / "extra" / relative
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(target, copy)
            return relative
        return self._source_page(target, relative)

    def _source_page(self, target: Path, relative: str) -> str:
        # GitHub Pages leaves out a name that begins with a dot.
        name = posixpath.join("source", *(part.lstrip(".") for part in relative.split("/")))
        if target.is_dir():
            files = (x for x in sorted(target.iterdir()) if not x.name.startswith((".", "__pyc")))
            up = "../" * name.count("/")
            body = "\n".join(f"- [`{x.name}`]({up}{self._address(x, False)})" for x in files)
        else:
            body = lesson.fenced(LEXERS.get(target.suffix, "text"), target.read_text("utf-8"))
        self._save(name, f"---\norphan: true\nnosearch: true\n---\n\n# `{relative}`\n\n{body}\n")
        return f"{name}.html"
