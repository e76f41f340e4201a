"""Taking a turn once, however often it is sent, and reading the turns back.

Each is logged in the store under its idempotency key: before it runs, and again with its reply.
The log lies in the user's namespace, so the assistant's erasing and forgetting reach it.
"""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from fastapi import HTTPException

from memory_kit.recall import off_the_loop

from ..travel_assistant import (
    Assistant,
    ask_approval,
    begin_turn,
    digest,
    end_turn,
    thread_config,
)

Emit = Callable[[str, dict[str, Any]], None]


def log_of(user_id: str) -> tuple[str, ...]:
    return ("users", digest(user_id), "exchanges")


def approval_id(state: Any) -> str | None:
    """What a thread waits on, named by the message that made the calls."""
    return str(state.values["messages"][-1].id) if state.interrupts else None


@dataclass
class Turn:
    """Its caller holds the user's lock. `begin` and `end` block, so they run in a thread."""

    assistant: Assistant
    user_id: str
    thread: str
    key: str
    text: str
    approval: str | None = None  # If it is given, the text may answer nothing else.

    def __post_init__(self) -> None:
        self.config, self.id = thread_config(self.user_id, self.thread), digest(self.key)
        self.thread_key = self.config["configurable"]["thread_id"]
        self.store = self.assistant.database.store

    async def take(self, emit: Emit, door: asyncio.Semaphore) -> dict[str, Any]:
        # Let in all at once, a crowd would move in step, and all wait for the model together.
        async with door:
            begun = asyncio.create_task(off_the_loop(self.begin))
            await asyncio.wait([begun], timeout=0.5)  # A slow one does not keep the others out.
        record, run, reply = await begun
        emit("start", {})
        replies: list[Any] = []
        if run:
            agent = self.assistant.agent
            async for mode, part in agent.astream(**run, stream_mode=["messages", "updates"]):
                if mode == "updates":
                    replies += part["model"]["messages"] if "model" in part else []
                elif part[1]["langgraph_node"] == "model" and part[0].text:
                    emit("token", {"text": str(part[0].text)})
        if run and not record["answers"] and len(replies) == 1 and not replies[0].tool_calls:
            # With no tool there can be no order or question, so nothing needs reading back.
            record |= {"reply": reply + replies[0].text, "asks": None, "done": True}
            await self.store.aput(log_of(self.user_id), self.id, record)
        elif not record["done"]:
            record = await off_the_loop(self.end, record, bool(run), reply)
        return {"reply": record["reply"], "approval": record["asks"]}

    def begin(self) -> tuple[dict[str, Any], dict[str, Any] | None, str]:
        sent = {"thread": self.thread_key, "text": self.text}
        if earlier := self.store.get(log_of(self.user_id), self.id):
            record = earlier.value
            if record | sent != record or self.approval not in (None, record["answers"]):
                raise HTTPException(422, "That Idempotency-Key was used for another request.")
            if record["done"]:
                return record, None, ""
        state = self.assistant.agent.get_state(self.config)
        waiting = approval_id(state)
        if not earlier:
            if self.approval not in (None, waiting):
                raise HTTPException(409, "That approval is not waiting for an answer.")
            record = sent | {"answers": waiting, "at": time.time(), "reply": "", "done": False}
            self.store.put(log_of(self.user_id), self.id, record)

        # A "yes" that is sent again must not approve the next thing, or become a new message.
        moved_on = record["answers"] != waiting
        message_id = record["answers"] if moved_on and record["answers"] else self.id
        run, reply = begin_turn(
            self.assistant, self.user_id, self.thread, self.text, message_id, state
        )
        if run and moved_on:
            if any(message.id == message_id for message in state.values.get("messages", [])):
                raise HTTPException(
                    503, "Your answer is saved but not yet acted on: send it again."
                )
            raise HTTPException(409, "The thread has moved on since that was first sent.")
        return record, run, reply

    def end(self, record: dict[str, Any], ran: bool, reply: str) -> dict[str, Any]:
        if ran:
            reply += end_turn(self.assistant, self.user_id, self.config)
        asks = approval_id(self.assistant.agent.get_state(self.config))
        # Read again, since this very turn may have erased the log, or taken words out of it.
        logged = self.store.get(log_of(self.user_id), self.id)
        record = (logged.value if logged else record) | {"reply": reply, "asks": asks, "done": True}
        if logged:
            self.store.put(log_of(self.user_id), self.id, record)
        return record


def transcript(assistant: Assistant, user_id: str, thread: str) -> dict[str, Any]:
    """A thread's turns, oldest first, and the approval that it waits on. It blocks."""
    store, threads = assistant.database.store, ("users", digest(user_id), "threads")
    # A thread whose name was never stored goes by its key.
    if not (known := store.get(threads, digest(user_id, thread)) or store.get(threads, thread)):
        raise HTTPException(404, "You have no thread of that name.")
    found = store.search(log_of(user_id), filter={"thread": known.key}, limit=1_000_000)
    turns = {item.key: item.value for item in found}

    # Turns from the terminal are only in the checkpoints, each of which has the latest few.
    config, at, question = {"configurable": {"thread_id": known.key}}, 0.0, {}
    for saved in reversed(list(assistant.database.saver.list(config))):
        for message in saved.checkpoint["channel_values"].get("messages", []):
            if message.type == "human":
                new = {"text": message.text, "reply": "", "at": at, "terminal": True}
                question = turns.setdefault(message.id, new)
                at = max(at, question["at"])
            elif message.type == "ai" and question.get("terminal") and not message.tool_calls:
                question["reply"] = question["reply"] or message.text

    state = assistant.agent.get_state(config)
    return {
        "turns": [
            {"text": turn["text"], "reply": turn["reply"] or None}
            for turn in sorted(turns.values(), key=lambda turn: turn["at"])
        ],
        "approval": approval_id(state),
        "question": ask_approval(assistant, user_id, state) or None,
    }
