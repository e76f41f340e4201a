import re
import tracemalloc
from functools import reduce
from operator import getitem

import pytest

from course_utils.bench.dataset import MAX_BYTES, Question, load
from memory_kit.errors import CourseError


def test_turns_come_oldest_first_with_their_roles(simple, saved):
    (history,) = load(saved(simple))
    assert [turn.message.id for turn in history.turns[:3]] == ["a", "b", "c"]
    assert [turn.message.type for turn in history.turns] == ["human"] * 3 + ["ai"]


def test_locomo_keeps_captions_mends_ids_and_skips_what_has_no_evidence(like_locomo, saved):
    (history,) = load(saved(like_locomo))
    assert history.turns[0].message.text == "Look! [image: a train]"
    assert history.turns[0].at.isoformat() == "2023-05-08T13:56:00"
    assert history.questions == [Question("When?", frozenset({"D1:1", "D1:2"}), "2022", "temporal")]


def test_bom_crlf_and_blank_lines_change_nothing(simple, saved):
    path = saved(simple)
    clean = load(path)
    path.write_bytes(b"\xef\xbb\xbf\r\n" + path.read_bytes().replace(b"\n", b"\r\n\r\n"))
    assert load(path) == clean


@pytest.mark.parametrize(
    ("form", "place", "value", "says"),
    [
        ("simple", "users[0].conversations[1].turns[0].text", ..., "is missing"),
        ("simple", "users[0].conversations[1].turns[0].speaker", " ", "is not valid"),
        ("simple", "users[0].conversations[1].turns[1]", "Hello", "should be an object"),
        ("simple", "users[0].conversations[1].turns[1].id", "c", "repeats 'c'"),
        ("simple", "users[0].conversations[0].at", "01/02/2025", "is not valid (write the time"),
        ("simple", "users[0].questions[1].evidence", ["z"], "names 'z'"),
        ("simple", "users[0].questions[1].evidence", [], "is not valid"),
        ("like_locomo", "[0].conversation.session_1[1].dia_id", ..., "is missing"),
        ("like_locomo", "[0].conversation.session_1_date_time", ..., "is not valid (write the"),
        ("like_locomo", "[0].qa[1].category", 9, "is not valid"),
    ],
)
def test_a_malformed_file_names_the_entry_and_the_field(request, saved, form, place, value, says):
    data = request.getfixturevalue(form)
    *steps, last = (int(step) if step.isdigit() else step for step in re.findall(r"\w+", place))
    entry = reduce(getitem, steps, data)
    if value is ...:
        del entry[last]
    else:
        entry[last] = value
    with pytest.raises(CourseError, match=re.escape(f"{place} {says}")):
        load(saved(data))


@pytest.mark.parametrize(
    ("content", "says"),
    [
        (b'{\n"users": [,]}', "not JSON .*line 2"),
        (b"[" * 10_000, "not JSON"),
        ("{}".encode("utf-16"), "not UTF-8"),
        (b"3", "the top level should be an object"),
        (b"[]", "no question"),
    ],
    ids=["syntax", "nesting", "encoding", "number", "empty"],
)
def test_an_unusable_file_is_explained(tmp_path, content, says):
    (tmp_path / "data.json").write_bytes(content)
    with pytest.raises(CourseError, match=says):
        load(tmp_path / "data.json")


def test_a_file_past_the_limit_is_refused_before_it_is_parsed(tmp_path):
    with (tmp_path / "data.json").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(CourseError, match="limit of 20 MB"):
        load(tmp_path / "data.json")


def test_skipped_locomo_questions_are_counted_and_the_first_is_named(like_locomo, saved, capsys):
    load(saved(like_locomo))
    assert capsys.readouterr().err.endswith("no turn: 1. The first is [0].qa[1].\n")


@pytest.mark.parametrize(
    ("form", "place"),
    [
        ("simple", ["users"]),
        ("simple", ["users", 0, "conversations", 0, "turns"]),
        ("simple", ["users", 0, "questions", 0, "evidence"]),
        ("like_locomo", []),
        ("like_locomo", [0, "conversation", "session_1"]),
    ],
)
def test_a_file_full_of_faults_takes_little_memory_to_refuse(request, saved, form, place):
    data = request.getfixturevalue(form)
    reduce(getitem, place, data).extend([None] * 100_000)
    path = saved(data)
    tracemalloc.start()
    try:
        with pytest.raises(CourseError):
            load(path)
    finally:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < MAX_BYTES + 5_000_000
