import json
import re
import subprocess
import sys
from pathlib import Path

import filelock
import pytest

from course_utils import check, progress, show_progress, syllabus
from course_utils.catalogue import holds_chinese, speaking
from course_utils.cli import main
from course_utils.exercises.checker import exercises_of
from course_utils.exercises.lesson_00 import converse
from course_utils.paths import VERSIONS, lesson_paths
from course_utils.views.progress import Standing


@pytest.fixture
def course(tmp_path, monkeypatch):
    """As little of a learner's copy as makes it one, and the working directory."""
    (tmp_path / VERSIONS).mkdir()
    (tmp_path / "00_start_here.ipynb").touch()
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="module")
def parts():
    return syllabus.parts()


def ids(parts, *numbers):
    lessons = Standing(parts, []).lessons
    return [id for number in numbers for id in lessons[number].exercises]


def test_only_a_pass_is_remembered_and_it_is_never_taken_back(course, capsys):
    assert not check("00.1", lambda *_: "wrong")
    assert not (course / progress.FILE).exists()
    assert check("00.1", converse) and check("00.1", converse)
    assert not check("00.1", lambda *_: "wrong")
    assert json.loads((course / progress.FILE).read_bytes()) == {"format": 1, "passed": ["00.1"]}

    assert main(["progress"]) == 0
    said = capsys.readouterr().out
    assert "[x] 1/1  00 · Start here *" in said
    assert said.endswith("Next: 01 · State and reducers, exercise 01.1.\n")
    assert said == f"{show_progress()}\n"
    assert show_progress().html.count("●") == 1
    assert main(["--no-launch"]) == 0
    assert "Next: 01 · State and reducers" in capsys.readouterr().out


def test_editions_share_their_passes(course, monkeypatch, capsys):
    (course / "zh").mkdir()
    monkeypatch.chdir(course / "zh")
    check("00.1", converse)
    assert progress.passes(course) == ["00.1"]
    main(["progress"])
    assert "接下来：01 · 状态与 reducer" in capsys.readouterr().out


def test_nothing_is_written_from_a_project_beside_the_course(tmp_path, monkeypatch):
    (tmp_path / "my-course" / VERSIONS).mkdir(parents=True)
    monkeypatch.setenv("COURSE_DIR", str(tmp_path / "my-course"))
    monkeypatch.chdir(tmp_path)
    assert check("00.1", converse)
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == []


def test_nothing_is_written_from_the_original_lessons(course, monkeypatch):
    (course / "notebooks").mkdir()
    monkeypatch.setattr(progress, "LESSONS", course / "notebooks")
    monkeypatch.chdir(course / "notebooks")
    assert check("00.1", converse)
    assert not list(course.rglob("*progress*"))


@pytest.mark.parametrize(
    ("saved", "why"),
    [
        (b"", "damaged"),
        (b'{"format": 1, "passed": ["01.1"', "damaged"),
        (b'{"format": 1, "passed": [["01.1"]]}', "damaged"),
        (b'{"format": 1, "passed": "01.1"}', "damaged"),
        (b"\xff\x00\xfe", "damaged"),
        pytest.param(b"[" * 100_000, "damaged", id="deep"),
        (b'{"format": 2, "lessons": {}}', "newer version"),
    ],
)
def test_file_that_is_not_understood_is_named_and_kept(course, capsys, saved, why):
    (course / progress.FILE).write_bytes(saved)
    verdict = check("00.1", converse)
    assert verdict and "not recorded" in verdict.text
    assert main(["progress"]) == 2
    for said in (verdict.text, show_progress().text, capsys.readouterr().err):
        assert why in said and progress.FILE in said
    assert (course / progress.FILE).read_bytes() == saved


def test_the_course_opens_in_spite_of_a_damaged_file(course, capsys):
    (course / progress.FILE).write_text("{")
    assert main(["--no-launch"]) == 0
    assert "damaged" in capsys.readouterr().out


def test_read_only_folder_does_not_spoil_a_pass(course, monkeypatch):
    def refuse(*_, **__):  # root can write whatever the mode is
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr("os.open", refuse)
    verdict = check("00.1", converse)
    assert verdict and "Permission denied" in verdict.text


