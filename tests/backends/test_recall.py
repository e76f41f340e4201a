from datetime import datetime

import pytest
from langchain_core.messages import HumanMessage

from course_utils import ConversationMemory, get_embeddings, server
from tests.kit.opening import STORES


@pytest.mark.parametrize("kind", ["mysql", "mongodb"])
def test_a_large_message_is_recalled_and_forgotten(kind, require_server):
    require_server(kind)
    long = HumanMessage(
        " ".join(f"This is sentence {n} of the report." for n in range(2000)), id="1"
    )
    with server(kind) as running, STORES[kind](running.url) as store:
        memory = ConversationMemory(store, get_embeddings("lexical"))
        memory.add("u", [long, HumanMessage("I bought a kayak.", id="2")], datetime(2026, 1, 1))
        assert memory.search("u", "report", limit=1)[0].message == long
        memory.forget("u", ["2"])
        assert [turn.message for turn in memory.recall("u", "kayak", 10**6)] == [long]
        memory.forget("u")
        assert store.search(("recall",)) == []
