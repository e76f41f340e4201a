import io
import json
import os
import shutil
from unittest import mock

import pytest

from course_utils import paths
from course_utils.cli import main


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "我的 course"


def start(folder):
    return main(["--dir", str(folder), "--no-launch"])


def cell_ids(notebook):
    return [cell["id"] for cell in json.loads(notebook.read_bytes())["cells"]]


def test_start_copies_every_lesson_and_an_env_file_with_nothing_set(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["start", "--no-launch"]) == 0
    for lesson in paths.lesson_paths():
        assert cell_ids(tmp_path / "my-course" / lesson.name) == cell_ids(lesson)
    lines = (tmp_path / "my-course/.env").read_text("utf-8").splitlines()
    assert {line[0] for line in lines if line} == {"#"}


def test_second_start_keeps_edits_and_restores_what_was_deleted(folder, capsys):
    start(folder)
    (folder / "02_threads.ipynb").write_text("my answers")
    (folder / ".env").write_text("API_KEY=mine")
    (folder / "03_checkpoints.ipynb").unlink()
    start(folder)
    assert (folder / "02_threads.ipynb").read_text() == "my answers"
    assert (folder / ".env").read_text() == "API_KEY=mine"
    assert (folder / "03_checkpoints.ipynb").exists()
    assert "newer version" not in capsys.readouterr().out


def test_newer_lesson_is_announced_until_it_is_taken(folder, tmp_path, monkeypatch, capsys):
    start(folder)
    (folder / "02_threads.ipynb").write_text("my answers")
    monkeypatch.setattr(paths, "LESSONS", shutil.copytree(paths.LESSONS, tmp_path / "upgrade"))
    newer = paths.LESSONS / "02_threads.ipynb"
    newer.write_bytes(newer.read_bytes().replace(b"# 02", b"# 02, second edition"))

    start(folder)
    (notice,) = (line for line in capsys.readouterr().out.splitlines() if "newer version" in line)
    assert "02_threads" in notice
    assert (folder / "02_threads.ipynb").read_text() == "my answers"

    main(["reset", "02", "--dir", str(folder)])
    start(folder)
    assert "newer version" not in capsys.readouterr().out
    assert b"second edition" in (folder / "02_threads.ipynb").read_bytes()


@pytest.mark.parametrize("name", ["2", "02", "threads", "02_threads", "course/02_threads.ipynb"])
def test_reset_restores_a_lesson_and_keeps_every_backup(folder, name):
    start(folder)
    lesson = folder / "02_threads.ipynb"
    fresh = lesson.read_bytes()
    for attempt in ("first", "second"):
        lesson.write_text(attempt)
        assert main(["reset", name, "--dir", str(folder)]) == 0
    assert lesson.read_bytes() == fresh
    assert {path.read_text() for path in (folder / "backups").iterdir()} == {"first", "second"}


@pytest.mark.parametrize("name", ["99", "", "."])
def test_reset_of_an_unknown_lesson_lists_the_known_ones(folder, capsys, name):
    assert main(["reset", name, "--dir", str(folder)]) == 2
    assert "02_threads" in capsys.readouterr().err


def test_reset_in_the_wrong_folder_creates_nothing(folder, capsys):
    assert main(["reset", "02", "--dir", str(folder)]) == 2
    assert "--dir" in capsys.readouterr().err
    assert not folder.exists()


def test_folder_that_cannot_be_made_is_named(folder, capsys):
    folder.write_text("a file")
    assert start(folder) == 2
    assert folder.name in capsys.readouterr().err


def test_reset_works_from_inside_the_learners_copy(folder, monkeypatch):
    start(folder)
    monkeypatch.chdir(folder)
    assert main(["reset", "02"]) == 0
    assert (folder / "backups" / "02_threads.1.ipynb").exists()


