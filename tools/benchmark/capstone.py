"""Whether the finished assistant's storage grows linearly, and its prompts suit a cache."""

import json
from itertools import cycle, islice, pairwise, takewhile
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from langchain_core.messages.utils import count_tokens_approximately

from course_utils import FakeChatModel, data_path, get_embeddings, watch
from examples.travel_assistant import Assistant, open_database, shorten
from tools.benchmark.measure import report

# The thread's window is full before the first mark, and the marks are evenly spaced.
FIRST, SECOND, THIRD = 100, 200, 300


def repeated_share(prompts: list[list[Any]]) -> float:
    """The share of all tokens that lie in whole messages with which the last prompt began too."""

    def sent(message: Any) -> object:
        return message.type, message.content, getattr(message, "tool_calls", None)

    repeated = 0
    for last, prompt in pairwise(prompts):
        same = takewhile(lambda two: sent(two[0]) == sent(two[1]), zip(last, prompt, strict=False))
        repeated += count_tokens_approximately([message for message, _ in same])
    return repeated / sum(map(count_tokens_approximately, prompts))


def prefix(what: str, texts: list[str]) -> None:
    with TemporaryDirectory() as folder, open_database(f"{folder}/a.db") as database:
        assistant = Assistant(database, FakeChatModel(), get_embeddings("lexical"))
        with watch() as calls:
            for text in texts:
                if assistant.say("maya", "a", text).endswith("Answer yes or no."):
                    assistant.say("maya", "a", "no")
    share = repeated_share([call.messages for call in calls])
    print(
        f"The capstone's prompt tokens that repeat the last prompt's prefix, {len(texts)} {what}:"
        f" {share:.0%}; at least 60%: {'met' if share >= 0.6 else 'MISSED'}",
        flush=True,
    )


def run() -> None:
    chats = json.loads(data_path("a_year_of_chats.json").read_text("utf-8"))
    turns = [t for user in chats["users"] for c in user["conversations"] for t in c["turns"]]
    said = [turn["text"] for turn in turns if turn["speaker"] != "assistant"]
    said = list(islice(cycle(said), 300))
    prefix("turns of the sample chats", said[:100])
    threes = [shorten(" ".join(said[n : n + 3]), 1900) for n in range(0, 300, 3)]
    prefix("turns of three messages each", threes)

    sizes = {}
    with TemporaryDirectory() as folder:
        path = Path(folder, "assistant.db")
        with open_database(str(path)) as database:
            assistant = Assistant(database, FakeChatModel(), get_embeddings("lexical"))
            for turn in range(1, THIRD + 1):
                assistant.say("maya", "a", f"Museum {turn:03} opens at 9 on weekdays.")
                if turn in (FIRST, SECOND, THIRD):
                    database.scrub()  # Moves the log into the file, and drops free pages.
                    sizes[turn] = path.stat().st_size / 1e6
    report(
        f"The capstone's file, added by turns {SECOND + 1}-{THIRD} / by {FIRST + 1}-{SECOND}",
        sizes[THIRD] - sizes[SECOND],
        sizes[SECOND] - sizes[FIRST],
        at_most=1.05,
        unit="MB",
    )
