import pytest

from course_utils import data_path
from course_utils.settings import setting
from memory_kit.errors import CourseError


@pytest.mark.parametrize(
    "saved",
    [
        b"MODEL_NAME=openai:small\n",
        b"\xef\xbb\xbfMODEL_NAME=openai:small\r\nAPI_KEY=x\r\n",
        b'MODEL_NAME="openai:small"\r\n',
        b"export MODEL_NAME = 'openai:small'  # cheap",
        "# 模型\n\n MODEL_NAME=openai:small ".encode(),
    ],
)
def test_env_file_is_read_as_people_save_it(env_file, saved):
    env_file.write_bytes(saved)
    assert setting("MODEL_NAME") == "openai:small"


def test_env_file_in_another_encoding_is_named(env_file):
    env_file.write_text("MODEL_NAME=fake", encoding="utf-16")
    with pytest.raises(CourseError, match="save it again as UTF-8"):
        setting("MODEL_NAME")


def test_line_that_cannot_be_read_is_named_but_not_shown(env_file):
    env_file.write_text('# keys\nAPI_KEY="sk-secret\n')
    with pytest.raises(CourseError, match="Line 2") as raised:
        setting("MODEL_NAME")
    assert "sk-secret" not in str(raised.value)


def test_environment_beats_the_nearest_file_which_beats_the_rest(env_file, monkeypatch):
    env_file.write_text("MODEL_NAME=far\nAPI_KEY=far")
    (env_file.parent / "我的 course" / ".env").write_text("MODEL_NAME=near")
    assert (setting("MODEL_NAME"), setting("API_KEY")) == ("near", None)
    monkeypatch.setenv("MODEL_NAME", "shell")
    assert setting("MODEL_NAME") == "shell"


def test_tests_do_not_see_the_developers_env_file(tmp_path, monkeypatch):
    (tmp_path / ".env").write_text("MODEL_NAME=openai:costly")
    monkeypatch.chdir(tmp_path)
    assert setting("MODEL_NAME") is None


def test_data_is_found_from_any_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert data_path("search_pages.json").is_file()
    with pytest.raises(CourseError, match="search_pages.json"):
        data_path("missing.json")


def test_env_file_that_cannot_be_read_is_named(env_file, monkeypatch):
    def refuse(*args, **kwargs):
        raise PermissionError(13, "Permission denied")

    env_file.touch()
    monkeypatch.setattr("pathlib.Path.read_text", refuse)  # root can read whatever the mode is
    with pytest.raises(CourseError, match=r"\.env \(Permission denied\): make it readable"):
        setting("MODEL_NAME")
