"""What a reply of the fake model costs."""

import itertools
from collections.abc import Callable, Sequence

from langchain_core.language_models import BaseChatModel, FakeListChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage

from memory_kit.fake import FakeChatModel
from tools.benchmark.measure import median_seconds, report

OPENING = "My name is Ingrid and I live in Bergen. I am planning a trip for the spring."
CHAT = (
    "That is a fine time to travel. Trains are quiet and most hotels have rooms.",
    "We looked at a few places near the old harbour, but the reviews were bad.",
    "The streets behind the station are calmer, and the walk takes ten minutes.",
    "I think I would rather be near the station, as my train gets in very late.",
)
FACTS = (CHAT[0], "I love jazz. I hate queues. I am allergic to nuts. My seat is by the aisle.")
ROUNDS = 15
_serial = itertools.count()


def _reply(
    model: BaseChatModel, size: int, calls: int, chat: Sequence[str], question: str
) -> Callable[[], object]:
    def prompt() -> list[BaseMessage]:
        # The answer lies in the first message, so the whole prompt must be read. No two
        # messages are alike, so a cache cannot help.
        texts = [OPENING, *itertools.islice(itertools.cycle(chat), size - 2)]
        kinds = itertools.cycle((HumanMessage, AIMessage))
        earlier = [next(kinds)(f"{next(_serial):07}. {text}"[:80].ljust(80)) for text in texts]
        return [*earlier, HumanMessage(question.ljust(80))]

    prompts = [prompt() for _ in range(ROUNDS * calls)]
    return lambda: model.invoke(prompts.pop())


def run() -> None:
    fake = FakeChatModel(context_window=1_000_000)
    listed = FakeListChatModel(responses=["You live in Bergen."])
    ordinary = (CHAT, "Where do I live?")
    cases = {
        "ordinary chat": ordinary,
        "four facts in each user message": (FACTS, "What do I like?"),
        "quoting a sentence": (CHAT, "When does my train get in?"),
        "summarising": (CHAT, "Summarise our conversation."),
    }
    for name, case in cases.items():
        jobs = (_reply(model, 20, 50, *case) for model in (fake, listed))
        ours, theirs = median_seconds(*jobs, rounds=ROUNDS, calls=50)
        report(f"Reply to 20 messages, {name} / FakeListChatModel", ours, theirs, at_most=5)
    jobs = (_reply(fake, size, 1, *ordinary) for size in (2000, 200))
    long, short = median_seconds(*jobs, rounds=ROUNDS)
    report("Time per message at 2,000 messages / at 200", long / 2000, short / 200, at_most=1.25)