def test_editions_live_side_by_side_and_reset_apart(folder, monkeypatch):
    start(folder)
    english, chinese = folder / "02_threads.ipynb", folder / "zh" / "02_threads.ipynb"
    english.write_text("my answers")
    assert main(["--dir", str(folder), "--lang", "zh", "--no-launch"]) == 0
    fresh = chinese.read_bytes()
    chinese.write_text("我的答案", "utf-8")
    start(folder)
    assert (english.read_text(), chinese.read_text("utf-8")) == ("my answers", "我的答案")

    # As in a terminal opened from the Chinese JupyterLab.
    monkeypatch.chdir(folder / "zh")
    monkeypatch.setenv("COURSE_LANG", "zh")
    assert main(["reset", "02"]) == 0
    assert chinese.read_bytes() == fresh
    assert (folder / "zh/backups/02_threads.1.ipynb").read_text("utf-8") == "我的答案"
    assert english.read_text() == "my answers"


def test_unknown_language_lists_the_known_ones(folder, capsys, monkeypatch):
    with pytest.raises(SystemExit):
        main(["--lang", "fr"])
    assert "zh" in capsys.readouterr().err.splitlines()[-1]
    monkeypatch.setenv("COURSE_LANG", "fr")
    assert start(folder) == 2
    assert "COURSE_LANG must be one of en, zh" in capsys.readouterr().err


def test_read_only_course_is_named(folder, capsys, monkeypatch):
    start(folder)
    monkeypatch.setattr("os.access", lambda *_: False)  # root can write whatever the mode is
    assert start(folder) == 2
    assert "read-only" in capsys.readouterr().err


def test_reset_in_a_folder_that_holds_no_course_leaves_it_empty(folder, capsys):
    folder.mkdir()
    assert main(["reset", "02", "--dir", str(folder)]) == 2
    assert "no course" in capsys.readouterr().err
    assert not list(folder.iterdir())


def test_reset_needs_no_record_of_versions(folder):
    start(folder)
    shutil.rmtree(folder / ".lesson-versions")
    (folder / "02_threads.ipynb").unlink()
    assert main(["reset", "02", "--dir", str(folder)]) == 0
    assert (folder / "02_threads.ipynb").exists()


@pytest.mark.parametrize(
    ("inside", "setting", "name", "restored"),
    [
        ("zh", "", "02", "zh"),
        ("zh", "en", "02_threads.ipynb", "zh"),
        ("zh", "zh", "../02_threads.ipynb", "."),
        (".", "zh", "02_threads.ipynb", "."),
        (".", "zh", "02", "zh"),
        (".", "", "zh/02_threads.ipynb", "zh"),
    ],
)
def test_reset_takes_the_edition_pointed_at(folder, monkeypatch, inside, setting, name, restored):
    for lang in ("en", "zh"):
        main(["--dir", str(folder), "--lang", lang, "--no-launch"])
    monkeypatch.chdir(folder / inside)
    monkeypatch.setenv("COURSE_LANG", setting)
    assert main(["reset", name]) == 0
    assert list(folder.rglob("backups")) == [folder / restored / "backups"]


def test_notice_of_a_newer_lesson_names_the_edition_that_was_asked_for(folder, monkeypatch, capsys):
    start(folder)
    (folder / ".lesson-versions/02_threads").write_text("older")
    monkeypatch.setenv("COURSE_LANG", "zh")
    main(["--dir", str(folder), "--lang", "en", "--no-launch"])
    assert " --lang en\n" in capsys.readouterr().out


