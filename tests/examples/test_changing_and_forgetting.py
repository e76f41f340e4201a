"""What the assistant does when a fact changes, or the user wants it gone."""

import asyncio
from pathlib import Path

import pytest
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.store.sqlite.aio import AsyncSqliteStore

from course_utils import FakeChatModel, diagnose, get_embeddings, watch
from examples import travel_assistant as app
from memory_kit.recall import off_the_loop
from tests.examples.test_travel_assistant import BOOK, bookings, calling, started, stored, tables
from tools.benchmark.capstone import repeated_share


def held(where):
    """All that the database holds, with SQLite's free pages and log."""
    files = [] if "://" in where else Path(where).parent.iterdir()
    return repr(tables(where)) + "".join(f.read_bytes().decode(errors="ignore") for f in files)


def item(assistant, words):
    return next(one["id"] for one in assistant.memories("maya") if words in one["text"])


@pytest.mark.parametrize(
    ("old", "new", "question", "reply"),
    [
        (
            "I'm allergic to soy.",
            "I'm no longer allergic to soy.",
            "Any allergies?",
            "not allergic",
        ),
        ("我对花生过敏。", "我对花生不过敏了。", "我对什么过敏？", "不过敏"),
        (
            "I'm allergic to soy and latex.",
            "I'm not allergic to soy any more.",
            "What am I allergic to?",
            "You are allergic to latex.",
        ),
        (
            "I'm going to Kyoto in May.",
            "Change of plan: I'm going to Osaka in June.",
            "Where am I going?",
            "You are going to Osaka in June.",
        ),
        ("My seat is 14C.", "My seat is 2A.", "What is my seat?", "Your seat is 2A."),
    ],
)
def test_a_newer_fact_wins_in_every_thread(file, old, new, question, reply):
    with started(file) as assistant, watch() as calls:
        assistant.say("maya", "a", old)
        assistant.say("maya", "b", new)
        for thread_id in "abc":
            assert reply in assistant.say("maya", thread_id, question)
            shown = " ".join(message.text for message in calls[-1].messages)
            assert shown.rindex(new) > shown.rindex(old)


def test_a_cleared_field_is_shown_as_empty_until_it_is_set_again(file):
    with started(file) as assistant, watch() as calls:
        for text in ["I'm allergic to soy.", "I'm no longer allergic to soy.", "Hello."]:
            assistant.say("maya", "a", text)
        assert calls[-1].messages[-2].text.endswith('{"allergies": []}')
        assistant.say("maya", "a", "I'm allergic to latex.")
        assistant.forget("maya", item(assistant, "latex"))
        assistant.say("maya", "a", "Hello.")
        assert "allergies" not in calls[-1].messages[-2].text


@pytest.mark.parametrize("by", ["chat", "id"])
def test_one_thing_is_forgotten_everywhere_and_the_rest_is_kept(where, by):
    with started(where) as assistant, started(where, FakeChatModel(["It's zq4711."])) as other:
        assistant.say("tom", "a", "My locker code is 88.")
        assistant.say("maya", "a", "I'm allergic to soy. My locker code is zq4711. Gate 9 is shut.")
        other.say("maya", "b", "Which digits open it?")
        assistant.say("maya", "b", BOOK)
        if by == "chat":
            assert "zq4711" in assistant.say("maya", "c", "Forget that my locker code is zq4711.")
            assert "forgotten" in assistant.say("maya", "c", "yes please")
        else:
            assert not assistant.forget("tom", item(assistant, "zq4711"))
            assert assistant.forget("maya", item(assistant, "zq4711"))
        assert "zq4711" not in held(where)
        assert not [saved for saved in assistant.database.saver.list(None) if "zq" in repr(saved)]

        assert "Booked" in assistant.say("maya", "b", "ok")  # It still waited for its answer.
        with watch() as calls:
            for thread_id in "abc":
                assistant.say("maya", thread_id, "What is my locker code?")
        assert "zq4711" not in repr([call.messages for call in calls]) + held(where)
        assert "Gate 9 is shut" in assistant.say("maya", "new", "Is gate 9 shut?")
        assert app.read_profile(assistant.database.store, "maya") == {"allergies": ["soy"]}
        assert "88" in assistant.say("tom", "a", "What is my locker code?")
        assert not diagnose(assistant.agent).errors


@pytest.mark.parametrize(
    ("said", "request_", "gone", "left"),
    [
        ("I'm allergic to peanuts and latex.", "Forget my peanut allergy.", "peanut", "latex"),
        ("我对虾和花生过敏。", "忘掉我的花生过敏", "花生", "虾"),
    ],
)
def test_forgetting_one_allergy_keeps_the_other(file, said, request_, gone, left):
    with started(file) as assistant:
        for text in [said, request_, "no", request_, "是"]:
            assistant.say("maya", "a", text)
        assistant.say("maya", "a", "What am I allergic to?")
        assert gone not in held(file)
        assert app.read_profile(assistant.database.store, "maya") == {"allergies": [left]}


def test_the_approval_lists_every_item_that_a_yes_takes(file):
    with started(file) as assistant:
        assistant.say("maya", "a", "I moved to Cork. My dentist is in Cork. Gate 9 is shut.")
        before = assistant.memories("maya")
        asked = assistant.say("maya", "b", "Forget my home city.")
        assistant.say("maya", "b", "yes")
        lost = [one for one in before if one not in assistant.memories("maya")]
    assert len(lost) == 3 and f"good:\n{app.listing(lost)}\nApprove" in asked


