"""Sphinx's settings for both editions. `python -m tools.site` gives it the language and pages."""

import re
from pathlib import Path

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.search.en import SearchEnglish

extensions = ["myst_parser"]
myst_heading_anchors = 6
# tools.site has already pointed every link at a built page, and checks them afterwards.
myst_all_links_external = True
smartquotes = False
templates_path = ["templates"]

html_theme = "furo"
html_static_path = ["static"]
html_css_files = ["site.css"]
html_js_files = ["site.js"]
html_sidebars = {
    "**": [
        f"sidebar/{name}.html"
        for name in ("brand", "language", "search", "scroll-start", "navigation", "scroll-end")
    ]
}
html_search_language = "en"
html_copy_source = html_show_copyright = html_use_index = False


class Search(SearchEnglish):
    """English words, and every run of one to three Chinese characters.

    Sphinx's own Chinese search cuts pages into words but not queries, so it misses most phrases.
    """

    js_splitter_code = Path(__file__).with_name("query.js").read_text("utf-8")

    def split(self, input: str) -> list[str]:
        words = re.findall(r"[^\W一-鿿]+", input)
        for run in re.findall("[一-鿿]+", input):
            words += {run[at : at + size] for at in range(len(run)) for size in (1, 2, 3)}
        return words

    def stem(self, word: str) -> str:
        return word.ljust(3, "_") if re.match("[一-鿿]", word) else super().stem(word)


def name_the_site(app: Sphinx, config: Config) -> None:
    title = Path(app.srcdir, "index.md").read_text("utf-8").partition("\n")[0]
    config.project = config.html_title = title.removeprefix("# ")


def use_githubs_anchors(app: Sphinx, doctree: nodes.document) -> None:
    """Pages link to headings as GitHub names them. Sphinx would number the Chinese ones."""
    for section in doctree.findall(nodes.section):
        if slug := section.get("slug"):
            section["ids"] = [slug]
            doctree.ids[slug] = section


def setup(app: Sphinx) -> None:
    app.add_search_language(Search)
    app.connect("config-inited", name_the_site)
    app.connect("doctree-read", use_githubs_anchors, priority=100)
