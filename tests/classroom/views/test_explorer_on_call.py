"""The explorer among many threads and in long ones: finding, checking, reading and refreshing."""

import html
import re
from datetime import UTC, datetime

import pytest
from langchain_core.messages import HumanMessage
from langgraph.checkpoint.memory import InMemorySaver

from course_utils import explore
from course_utils.views.explorer import checkup, menu, reading
from memory_kit import repair
from tests.kit.doctor.patients import fill, line, say
from tests.kit.opening import SAVERS


def thread(name):
    return {"configurable": {"thread_id": name}}


def ids(explorer):
    return [name for _, name in explorer.threads.options]


def click(explorer, markup, kind, which=0):
    """Post a link of the markup, as the page's handler does."""
    link = re.findall(f'data-go="({kind} [^"]*)"', markup.value)[which]
    explorer._clicked.value = f"{len(explorer._clicked.value) + 1} {link}"


@pytest.fixture(params=["file", "memory"])
def app(request, tmp_path, monkeypatch):
    """A graph and the source to explore. Two old threads are faulty, and a page holds three."""
    monkeypatch.setattr(menu, "MENU_THREADS", 3)
    with SAVERS["sqlite"](tmp_path / "app.db") as saver:
        source = tmp_path / "app.db"
        if request.param == "memory":
            source = saver = InMemorySaver()
        fill(saver, ["talked_over_an_approval", "two_turns_from_one_checkpoint"])
        graph = line(saver)
        for number in range(6):
            say(graph, thread(f"user-{number}"), f"Hello {number}", f"Émile has seat {number}A")
        say(graph, thread("user-11"), "Hi")
        yield graph, source


def test_every_thread_is_in_the_menu_with_its_last_use_and_first_words(app):
    graph, source = app
    explorer = explore(source)
    used = datetime.fromisoformat(graph.get_state(thread("user-11")).created_at).astimezone(UTC)
    assert explorer.threads.label == f"{used:%Y-%m-%d %H:%M} UTC · Hi · user-11"
    seen = ids(explorer)
    while not explorer.menu.pager.forward.disabled:
        explorer.menu.pager.forward.click()
        seen += ids(explorer)
    assert len(seen) == len(set(seen)) == 9
    assert explorer.tally.value == "Showing 7 to 9 of 9 threads"
    assert "Hello 0" in explorer.page.value


def test_the_filter_finds_words_on_any_page_and_puts_a_whole_id_first(app):
    explorer = explore(app[1])
    explorer.filter.value = "  éMILE has  seat 0a "
    assert (ids(explorer), explorer.tally.value) == (["user-0"], "1 result in 9 threads")
    explorer.filter.value = "émile"
    assert explorer.tally.value == "Showing 1 to 3 of 6 results in 9 threads"
    explorer.filter.value = " user-1 "
    assert ids(explorer) == ["user-1", "user-11"]
    explorer.filter.value = "%"
    assert "no thread has that text" in repr(explorer)


def test_marking_checks_all_threads_whatever_the_filter_and_leads_to_the_faulty(app):
    explorer = explore(app[1])
    explorer.filter.value, explorer.slider.value = "seat 3A", 2
    page, steps = explorer.page.value, []
    explorer.checkup.progress.observe(lambda change: steps.append(change.new), "value")
    explorer.check.click()
    summary = explorer.checkup.summary
    assert steps == list(range(1, 10))
    assert "Checked 9 of 9 threads: 1 with errors, 1 with only warnings." in summary.value
    assert explorer.page.value == page
    click(explorer, summary, "thread", 1)
    assert "warning lost-turn" in explorer.page.value
    assert ids(explorer) == ["talked_over_an_approval", "two_turns_from_one_checkpoint", "user-11"]
    assert explorer.threads.label.startswith("1 warning · ")


