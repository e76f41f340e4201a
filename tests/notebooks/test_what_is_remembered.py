"""What a learner tells a lesson's assistant is what it keeps. The lessons' own cells run here."""

import json

import nbformat
import pytest
from nbformat.v4 import new_code_cell

from course_utils.paths import lesson_paths
from tests.lessons import run_lesson

pytestmark = pytest.mark.slow

REQUESTS = {
    "Remember that my seat is 14A.": "my seat is 14A.",
    "Please remember that I'm allergic to shellfish": "I'm allergic to shellfish",
    "remember I'm vegetarian": "I'm vegetarian",
    "Remember: my gate is B7": "my gate is B7",
    "Hi, could you please remember that my son likes trains?": "my son likes trains",
    "Can you remember I live in Oslo?": "I live in Oslo",
    "Can you remember my budget is 900?": "my budget is 900",
    "I want you to remember that I hate flying": "I hate flying",
    "Don’t forget I have a dog": "I have a dog",
    "dont forget that I snore": "I snore",
    "Note that I need a lift.": "I need a lift.",
    "Remember this trip is for work": "this trip is for work",
    "I get seasick. Please remember that.": "I get seasick",
    "记住我对虾过敏": "我对虾过敏",
    "请记住：我住在上海。": "我住在上海。",
    "帮我记一下，我不吃辣": "我不吃辣",
    "你能帮我记一下我喜欢靠窗吗？": "我喜欢靠窗",
    "别忘了我有一只猫": "我有一只猫",
}
NOT_REQUESTS = [
    "Do you remember my name?",
    "do you remember that I like tea",
    "Can you remember my name?",
    "can you remember where my hotel is",
    "Remember me?",
    "Remember what I said?",
    "I don't remember my seat.",
    "Notebooks are fun.",
    "Remember",
    "I live in Oslo.",
    "你记住我的名字了吗？",
    "你能记住我叫什么吗",
    "记住了吗？",
]


def cells_of(number):
    (path,) = [path for path in lesson_paths() if path.name.startswith(number)]
    return [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]


def invitation(cells):
    (cell,) = [cell for cell in cells if "try-your-own" in cell.metadata.get("tags", [])]
    return cell.source


def run(cells, folder, *sources):
    """Run the cells and then the sources, and return each value that these passed to `report`."""
    start = new_code_cell("_reports = []; report = _reports.append")
    end = new_code_cell("print(__import__('json').dumps(_reports))")
    notebook = nbformat.v4.new_notebook(cells=[*cells, start, *map(new_code_cell, sources), end])
    return json.loads("".join(out.text for out in run_lesson(notebook, folder).cells[-1].outputs))


def retyped(source, old, new):
    assert old in source
    return source.replace(old, new)


def in_the_chat_box(cells, *typed):
    """Source that types each text in a new thread, then reports the last reply and the notes."""
    return f"""
box = {invitation(cells)}
for text in {typed!r}:
    box.buttons["New thread"].click()
    box.text.value = text
    box.buttons["Send"].click()
reply = box._graph.get_state(box.config).values["messages"][-1].text
report([reply, [item.value["text"] for item in box._graph.store.search(("users",))]])
"""


def test_lesson_10_saves_what_it_is_asked_to_and_nothing_else(tmp_path):
    cells, typed = cells_of("10"), [*REQUESTS, *NOT_REQUESTS]
    found = run(cells, tmp_path, *(in_the_chat_box(cells, text) for text in typed))

    saved = {text: notes for text, (_, notes) in zip(typed, found, strict=True) if notes}
    assert saved == {text: [fact] for text, fact in REQUESTS.items()}


def test_lesson_10_answers_with_the_home_that_was_given_last(tmp_path):
    cells = cells_of("10")
    moves = [f"Remember that I live in {city}." for city in ["Cork", "Graz", "Cork"]]
    asked = [in_the_chat_box(cells, *moves[:n], "Where do I live?") for n in (2, 3)]

    replies = [reply for reply, _ in run(cells, tmp_path, *asked)]
    assert replies == ["You live in Graz.", "You live in Cork."]


@pytest.mark.parametrize(
    ("number", "example"),
    [("12", "Please remember that I live in Oslo."), ("13", "I'm allergic to sesame.")],
)
def test_a_second_allergy_in_a_new_thread_joins_the_first(number, example, tmp_path):
    cells = cells_of(number)
    own = invitation(cells)
    said = ["I'm allergic to milk.", "I'm allergic to shellfish.", "我对虾过敏"]
    empty = "mine.store.delete(('users', 'me'), 'profile')"
    read = "report(mine.store.get(('users', 'me'), 'profile').value)"

    found = run(cells, tmp_path, empty, *(retyped(own, example, text) for text in said), read)
    assert found == [{"allergies": ["milk", "shellfish", "虾"]}]


def test_lesson_13_keeps_a_new_message_out_of_a_thread_that_awaits_approval(tmp_path):
    guarded = """
bookings.clear()
send(careful, "Book a hotel in Nara for 2 nights.", maya)
with expect_error(RuntimeError, match="approve or reject"):
    send(careful, "Hello?", maya)
careful.invoke(Command(resume={"decisions": [{"type": "approve"}]}), maya)
send(careful, "Hello?", maya)
report(bookings)
"""
    unguarded = """
send(careful, "Book a hotel in Kobe for 2 nights.", maya)
for _ in range(2):
    with expect_error(Exception, match="book_hotel"):
        careful.invoke({"messages": "Hello?"}, maya)
"""
    assert run(cells_of("13"), tmp_path, guarded, unguarded) == [[["Nara", 2]]]


def test_lesson_16_follows_corrections_and_requests_to_forget(tmp_path):
    stories = {
        ("I prefer aisle seats", "Actually I prefer window seats now"): ["window"],
        ("I have two kids", "Actually I have three kids"): ["three"],
        ("I'm allergic to peanuts", "I live in Oslo", "Delete my allergy"): ["Oslo"],
        ("I live in Oslo", "I work at Acme", "Forget that"): ["Oslo"],
        ("I work at Acme", "Forget that", "I live in Oslo"): ["Oslo"],
        ("I prefer aisle seats.", "Actually I prefer window seats now.", "Forget that."): [],
        ("I prefer aisle seats.", "I prefer aisle seats."): ["aisle"],
    }
    cells = cells_of("16")
    own = invitation(cells)
    start_over = cells[[cell.source for cell in cells].index(own) - 1].source
    read = "report([item.value['content']['content'] for item in my_store.search(('memories',))])"
    sources = []
    for story in stories:
        sources += [start_over, *(retyped(own, "I prefer aisle seats.", x) for x in story), read]

    found = dict(zip(stories, run(cells, tmp_path, *sources), strict=True))
    wrong = {
        story: found[story]
        for story, words in stories.items()
        if len(found[story]) != len(words) or not all(x in str(found[story]) for x in words)
    }
    assert not wrong