def test_every_listed_item_can_be_forgotten_by_its_id(file):
    with started(file) as assistant:
        for text in ["Hi, I'm Will.", "I live in New York.", "?!", BOOK, "yes"]:
            assistant.say("maya", "a", text)
        listed = assistant.memories("maya")
        assert {one["kind"] for one in listed} == {"name", "home_city", "booking", "said"}
        for words in ["What do you remember about me?", "Show me my saved data."]:
            assert all(one["text"] in assistant.say("maya", "b", words) for one in listed)
        for one in assistant.memories("maya"):
            assistant.forget("maya", one["id"])
            assert one not in assistant.memories("maya")
        assert assistant.memories("maya") == []


def test_forgetting_that_dies_half_way_is_finished_at_the_next_message(file, monkeypatch):
    with started(file) as assistant:
        assistant.say("maya", "a", "I live in Lisbon.")
        monkeypatch.setattr(assistant.memory, "forget", lambda *args: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            assistant.forget("maya", item(assistant, "I live"))
    with started(file) as assistant:
        assistant.say("maya", "b", "Hello.")
        assert "Lisbon" not in held(file)


@pytest.mark.parametrize("text", ["Erase my profile", "wipe my data", "删除我的所有数据"])
def test_erasure_in_any_words_waits_for_a_clear_yes(file, text):
    with started(file) as assistant:
        assistant.say("maya", "a", "I live in Lisbon.")
        for said in [text, "no thanks", text, "yes but...", "是吗"]:
            assistant.say("maya", "b", said)
        assert app.read_profile(assistant.database.store, "maya")
        assert "erased" in assistant.say("maya", "b", "ok")
        assert not list(assistant.database.saver.list(None))
        assert not assistant.database.store.search(()) and "Lisbon" not in held(file)


def test_a_list_shown_during_an_approval_ends_in_the_question(file):
    with started(file) as assistant:
        asked = assistant.say("maya", "a", "Wipe my data.")
        assert assistant.say("maya", "a", "What do you remember?").endswith(asked)


def test_a_call_that_the_user_never_asked_for_erases_nothing(file):
    with started(file, FakeChatModel([calling("erase_all_data", {}), "Fine."])) as assistant:
        assert "erases all" in assistant.say("maya", "a", "Any news?")
        assistant.say("maya", "a", "不")
        assert stored(assistant, "maya", "a")


ANSWERS = {
    True: "yes|Y|Yes, please!|ok|OK thanks.|sure, go ahead|yes, book it|是|好的，谢谢|可以。",
    False: "no|No thanks|nope.|please don’t|no, cancel it|不|不是|不可以|不用了，谢谢|算了",
    None: "yes but...|ok wait|not ok|ok?|ok...|yes no|yesterday|thanks|yes if it's cheap|no problem"
    "|ok forget it|book it|yes, 4 nights|y'know|是吗|是不是|好不好|对了|对吧|好像|行不行|是？|."
    "|ok but not that one|yes?|not sure|好。。。|yes。。|yes . . .|是……",
}


@pytest.mark.parametrize("meaning", ANSWERS)
def test_an_answer_is_read_only_if_all_of_it_is_clear(meaning):
    assert [t for t in ANSWERS[meaning].split("|") if app.read_answer(t) is not meaning] == []


def test_prompts_begin_alike_under_one_system_prompt(file):
    with started(file) as assistant, watch() as calls:
        for turn in range(40):
            assistant.say("maya", "a", f"Museum {turn} opens at nine on weekdays. " * 6)
    assert {call.messages[0].text for call in calls} == {app.INSTRUCTIONS}
    assert repeated_share([call.messages for call in calls]) >= 0.6


def test_an_async_driver_runs_the_same_turns_on_an_async_database(file):
    async def serve():
        async with (
            AsyncSqliteSaver.from_conn_string(file) as saver,
            AsyncSqliteStore.from_conn_string(file) as store,
        ):
            await store.setup()
            database = app.Database(saver, store, None, lambda: None)
            assistant = app.Assistant(database, FakeChatModel(), get_embeddings("lexical"))
            for text in ["I live in Lisbon.", BOOK, "ok", "Forget where I live.", "yes"]:
                run, _ = await off_the_loop(app.begin_turn, assistant, "maya", "trip", text)
                await assistant.agent.ainvoke(**run)
                await off_the_loop(app.end_turn, assistant, "maya", run["config"])

    asyncio.run(serve())
    with started(file) as assistant:
        assert len(bookings(assistant)) == 1 and "Lisbon" not in repr(assistant.memories("maya"))
        assistant.say("maya", "home", "Hello.")
        assert app.list_threads(assistant.database.store, "maya") == ["home", "trip"]


def test_a_message_sent_again_under_its_id_is_stored_and_answered_once(file):
    with started(file, FakeChatModel([])) as failing, pytest.raises(ValueError, match="script"):
        failing.say("maya", "a", "Hello.", "key")
    with started(file, FakeChatModel(["One.", "Two."])) as assistant:
        sent = [("Hello.", "key"), ("Hello.", "key"), ("Bye.", None), ("Hello.", "key")]
        assert [assistant.say("maya", "a", *one) for one in sent] == ["One."] * 2 + ["Two.", "One."]
        assert len(stored(assistant, "maya", "a")) == 4
