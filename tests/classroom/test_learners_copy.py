"""How the learner's copy differs from the originals: hidden answers, and docs of its own."""

import json
import re
import shutil

import mistune
import nbformat
import pytest

from course_utils import links, workspace
from course_utils.cli import main
from course_utils.paths import DOCS, EDITIONS, LESSONS, lesson_paths
from course_utils.predictions import is_answer, predictions


def start(folder, lang="en"):
    assert main(["--dir", str(folder), "--lang", lang, "--no-launch"]) == 0


def targets(path):
    text = path.read_text("utf-8")
    if path.suffix == ".ipynb":
        cells = json.loads(text)["cells"]
        text = "\n\n".join("".join(c["source"]) for c in cells if c["cell_type"] == "markdown")
    names = re.findall(r'<a href="(?!\w+:)([^"#]+)', mistune.html(text))
    return {path.parent / name for name in names}


@pytest.mark.parametrize(("lang", "summary"), [("en", "Predict, run"), ("zh", "先猜一猜，运行")])
def test_answers_are_hidden_and_all_else_is_kept(tmp_path, lang, summary):
    workspace.prepare(tmp_path, lang)
    for original in lesson_paths(lang):
        ours = json.loads(original.read_bytes())["cells"]
        copy = json.loads((tmp_path / EDITIONS[lang] / original.name).read_bytes())
        theirs = {cell["id"]: cell for cell in copy["cells"]}
        hidden = set()
        for code, explanation in predictions(ours):
            for cell in code:
                given = theirs[cell["id"]]
                start = int(is_answer(cell))  # Its first line shows, in the copy's language.
                assert (given["source"][start:], given["outputs"]) == (cell["source"][start:], [])
                assert given["source"][0].startswith("# 答案") == (is_answer(cell) and lang == "zh")
                assert ("jupyter" in given["metadata"]) == is_answer(cell)
                hidden.add(cell["id"])
            folded, _ = "".join(theirs[explanation["id"]]["source"]).split("</details>", 1)
            assert folded.startswith("<details") and summary in folded
            assert folded.split("\n\n")[1][:10] == "".join(explanation["source"])[:10]
        for cell in ours:
            if cell["cell_type"] == "code" and cell["id"] not in hidden:
                assert theirs[cell["id"]] == cell
    nbformat.validate(copy)


@pytest.mark.parametrize("langs", [["en"], ["zh"], ["zh", "en"]], ids="+".join)
def test_every_link_leads_to_a_file_in_the_folder(tmp_path, langs):
    for lang in langs:
        start(tmp_path, lang)
    for path in [*tmp_path.rglob("*.ipynb"), *tmp_path.glob("docs/**/*.md")]:
        found = {target.resolve() for target in targets(path)}
        assert [one for one in found if not (one.is_file() and tmp_path in one.parents)] == []
        assert path.suffix == ".md" or tmp_path / "docs/glossary.md" in found
    for lang, edition in EDITIONS.items():
        index = targets(tmp_path / "docs" / edition / "api-index.md")
        wanted = tmp_path / EDITIONS[lang if lang in langs else langs[0]]
        assert {one.resolve().parent for one in index if one.suffix == ".ipynb"} == {wanted}


def test_link_to_a_source_file_becomes_its_path(tmp_path):
    text = (
        "[a](reference.md#when-a-cell-fails) [b](#the-command) [`cli.py`](../course_utils/cli.py) "
        "[the kit](../kit/README.md) [c](https://x.test/a.md) `f[0](x)`"
    )
    page, copy = DOCS / "reference.md", tmp_path / "docs/reference.md"
    assert links.relinked(text, page, copy, lambda source: links.place_in(tmp_path, source)) == (
        "[a](reference.md#when-a-cell-fails) [b](#the-command) `course_utils/cli.py` "
        "the kit (`kit/README.md`) [c](https://x.test/a.md) `f[0](x)`"
    )


def test_headings_get_the_anchors_that_links_use():
    assert links.anchored("## A `b`, c\n```\n## code\n```\n### 线") == (
        '<div id="a-b-c"></div>\n\n## A `b`, c\n```\n## code\n```\n'
        '<div id="%E7%BA%BF"></div>\n\n### 线'
    )


def test_docs_are_kept_current_and_the_learners_text_is_kept(tmp_path, monkeypatch, capsys):
    source, folder = tmp_path / "source", tmp_path / "course"
    source.mkdir()
    monkeypatch.setattr(workspace, "DOCS", source)
    (folder / "docs").mkdir(parents=True)
    (folder / "docs/theirs.md").write_text("there before the course")

    def publish(text):
        for name in ("untouched", "edited", "theirs"):
            (source / f"{name}.md").write_text(text)
        return workspace.copy_docs(folder)

    assert publish("first") == ["docs/theirs.md"]
    (folder / "docs/edited.md").write_text("my notes")
    assert publish("first") == ["docs/theirs.md"]
    assert publish("second") == ["docs/edited.md", "docs/theirs.md"]
    pages = {path.stem: path.read_text() for path in folder.glob("docs/*")}
    assert pages == {
        "untouched": "second",
        "edited": "my notes",
        "theirs": "there before the course",
    }

    (folder / "docs/edited.md").rename(folder / "docs/notes.md")
    start(folder)
    assert "not updated: docs/theirs.md." in capsys.readouterr().out
    assert (folder / "docs/edited.md").read_text() == "second"


def test_reset_in_a_folder_without_docs_hides_the_answers_and_brings_the_docs(tmp_path):
    lesson = shutil.copy(LESSONS / "02_threads.ipynb", tmp_path / "02_threads.ipynb")
    assert main(["reset", "02", "--dir", str(tmp_path)]) == 0
    assert b"source_hidden" in lesson.read_bytes()
    assert tmp_path / "docs/glossary.md" in set(filter(lambda one: one.exists(), targets(lesson)))


def test_a_file_in_the_way_of_the_docs_does_not_stop_the_course(tmp_path, capsys):
    (tmp_path / "docs").write_text("mine")
    start(tmp_path)
    assert "The docs were not copied" in capsys.readouterr().out
    assert (tmp_path / "docs").read_text() == "mine"