def test_folder_name_that_the_output_cannot_encode_is_escaped(folder, monkeypatch):
    monkeypatch.setattr("sys.stdout", output := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    assert start(folder) == 0
    assert rb"\u6211\u7684 course" in output.buffer.getvalue()


def test_current_folder_that_is_gone_is_named(folder, monkeypatch, capsys):
    def gone():
        raise FileNotFoundError(2, "No such file or directory")

    with monkeypatch.context() as patch:
        patch.setattr("pathlib.Path.cwd", gone)
        assert start(folder) == 2
    assert "current folder" in capsys.readouterr().err


def test_tilde_that_names_no_user_is_part_of_a_name(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["reset", "02", "--dir", "~no-such-user"]) == 2
    assert main(["bench", "--data", "~no-such-user.json"]) == 2
    assert capsys.readouterr().err.count("no-such-user") == 2


def test_reset_in_jupyterlabs_terminal_takes_the_course_that_is_served(
    folder, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    main(["--no-launch"])
    start(folder)
    monkeypatch.setenv("COURSE_DIR", str(folder))
    assert main(["reset", "02"]) == 0
    assert list(tmp_path.rglob("backups")) == [folder / "backups"]


def test_reset_of_a_path_restores_that_file_or_none(folder, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    main(["--no-launch"])
    start(folder)
    assert main(["reset", str(folder / "02_threads.ipynb"), "--dir", "my-course"]) == 2
    assert "Nothing was changed" in capsys.readouterr().err
    assert main(["reset", str(folder / "02_threads.ipynb")]) == 0
    assert list(tmp_path.rglob("backups")) == [folder / "backups"]


@pytest.mark.parametrize("words", [["reset", "05"], ["--lang", "zh", "reset", "05"]])
def test_reset_in_a_chinese_course_makes_no_english_copy(tmp_path, monkeypatch, capsys, words):
    monkeypatch.chdir(tmp_path)
    main(["--lang", "zh", "--no-launch"])
    assert main(words) == 0
    assert "尚未保存的内容" in capsys.readouterr().out
    assert (tmp_path / "my-course/zh/backups/05_tools.1.ipynb").exists()
    assert not list(tmp_path.glob("my-course/*.ipynb"))


def test_a_chinese_only_course_is_spoken_to_and_opened_in_chinese(folder, monkeypatch, capsys):
    main(["--dir", str(folder), "--lang", "zh", "--no-launch"])
    capsys.readouterr()
    assert start(folder) == main(["progress", "--dir", str(folder)]) == 0
    assert capsys.readouterr().out.count("接下来：00 · 从这里开始") == 2
    assert not list(folder.glob("*.ipynb"))
    monkeypatch.setenv("COURSE_LANG", "en")
    main(["progress", "--dir", str(folder)])
    assert "Next: 00 · Start here" in capsys.readouterr().out


@pytest.mark.parametrize(
    "command", ["", "start", "progress", "reset", "servers", "doctor", "bench"]
)
def test_help_is_chinese_by_flag_or_by_setting(command, monkeypatch, capsys):
    def helped(*words):
        with pytest.raises(SystemExit):
            main([*words, *command.split(), "--help"])
        return capsys.readouterr().out

    chinese, english = helped("--lang", "zh"), helped()
    assert chinese.startswith("用法：") and english.startswith("usage: ")
    assert [word for word in (" the ", "default", "options") if word in chinese] == []
    monkeypatch.setenv("COURSE_LANG", "zh")
    assert helped() == chinese


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("reset", "缺少必需的参数"),
        ("--port x", "不是有效的"),
        ("--dir", "需要一个值"),
        ("--x", "无法识别"),
    ],
)
def test_mistyped_command_is_explained_in_chinese(words, said, capsys):
    with pytest.raises(SystemExit):
        main(["--lang", "zh", *words.split()])
    assert said in capsys.readouterr().err


@pytest.mark.parametrize(
    ("own", "lang", "kernels"),
    [("", "zh", ""), ("", "en", ""), ("zh", "zh", "zh"), ("en", "zh", "en"), ("zh", "en", "en")],
)
def test_kernels_get_the_learners_language_setting_and_terminals_the_edition(
    folder, monkeypatch, own, lang, kernels
):
    from course_utils import lab

    def initialize(_, config):
        assert lab.Kernels(config=config).get_kernel_spec("python3").env["COURSE_LANG"] == kernels
        assert os.environ["COURSE_LANG"] == lang
        raise SystemExit

    monkeypatch.setattr(lab.LabApp, "initialize_server", initialize)
    with mock.patch.dict(os.environ, COURSE_LANG=own), pytest.raises(SystemExit):
        lab.open_jupyterlab(folder, lang, [])


def test_a_folder_may_bear_a_commands_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["--dir", "reset", "--no-launch"]) == 0
    assert (tmp_path / "reset/02_threads.ipynb").exists()


def test_port_goes_to_jupyterlab_and_other_options_are_told_the_way(folder, monkeypatch, capsys):
    monkeypatch.setattr("course_utils.lab.open_jupyterlab", lambda *given: print(given[2]))
    assert main(["--dir", str(folder), "--port", "9000", "--", "--debug"]) == 0
    assert "['--port=9000', '--debug']" in capsys.readouterr().out
    with pytest.raises(SystemExit):
        main(["--no-browser"])
    assert "memory-course -- --no-browser" in capsys.readouterr().err
