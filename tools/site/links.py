"""Check the links of a built site."""

from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urlsplit


class _Page(HTMLParser):
    def __init__(self, path: Path) -> None:
        super().__init__()
        self.ids = {""}
        self.links: set[tuple[str, str]] = set()
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        for name, value in attrs:
            if value and name == "id":
                self.ids.add(value)
            elif value and name in ("href", "src") and not value.startswith("data:"):
                self.links.add((tag, value))


def faults(site: Path) -> list[str]:
    """Each link to a missing file or anchor, and each thing that a page loads from outside."""
    site = site.resolve()
    pages = {path: _Page(path) for path in sorted(site.rglob("*.html"))}
    found = []
    for path, page in pages.items():
        name = path.relative_to(site).as_posix()
        for tag, url in sorted(page.links):
            link = urlsplit(url)
            if link.scheme or link.netloc:
                if tag != "a":
                    found.append(f"{name} loads {url} from outside")
                continue
            target = (path.parent / unquote(link.path)).resolve() if link.path else path
            if not (target.is_relative_to(site) and target.is_file()):
                found.append(f"{name} links to a missing file: {url}")
            elif target in pages and unquote(link.fragment) not in pages[target].ids:
                found.append(f"{name} links to a missing anchor: {url}")
    return found