def test_a_stuck_kernel_does_not_hold_up_another(course, monkeypatch):
    monkeypatch.setattr(progress, "_LOCK_SECONDS", 0.01)
    with filelock.FileLock(course / VERSIONS / "progress.lock"):
        code = "from course_utils import progress as p; p._LOCK_SECONDS = 0.01\n"
        code += "p.remember(p.own_course(), '00.1')"
        done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "Another process is holding" in done.stderr


def test_a_kill_while_writing_keeps_the_earlier_passes(course, monkeypatch):
    def killed(path, content):
        path.write_text("{")
        raise SystemExit

    progress.remember(course, "01.1")
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(Path, "write_bytes", killed)
        progress.remember(course, "01.2")
    progress.remember(course, "01.3")
    assert progress.passes(course) == ["01.1", "01.3"]


def test_kernels_that_pass_at_once_lose_nothing(course):
    code = "from course_utils import progress as p; import filelock; print(flush=True)\n"
    code += "who = input()\nfor n in range(25): p.remember(p.own_course(), f'{who}.{n}')"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    kernels = [subprocess.Popen([sys.executable, "-c", code], **pipes) for _ in "abc"]
    for kernel in kernels:
        kernel.stdout.readline()
    for who, kernel in enumerate(kernels):
        print(who, file=kernel.stdin, flush=True)
    assert [kernel.wait() for kernel in kernels] == [0, 0, 0]
    assert len(set(progress.passes(course))) == 75


@pytest.mark.parametrize(
    ("lessons", "more", "advice"),
    [
        ([], ["99.1"], ["Next: 00"]),
        ([0], ["01.1", "01.3"], ["Next: 01 · State and reducers, exercise 01.2."]),
        (range(8), [], ["Next: 08", "On the short path: 10"]),
        ([*range(8), 10], [], ["Next: 11", "On the short path: 12"]),
        ([26, 1], [], ["Next: 02"]),
        (syllabus.SHORT_PATH, [], ["Next: 29", "You have finished the short path."]),
        (set(range(33)) - {3}, [], ["Next: 03"]),
        (range(33), [], ["You have finished the course."]),
    ],
)
def test_what_comes_next(parts, lessons, more, advice):
    said = Standing(parts, [*ids(parts, *lessons), *more]).advice()
    assert [line[: len(start)] for line, start in zip(said, advice, strict=True)] == advice


@pytest.mark.slow
def test_syllabus_has_every_exercise_that_can_be_checked(parts):
    for lesson in Standing(parts, []).lessons:
        assert list(lesson.exercises) == list(exercises_of(f"{lesson.number:02}"))


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_syllabus_agrees_with_the_map_in_the_first_lesson(lang):
    text = lesson_paths(lang)[0].read_text("utf-8")
    rows = re.findall(r'"\| (\d\. [^|]+) \|(.*)', text)
    mapped = {title: [int(n) for n in re.findall(r"\]\((\d\d)_", row)] for title, row in rows}
    with speaking(lang):
        _, *parts = syllabus.parts().items()
    assert mapped == {title: [lesson.number for lesson in lessons] for title, lessons in parts}
    last, rest = re.search(r"00 (?:to|至) (\d\d)([^.。]*?28)", text).groups()
    assert (*range(int(last) + 1), *map(int, re.findall(r"\d+", rest))) == syllabus.SHORT_PATH


def test_progress_imports_no_exercise_and_no_langchain(course):
    code = "import sys; from course_utils.cli import main; main(['progress']); print(*sys.modules)"
    said = subprocess.check_output([sys.executable, "-X", "utf8", "-c", code], encoding="utf-8")
    assert "Next: 00" in said
    assert "lesson_" not in said and "langchain" not in said


def test_progress_of_a_folder_with_no_course_creates_nothing(tmp_path, capsys):
    assert main(["progress", "--dir", str(tmp_path / "none")]) == 2
    assert "no course" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("place", "chinese"), [("", False), ("backups", False), ("zh", True), ("zh/mine/old", True)]
)
def test_chinese_folders_of_a_course_that_is_itself_called_zh(tmp_path, place, chinese):
    (tmp_path / "zh" / VERSIONS).mkdir(parents=True)
    assert holds_chinese(tmp_path / "zh" / place) == chinese
