"""A day on call in JupyterLab: from a customer's words to a healthy thread."""

import random
import uuid
from contextlib import suppress

import pytest
from langchain.agents import create_agent
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.checkpoint.sqlite import SqliteSaver
from playwright.sync_api import expect

from memory_kit import FakeChatModel, diagnose, repair
from tests import lab
from tests.kit.doctor.patients import line, say

expect.set_options(timeout=60_000)
pytestmark = pytest.mark.slow

RANDOM = random.Random(15)
BOOKING, *IDS = (str(uuid.UUID(int=RANDOM.getrandbits(128), version=4)) for _ in range(301))
BROKEN = IDS[40]


def thread(name):
    return {"configurable": {"thread_id": name}}


def get_fare(city: str) -> str:
    """Get the train fare to a city."""
    raise ConnectionError(f"No answer about booking {BOOKING}.")


def write_threads(saver):
    """300 threads. The 41st oldest is long, and its user asked again after a tool had failed."""
    saver.conn.execute("PRAGMA synchronous = OFF")
    others, app = line(saver), create_agent(FakeChatModel(), [get_fare], checkpointer=saver)
    for number, name in enumerate(IDS):
        if name != BROKEN:
            say(others, thread(name), f"I am customer {number}.")
            continue
        past = [kind(f"Line {n}.") for n in range(50) for kind in (HumanMessage, AIMessage)]
        past[2] = HumanMessage("My itinerary: " + "a stop, " * 700 + "and home at last.")
        past[40] = HumanMessage(f"This is Émile Zola, with booking {BOOKING}.")
        for history in (past, []):
            with suppress(ConnectionError, ValueError):
                app.invoke({"messages": [*history, "What's the fare to Kyoto?"]}, thread(name))
    return app


@pytest.fixture
def app(tmp_path):
    with SqliteSaver.from_conn_string(str(tmp_path / "app.db")) as saver:
        yield write_threads(saver)


def test_from_the_customers_words_to_a_healthy_thread(app, tmp_path):
    with lab.open_course(tmp_path) as page:
        page.context.grant_permissions(["clipboard-read"])
        cell = f"from course_utils import explore\nexplore({str(tmp_path / 'app.db')!r})"
        lab.create_notebook(page, "on_call.ipynb", cell)
        assert lab.run_all(page)
        box = page.locator(".course-live")
        chosen = box.get_by_label("Thread", exact=True).locator("option:checked")

        def press(name):
            box.get_by_role("button", name=name, exact=True).click()

        expect(box).to_contain_text("Showing 1 to 200 of 300 threads")
        press("Next threads")
        expect(chosen).to_contain_text(f"UTC · I am customer 99. · {IDS[99]}")
        expect(box.locator("option", has_text=IDS[0])).to_be_attached()

        press("Mark faults")
        expect(box).to_contain_text("Checked 300 of 300 threads: 1 with errors, 0 with only")
        box.locator("[data-go^=thread]", has_text=BROKEN).click()
        expect(chosen).to_contain_text("2 errors")
        expect(box).to_contain_text("error unanswered-tool-call")
        press("Next threads")
        expect(box).not_to_contain_text("error unanswered-tool-call")

        box.get_by_label("Filter").fill(" émile  ZOLA ")
        page.keyboard.press("Enter")
        expect(box).to_contain_text("1 result in 300 threads")
        expect(box).to_contain_text(f"State of thread '{BROKEN}'")
        expect(box).to_contain_text(f"This is Émile Zola, with booking {BOOKING}.")
        expect(box).to_contain_text(f"No answer about booking {BOOKING}.")

        box.get_by_text("c3", exact=True).click()
        expect(box).to_contain_text("The step to c3")
        expect(box.locator(".widget-readout")).to_have_text("3")

        expect(box).not_to_contain_text("and home at last.")
        box.locator("[data-go^=rest]:visible").last.click()
        expect(box.get_by_text("#16 ai")).to_be_in_viewport()
        expect(box).to_contain_text("#40 ai")
        expect(box).to_contain_text("a stop, and home at last.")
        box.get_by_label("Read in full").uncheck()

        press("Copy")
        copied = page.evaluate("navigator.clipboard.readText()")
        assert copied == BROKEN
        assert repair(app, thread(copied)).written
        press("Refresh")
        expect(box).to_contain_text("Checked 300 of 300 threads: no faults found.")
        expect(box).to_contain_text("state updated")
        expect(box).not_to_contain_text("2 errors")
        expect(chosen).to_contain_text(BROKEN)

        app.invoke({"messages": "I live in Nantes."}, thread(copied))
        press("Refresh")
        expect(box).to_contain_text("I live in Nantes.")
        assert not diagnose(app)
