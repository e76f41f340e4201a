"""Builds the site once, and reads it in Chromium."""

import os
import re
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from importlib.util import find_spec

import nbformat
import pytest
from playwright.sync_api import expect, sync_playwright

from course_utils.paths import EDITIONS, lesson_paths
from tests.lab import CHROMIUM
from tools.site import links
from tools.site.__main__ import build
from tools.site.edition import SiteError

pytestmark = pytest.mark.slow


def stop(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="module")
def sphinx():
    if not find_spec("sphinx"):
        stop("The site group is missing: uv sync --group site")


@pytest.fixture(scope="module")
def site(sphinx, tmp_path_factory):
    out = tmp_path_factory.mktemp("host") / "course"
    build(out)
    return out


@pytest.fixture(scope="module")
def served(site):
    """Its address, below the top of the host as on GitHub Pages."""
    handler = partial(SimpleHTTPRequestHandler, directory=site.parent)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}/{site.name}/"
        server.shutdown()


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        stop("Chromium is not on the PATH. On Debian: sudo apt-get install chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser, site, served):
    """A page that must make no request outside the site, and meet no error."""
    page, requests, errors = browser.new_page(), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error.message))
    page.on("console", lambda line: line.type == "error" and errors.append(line.text))
    yield page
    page.close()
    assert requests
    assert [x for x in requests if not x.startswith((served, site.as_uri(), "data:"))] == []
    assert errors == []


def search(page, query):
    page.fill(".sidebar-search", query)
    page.press(".sidebar-search", "Enter")
    expect(page.locator(".search-summary")).not_to_be_empty(timeout=60_000)
    return page.locator("ul.search > li > a")


@pytest.mark.parametrize("from_disk", [False, True])
@pytest.mark.parametrize(
    ("home", "query", "lesson"),
    [
        ("index.html", "RemoveMessage", "08"),
        ("zh/index.html", "RemoveMessage", "08"),
        ("zh/index.html", "检查点", "03"),
    ],
)
def test_search_leads_to_the_lesson(page, site, served, from_disk, home, query, lesson):
    page.goto((site / home).as_uri() if from_disk else served + home)
    search(page, query).first.click()
    expect(page.locator("h1")).to_contain_text(f"{lesson} ·")
    expect(page.locator("article .highlighted").first).to_have_text(re.compile(query, re.I))


@pytest.mark.parametrize("query", ["检查点保存器", "摘要 向量", "中断 RemoveMessage", "锁"])
def test_chinese_search_finds_just_the_lessons_that_have_every_term(page, site, query):
    page.goto((site / "zh/index.html").as_uri())
    found = {x.get_attribute("href").partition("#")[0] for x in search(page, query).all()}
    texts = {f"lessons/{x.name}": x.read_text("utf-8") for x in site.glob("zh/lessons/*.html")}
    articles = {name: re.search("(?s)<article.*</article>", x)[0] for name, x in texts.items()}
    having = {name for name, x in articles.items() if all(term in x for term in query.split())}
    assert having
    assert {name for name in found if name.startswith("lessons/")} == having


def test_switch_of_language_stays_on_the_page(page, served):
    page.goto(served + "lessons/03_checkpoints.html")
    page.click("a.language")
    expect(page.locator("h1")).to_contain_text("03 · 检查点")
    expect(page.locator(".sidebar-tree .caption").nth(1)).to_contain_text("线程")
    page.click("a.language")
    expect(page).to_have_url(served + "lessons/03_checkpoints.html")


def test_pictures_answers_and_source_files_open(page, served):
    for name in ("index", "lessons/00_start_here", "zh/lessons/01_state_and_reducers"):
        page.goto(f"{served}{name}.html")
        widths = page.locator("article img").evaluate_all("all => all.map(x => x.naturalWidth)")
        assert min(widths) > 50
    page.goto(served + "lessons/06_interrupts.html")
    answer = page.locator("section > details").first
    expect(answer.locator("p").first).to_be_hidden()
    answer.locator("summary").click()
    expect(answer.locator("p").first).to_be_visible()
    page.goto(served + "docs/site.html")
    page.click("article a:has-text('The tests')")
    expect(page.locator("article pre")).to_contain_text("def test_pictures_answers")


@pytest.mark.parametrize("name", ["index", "lessons/03_checkpoints", "zh/docs/troubleshooting"])
def test_text_tables_and_views_fit_a_phone(page, served, name):
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto(f"{served}{name}.html")
    boxes = page.locator("html, .content, .table-wrapper:has(.wordy), .output:has(> div)")
    assert max(boxes.evaluate_all("all => all.map(x => x.scrollWidth - x.clientWidth)")) == 0
    # A message has the width of its view, and not a column between its label and its size.
    messages = page.locator(".output div[style*='pre-wrap']").all()
    assert all(x.bounding_box()["width"] > 240 for x in messages if x.is_visible())


@pytest.mark.parametrize("lang", EDITIONS)
def test_every_lesson_has_all_its_outputs(site, lang):
    for path in lesson_paths(lang):
        html = (site / EDITIONS[lang] / "lessons" / f"{path.stem}.html").read_text("utf-8")
        outputs = sum(len(cell.get("outputs", [])) for cell in nbformat.read(path, 4).cells)
        assert html.count('<div class="output">') == outputs > 0


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("[gone](gone.md)", "kit/README.md links to a missing gone.md"),
        ("[gone](../README.md#gone)", "kit.html links to a missing anchor: index.html#gone"),
        ("### Too deep", "Non-consecutive header level"),
    ],
)
def test_fault_fails_the_build_and_writes_nothing(sphinx, tmp_path, text, complaint):
    (tmp_path / "kit").mkdir()
    (tmp_path / "kit/README.md").write_text(f"# Kit\n\n`[not](a-link)`\n\n{text}\n")
    for name in ("README.md", "README.zh-CN.md"):
        (tmp_path / name).write_text("# Course\n")
    with pytest.raises(SiteError, match=complaint):
        build(tmp_path / "out", root=tmp_path)
    assert not (tmp_path / "out").exists()


def test_folder_with_other_files_is_refused(sphinx, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(SiteError, match="something other than this site"):
        build(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_link_check_names_missing_files_and_outside_loads(tmp_path):
    (tmp_path / "a.html").write_text(
        '<a href="https://example.com"></a><a href="b.html"></a><img src="//example.com/c.png">'
    )
    assert links.faults(tmp_path) == [
        "a.html links to a missing file: b.html",
        "a.html loads //example.com/c.png from outside",
    ]
