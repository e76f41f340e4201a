import asyncio
from contextlib import suppress
from types import ModuleType

import pytest
from langchain.agents import create_agent
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.base import InvalidNamespaceError, PutOp
from langgraph.store.memory import InMemoryStore

from course_utils import FakeChatModel
from tests.claims.small_graphs import THREAD, cells, request, tool_round, types


@pytest.fixture(scope="module")
def lesson():
    """Every cell but the demonstrations, which await at their top level, and their answers."""
    lesson = ModuleType("lesson_22")
    for cell in cells("22"):
        tags = set(cell.metadata.get("tags", []))
        if cell.cell_type == "code" and not tags & {"exercise", "answer"}:
            with suppress(SyntaxError):
                exec(cell.source, vars(lesson))
    return lesson


def new_chat(lesson, model, tools=(), history=()):
    agent = create_agent(model, tools, checkpointer=InMemorySaver(), store=InMemoryStore())
    if history:
        agent.update_state(THREAD, {"messages": history}, as_node="__start__")
    return lesson.Chat(agent, "maya", "maya-1")


def send(lesson, chat, id="m1"):
    async def turn():
        message = lesson.KeyedMessage(id=id, text="Hello again.")
        return [event async for event in lesson.take_turn(chat, message)]

    return asyncio.run(turn())


ASK, CALL = HumanMessage("Book a train."), request("book_train", city="Kyoto")
TWO_CALLS = AIMessage("", tool_calls=[{"name": "book", "args": {}, "id": id} for id in "ab"])
GARBLED = AIMessage("", invalid_tool_calls=[{"name": "book", "args": "{", "id": "a"}])


@pytest.mark.parametrize(
    ("history", "mended"),
    [
        ([], ""),
        ([ASK, CALL], "human ai tool"),
        ([ASK, CALL, HumanMessage("Hello?")], "human ai tool human"),
        ([ASK, TWO_CALLS, ToolMessage("Booked.", tool_call_id="a")], "human ai tool tool"),
        ([ASK, *tool_round("call"), CALL], "human ai tool ai tool"),
        ([ASK, GARBLED], "human ai tool"),
        ([ASK, GARBLED, HumanMessage("Hello?")], "human ai tool human"),
    ],
    ids=["new", "last", "buried", "half", "reused id", "garbled", "garbled and buried"],
)
def test_a_new_turn_closes_every_open_call(lesson, history, mended):
    chat = new_chat(lesson, FakeChatModel(), history=history)
    assert "reply" in send(lesson, chat)[-1]
    assert types(chat.agent.get_state(THREAD).values["messages"]) == f"{mended} human ai".split()


def test_a_retry_runs_an_unfinished_tool_again(lesson):
    runs = []

    @tool
    def book_train(city: str) -> str:
        """Book a train."""
        runs.append(city)
        if len(runs) == 1:
            raise ConnectionError
        return "Booked."

    chat = new_chat(lesson, FakeChatModel(script=[CALL, "Done."]), [book_train])
    with pytest.raises(ConnectionError):
        send(lesson, chat)
    assert send(lesson, chat)[-1] == {"reply": "Done."} and runs == ["Kyoto", "Kyoto"]


def test_an_agent_inside_a_tool_does_not_stream_to_the_user(lesson):
    @tool
    async def book_train(city: str) -> str:
        """Book a train."""
        await create_agent(FakeChatModel(script=["Private."])).ainvoke({"messages": city})
        return "Booked."

    *pieces, _ = send(lesson, new_chat(lesson, FakeChatModel(script=[CALL, "Done."]), [book_train]))
    assert "".join(piece["token"] for piece in pieces) == "Done."


def test_a_long_transcript_comes_back_whole_and_in_order(lesson):
    async def read():
        async with lesson.AsyncSqliteStore.from_conn_string(":memory:") as store:
            await store.abatch([PutOp(("turns",), str(n), {"at": n}) for n in range(250)])
            return await lesson.oldest_first(store, ("turns",))

    assert [item.value["at"] for item in asyncio.run(read())] == list(range(250))


def test_an_email_address_will_not_do_as_a_user_id(lesson):
    chat = new_chat(lesson, FakeChatModel())
    chat.user_id = "maya@example.com"
    with pytest.raises(InvalidNamespaceError):
        send(lesson, chat)
