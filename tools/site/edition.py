"""One language's pages, as a folder that Sphinx can read."""

import posixpath
import re
import shutil
from pathlib import Path
from urllib.parse import unquote, urlsplit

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
    def __init__(self, root: Path, lang: str, folder: Path) -> None:
        self.root, self.lang, self.folder = root, lang, folder
        self.pages = pages(root, lang)
        self.others = pages(root, "zh" if lang == "en" else "en")

    def write(self) -> None:
        for path, name in self.pages.items():
            text = lesson.markdown(path) if path.suffix == ".ipynb" else path.read_text("utf-8")
            if name == "index":
                text += self._contents(text)
            if path in self.others and (note := WORDS[self.lang]["untranslated"]):
                text = text.replace("\n", f"\n\n> {note}\n", 1)
            self._save(name, self._relinked(text, path))

    def _save(self, name: str, text: str) -> None:
        path = self.folder / f"{name}.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")

    def _contents(self, readme: str) -> str:
        """The sidebar, which follows the README's tables of lessons and of docs."""
        parts: dict[str, list[str]] = {"": []}
        names = {Path(name).name: name for name in self.pages.values() if name != "index"}
        for title, stem in re.findall(r"(?m)^\| (?:\*\*(.+?)\*\*|\[\d\d .*?/(\w+)\.ipynb)", readme):
            if title:
                parts[title] = []
            elif stem in names:
                parts[next(reversed(parts))].append(names.pop(stem))
        rows = "".join(re.findall(r"(?m)^\|.*", readme))
        listed = [stem for stem in re.findall(r"/([\w-]+)\.md\)", rows) if stem in names]
        parts[WORDS[self.lang]["docs"]] = [names[x] for x in dict.fromkeys([*listed, *names])]
        options = {title: f":caption: {title}\n" * bool(title) + ":hidden:\n" for title in parts}
        trees = (lesson.fenced("{toctree}", "\n".join([options[x], *parts[x]])) for x in parts)
        return "\n\n".join(["", *trees])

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
