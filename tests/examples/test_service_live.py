"""The service's own command in processes of its own: crashes, real sockets and Chromium."""

import os
import socket

import pytest
from playwright.sync_api import expect, sync_playwright

from course_utils.servers.choice import BACKENDS
from course_utils.servers.local import LocalServer
from examples.service.app import BODY_LIMIT
from tests.lab import CHROMIUM
from tools.benchmark.service import BOOK, Client, burst, crash, disconnect, serving

pytestmark = pytest.mark.slow
MARKUP = "<img src=x onerror=\"document.title='ran'\"><b>bold</b>"


@pytest.fixture(scope="module")
def database(require_server):
    """Not the shared server, since a test kills it."""
    require_server("postgres")
    with LocalServer(BACKENDS["postgres"], BACKENDS["postgres"].find()) as running:
        yield running


@pytest.fixture(scope="module")
def port(database):
    with serving(database.url, seconds=0.4) as port:
        yield port


@pytest.fixture
def page(port):
    if not CHROMIUM:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on the PATH.")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page()
        page.goto(f"http://127.0.0.1:{port}")
        yield page


def settled(page):
    expect(page.locator("body")).not_to_have_attribute("aria-busy", "true", timeout=60_000)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()
    settled(page)


def say(page, text):
    page.get_by_label("Message").fill(text)
    press(page, "Send")


def sign_in(page, name):
    page.get_by_label("Your name, or a token").fill(name)
    press(page, "Sign in")


def test_page_chats_approves_forgets_and_erases_and_text_stays_text(page):
    chat, memories = page.locator("#chat"), page.locator("#memories")
    page.on("dialog", lambda dialog: dialog.accept(MARKUP))
    sign_in(page, "玛雅")
    say(page, "I'm allergic to peanuts.")
    press(page, "New")
    say(page, MARKUP)
    say(page, BOOK)
    page.reload()
    press(page, "Approve")
    expect(chat).to_contain_text("Booked 3 nights")
    for place in (chat, memories, page.locator("#threads")):
        expect(place).to_contain_text(MARKUP)
    assert page.locator("img, b").count() == 0 and page.title() == "Travel assistant"

    page.set_viewport_size({"width": 360, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    press(page, "Forget peanuts")
    expect(memories).not_to_contain_text("peanuts")
    expect(memories).to_contain_text("3 nights in Kyoto")
    press(page, "Erase everything")
    expect(page.locator("#memories li, #chat p")).to_have_count(0)


def test_page_keeps_a_message_whose_reply_was_lost_and_sends_it_once(page):
    def lose_the_reply(route):
        route.fetch()
        route.abort()

    sign_in(page, "omar")
    page.route("**/messages", lose_the_reply, times=1)
    say(page, "Gate 4 is open.")
    expect(page.get_by_role("alert")).to_contain_text("try again")
    expect(page.get_by_label("Message")).to_have_value("Gate 4 is open.")
    press(page, "Send")
    expect(page.get_by_role("alert")).to_be_empty()
    expect(page.locator("#chat .user")).to_have_count(1)


@pytest.mark.parametrize(
    "rest",
    [
        "Content-Length: 1000000000\r\n\r\n",
        f"Transfer-Encoding: chunked\r\n\r\n{BODY_LIMIT + 1:x}\r\n{' ' * (BODY_LIMIT + 1)}\r\n",
    ],
    ids=["declared", "chunked"],
)
def test_oversized_body_is_refused_before_it_ends(port, rest):
    headers = Client(port, "maya").headers | {"Host": "localhost", "Idempotency-Key": "k"}
    head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    with socket.create_connection(("127.0.0.1", port), timeout=30) as connection:
        connection.sendall(f"POST /threads/a/messages HTTP/1.1\r\n{head}{rest}".encode())
        assert connection.recv(4096).startswith(b"HTTP/1.1 413")


def test_one_users_messages_on_both_workers_are_each_stored_once(port, database):
    found = burst(port, database.url, 6)
    assert found == {"workers": 2, "statuses": {200: 6}, "stored once": True}


def test_client_that_hangs_up_and_retries_has_one_question_and_one_answer(port, database):
    found = disconnect(port, database.url)
    assert found == {"one question, one answer": True, "the retry got it": True}


def test_killed_worker_and_restarted_postgres_lose_no_turn_and_book_once(port, database):
    found = crash(port, database)
    assert (found["turns kept"], found["bookings"], found["booking confirmed"]) == (True, 1, True)