def test_an_interrupted_round_does_not_pass_for_a_healthy_database(app, monkeypatch):
    def interrupted(reader, names):
        yield names[0], []
        raise KeyboardInterrupt

    monkeypatch.setattr(checkup, "examine_all", interrupted)
    explorer = explore(app[1])
    explorer.check.click()
    assert "Checked 1 of 9 threads" in explorer.checkup.summary.value
    assert "Press Mark faults to check every thread." in explorer.checkup.summary.value


def test_refresh_shows_a_repair_and_counts_a_new_thread_as_unchecked(app):
    graph, source = app
    explorer = explore(source)
    explorer.check.click()
    explorer.threads.value = name = "talked_over_an_approval"
    assert "unanswered-tool-call" in explorer.page.value
    assert repair(graph, thread(name)).written
    say(graph, thread("new"), "Hi")
    graph.checkpointer.delete_thread("two_turns_from_one_checkpoint")
    explorer.refresh.click()
    assert explorer.threads.value == name
    assert "state updated" in explorer.page.value
    assert "unanswered-tool-call" not in explorer.page.value
    assert "error" not in explorer.threads.label
    assert "Checked 8 of 9 threads" in explorer.checkup.summary.value
    assert "lost-turn" not in explorer.checkup.summary.value


def test_refresh_finds_the_first_thread_of_an_empty_saver():
    explorer = explore(graph := line(InMemorySaver()))
    say(graph, thread("first"), "Hi")
    explorer.refresh.click()
    assert (explorer.threads.value, explorer.slider.value) == ("first", 3)


@pytest.mark.parametrize("name", ["retried", "says_yes_five_times"])
def test_a_label_leads_to_its_checkpoint_in_the_tree_and_in_the_strip(name):
    fill(saver := InMemorySaver(), [name])
    explorer = explore(saver)
    click(explorer, explorer.page, "checkpoint", 1)
    assert "The step to c2" in explorer.page.value


def test_the_pages_hold_every_character_of_every_message_and_a_cut_leads_there():
    texts = [f"<{number}> " + "word " * 120 + f"end {number}" for number in range(150)]
    texts[3] = "<3> " + "¤" * 120_000 + "end 3"
    graph = line(InMemorySaver())
    graph.invoke({"messages": [HumanMessage(text) for text in texts]}, thread("long"))
    explorer = explore(graph)
    assert "end 75" not in explorer.page.value
    click(explorer, explorer.page, "rest", 1)
    assert "end 15" in explorer.page.value.partition("scrollIntoView")[2][:1500]

    pages = []
    for number in range(1, explorer.pager.number.max + 1):
        explorer.pager.number.value = number
        pages.append(html.unescape(explorer.page.value))
    whole = "".join(pages)
    assert [text for text in texts if text not in whole] == [texts[3]]
    assert whole.count("¤") == 120_000
    assert "left out" not in whole
    assert max(map(len, pages)) < 2 * reading.PAGE_CHARS


def test_the_filters_text_is_pointed_out_even_in_the_middle_of_a_long_thread():
    graph = line(InMemorySaver())
    graph.invoke({"messages": [f"Seat {number}A" for number in range(300)]}, thread("long"))
    explorer = explore(graph)
    explorer.filter.value = "seat 150a"
    assert "in 1 place in this state\n#151 human  Seat 150A" in repr(explorer)
    click(explorer, explorer.page, "rest")
    assert (explorer.pager.number.value, "Seat 149A" in explorer.page.value) == (2, True)
    explorer.in_full.value, explorer.slider.value = False, 1
    assert "not in this state" in repr(explorer)


def test_markup_stays_text_in_the_id_the_summary_and_the_full_pages():
    text = '<img src=x data-go="thread 0">'
    graph = line(InMemorySaver())
    say(graph, thread("other"), "Hi")
    graph.invoke(
        {"messages": [{"role": "tool", "content": text, "tool_call_id": "1"}]}, thread(text)
    )
    explorer = explore(graph)
    explorer.check.click()
    explorer.in_full.value = True
    for part in (explorer.thread_id, explorer.checkup.summary, explorer.page):
        assert "<img" not in part.value
        assert text in html.unescape(part.value)
