import warnings

import pytest
from langchain.agents import create_agent
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore
from pydantic import BaseModel

from memory_kit import FakeChatModel

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", message="Importing Send from langgraph.constants")
    import langmem

SPACE = ("notes", "{owner}")


class Patient(BaseModel):
    name: str | None = None
    city: str | None = None
    age: int | None = None
    allergies: list[str] = []
    hobbies: list[str] | None = None
    blood_group: str | None = None


class Contact(BaseModel):
    name: str
    relationship: str
    city: str | None = None


class Case(BaseModel):
    observation: str
    thoughts: str
    action: str
    result: str


def config(owner, thread="t"):
    return {"configurable": {"owner": owner, "thread_id": thread}}


def held(store, owner="ines"):
    return {item.key: item.value["content"] for item in store.search(("notes", owner), limit=99)}


def managed(*texts, store=None, owner="ines", **options):
    store = store or InMemoryStore()
    manager = langmem.create_memory_store_manager(
        FakeChatModel(), namespace=SPACE, store=store, **options
    )
    for text in texts:
        manager.invoke({"messages": [{"role": "user", "content": text}]}, config(owner))
    return list(held(store, owner).values())


def agent_on(store, *extra, system=None, **options):
    tools = [
        langmem.create_manage_memory_tool(SPACE, **options),
        langmem.create_search_memory_tool(SPACE),
        *extra,
    ]
    agent = create_agent(
        FakeChatModel(), tools, system_prompt=system, store=store, checkpointer=InMemorySaver()
    )
    return lambda text, thread, owner="ines": (
        agent.invoke({"messages": [("user", text)]}, config(owner, thread))["messages"][-1].text
    )


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["Hello!", "Where is Graz?"], []),
        (["I live in Cork.", "I live in Cork.", "Thanks!"], ["The user lives in Cork."]),
        (["I live in Cork.", "I moved to Graz."], ["The user lives in Graz."]),
        (["I like jazz.", "I like figs."], ["The user likes figs.", "The user likes jazz."]),
        (["I like jazz and figs.", "I no longer like jazz."], ["The user likes figs."]),
        (
            ["I live in Cork. Sorry, I meant Graz."],
            ['The user said "I live in Cork. Sorry, I meant Graz".'],
        ),
        (
            ["My aunt is 70. She likes figs."],
            ['The user said "My aunt is 70. She likes figs".'],
        ),
        (["I enjoy jazz and figs.", "Forget that I love jazz and figs."], []),
        (["I'm vegetarian.", "I'm not vegetarian any more."], []),
        (["I like jazz.", "I don't like jazz any longer."], []),
        (["I work at Acme.", "I quit my job at Acme"], []),
        (["I work at Acme.", "I resigned from Acme last week."], []),
        (["I like jazz.", "I hate jazz."], ["The user dislikes jazz."]),
        (["I have a kiwi allergy.", "Please forget my kiwi allergy."], []),
        (["I live in Cork. Forget where I live."], []),
        (["I like jazz.", "Forget it.", "Don't forget I like jazz."], ["The user likes jazz."]),
        (["I like jazz. I run marathons.", "Forget everything about me."], []),
        (["I run marathons."] * 2, ['The user said "I run marathons".']),
        (["Remember that the gate opens at 6.", "Forget about the gate."], []),
        (
            ["I live in Cork. My brother lives in Quito.", "Forget where I live."],
            ['The user said "My brother lives in Quito".'],
        ),
        (["我住在成都。", "我住在成都。", "我搬到了西安。"], ["用户住在西安。"]),
        (["我喜欢围棋。我对虾过敏。", "我不再喜欢围棋了。"], ["用户对虾过敏。"]),
        (["我喜欢靠过道的座位", "其实我现在更喜欢靠窗的座位"], ["用户偏好靠窗的座位。"]),
        (["我喜欢围棋", "其实我更喜欢靠窗的座位"], ["用户偏好靠窗的座位。", "用户喜欢围棋。"]),
        (["I like red wine.", "I prefer white wine now."], ["The user prefers white wine."]),
        (["我对虾过敏。", "请忘记我对虾过敏。"], []),
    ],
)
def test_a_collection_holds_what_is_true_once(texts, expected):
    assert sorted(m["content"] for m in managed(*texts, enable_deletes=True)) == expected


def test_a_denial_makes_the_agent_find_the_old_memory_and_delete_it():
    say = agent_on(store := InMemoryStore())
    say("I work at Acme.", "1")
    assert held(store)
    say("I quit my job at Acme.", "2")
    assert not held(store)


def test_with_deletes_off_a_retraction_is_a_patch():
    assert managed("I like jazz.", "I no longer like jazz.") == [
        {"content": "The user does not like jazz."}
    ]


def test_a_patch_keeps_the_id_and_the_rest_of_the_memory():
    manager = langmem.create_memory_manager(FakeChatModel())
    existing = [("m1", "Memory", {"content": "Lives in Cork. Plays the oboe."})]
    messages = [("user", "I moved to Graz."), ("ai", "I like Vienna. You live in Linz.")]
    (memory,) = manager.invoke({"messages": messages, "existing": existing, "max_steps": 3})
    assert (memory.id, memory.content.content) == ("m1", "The user lives in Graz. Plays the oboe.")


def test_a_profile_is_one_record_with_no_invented_value():
    texts = [
        "I'm Ines and I live in Cork. I'm allergic to kiwi and soy.",
        "Thanks!",
        "I moved to Graz. I'm 41. I like chess. My brother lives in Quito.",
        "I'm no longer allergic to soy. I'm allergic to eggs.",
    ]
    expected = Patient(
        name="Ines", city="Graz", age=41, allergies=["kiwi", "eggs"], hobbies=["chess"]
    )
    assert managed(*texts, schemas=[Patient], enable_inserts=False) == [expected.model_dump()]


def test_a_profile_is_patched_and_cleared_in_chinese():
    texts = ["我叫李雷。我住在成都。", "我对虾过敏。", "忘记我住在哪里。"]
    assert managed(*texts, schemas=[Patient], enable_inserts=False) == [
        Patient(name="李雷", allergies=["虾"]).model_dump()
    ]


def test_a_contact_is_not_filled_with_the_users_facts():
    assert managed("I'm Ines and I live in Cork.", schemas=[Contact]) == []


CHANGES = [
    ("I prefer aisle seats", "Actually I prefer window seats now", "window"),
    ("I prefer tea.", "Actually, I prefer coffee.", "coffee"),
    ("I have two kids", "Actually I have three kids", "three"),
    ("My son is 7.", "My son is 8 now.", "8"),
    ("我有两个孩子。", "其实我有三个孩子。", "三个"),
    ("我喜欢靠过道的座位。", "其实我现在喜欢靠窗的座位。", "靠窗"),
    ("I'm allergic to kiwi.", "Delete my allergy", None),
    ("I'm allergic to kiwi.", "Could you remove my allergies from your memory?", None),
    ("I prefer aisle seats.", "Erase my seat preference.", None),
    ("I live in Cork.", "Wipe my data.", None),
    ("我对虾过敏。", "删除我的过敏信息。", None),
]


@pytest.mark.parametrize("threads", ["", "11", "12"])
@pytest.mark.parametrize(("old", "new", "left"), CHANGES)
def test_a_change_or_a_wish_to_forget_ends_the_old_memory(old, new, left, threads):
    say = agent_on(store := InMemoryStore())
    for text, thread in zip((old, new), threads, strict=False):
        say(text, thread)
    found = list(held(store).values()) if threads else managed(old, new, enable_deletes=True)
    assert [str(left) in str(memory) for memory in found] == ([True] if left else [])


@pytest.mark.parametrize("wish", ["Forget that", "忘掉刚才那句。"])
def test_forget_that_deletes_a_managers_only_memory(wish):
    assert managed("I have two kids.", wish, enable_deletes=True) == []


def test_forget_that_means_the_last_thing_said_and_is_never_a_guess():
    say = agent_on(store := InMemoryStore())
    for text in ("I live in Cork.", "I like figs.", "I like jazz.", "Forget that."):
        say(text, "1")
    assert "deleted none" in say("Forget that.", "2")
    assert sorted(held(store).values()) == ["The user likes figs.", "The user lives in Cork."]


def test_a_wish_to_forget_does_not_reach_what_is_said_after_it():
    manager = langmem.create_memory_store_manager(
        FakeChatModel(), namespace=SPACE, store=(store := InMemoryStore()), enable_deletes=True
    )
    said = ["I like jazz.", "Forget that.", "I like jazz.", "I like figs.", "Forget that."]
    for end in range(1, len(said) + 1):
        messages = [{"role": "user", "content": text} for text in said[:end]]
        manager.invoke({"messages": messages}, config("ines"))
    assert list(held(store).values()) == [{"content": "The user likes jazz."}]


def test_an_episode_quotes_the_conversation():
    texts = ["My printer jams.", "Fan the paper first.", "That fixed it."]
    messages = list(zip(["user", "ai", "user"], texts, strict=True))
    manager = langmem.create_memory_manager(FakeChatModel(), schemas=[Case])
    (memory,) = manager.invoke({"messages": messages})
    assert memory.content == Case(
        observation=texts[0], thoughts="", action=texts[1], result=texts[2]
    )
    assert manager.invoke({"messages": messages, "existing": [memory]}) == [memory]


def test_a_manager_keeps_two_users_apart():
    store = InMemoryStore()
    managed("I live in Cork.", store=store)
    managed(
        "I live in Oslo.", "Forget where I live.", store=store, owner="olu", enable_deletes=True
    )
    assert (len(held(store)), held(store, "olu")) == (1, {})


@pytest.mark.parametrize(
    ("told", "asked", "moved", "forget", "old", "new"),
    [
        (
            "I live in Cork.",
            "Where do I live?",
            "I moved to Graz.",
            "Forget where I live.",
            "Cork",
            "Graz",
        ),
        ("我住在成都。", "我住在哪里？", "我搬到了西安。", "忘记我住在哪里。", "成都", "西安"),
    ],
)
def test_the_tools_create_recall_update_and_delete(told, asked, moved, forget, old, new):
    store = InMemoryStore()
    say = agent_on(store)
    assert old in say(told, "1")
    (key,) = held(store)
    assert old in say(asked, "2")
    assert old not in say(asked, "3", "olu")
    assert new in say(moved, "4")
    assert list(held(store)) == [key]
    assert new in say(asked, "5")
    say(forget, "6")
    assert held(store) == {}


def test_the_tool_keeps_to_its_permitted_actions():
    say = agent_on(store := InMemoryStore(), actions_permitted=("create",))
    say("I like jazz.", "1")
    assert "I cannot" in say("Forget that I like jazz.", "1")
    assert list(held(store).values()) == ["The user likes jazz."]


def test_other_tools_still_run():
    @tool
    def get_weather(city: str) -> str:
        """Get the weather in a city."""
        return f"Hail in {city}"

    store = InMemoryStore()
    assert "Hail in Oslo" in agent_on(store, get_weather)(
        "I like figs. What's the weather in Oslo?", "1"
    )
    assert list(held(store).values()) == ["The user likes figs."]


@pytest.mark.parametrize(
    ("said", "feedback", "added"),
    [
        ("Fix my loop.", "Show the code first.", "\nShow the code first."),
        ("Fix my loop.", {"score": 0, "comment": "先给代码。"}, "\n先给代码。"),
        ("Too long. Always use bullets.", None, "\nAlways use bullets."),
        ("Fix my loop.", "Be kind.", ""),
    ],
)
def test_the_optimiser_adds_only_what_it_was_told(said, feedback, added):
    optimiser = langmem.create_prompt_optimizer(FakeChatModel(), kind="prompt_memory")
    prompt = "You tutor {student}. Be kind."
    trajectories = [([{"role": "user", "content": said}], feedback)]
    assert optimiser.invoke({"trajectories": trajectories, "prompt": prompt}) == prompt + added


def test_a_lone_capitalised_word_does_not_replace_a_stored_name():
    texts = ["My name is Ines.", "I'm Wolof."]
    assert managed(*texts, schemas=[Patient], enable_inserts=False)[0]["name"] == "Ines"
    assert sorted(memory["content"] for memory in managed(*texts, enable_deletes=True)) == [
        'The user said "I\'m Wolof".',
        "The user's name is Ines.",
    ]


class Triple(BaseModel):
    subject: str
    predicate: str
    object: str


def test_triples_are_patched_and_removed():
    texts = ["I live in Cork and I like jazz.", "I live in Graz.", "I no longer like jazz."]
    found = managed(*texts, schemas=[Triple], enable_deletes=True)
    assert found == [{"subject": "user", "predicate": "home", "object": "Graz"}]


def test_the_tool_keeps_to_its_schema_and_permitted_actions():
    store = InMemoryStore()
    say = agent_on(store, schema=Triple, actions_permitted=("create",))
    say("I like jazz.", "1")
    say("Forget that I like jazz.", "1")
    assert [triple["object"] for triple in held(store).values()] == ["jazz"]


def test_the_tool_updates_by_an_id_in_the_system_prompt_or_a_receipt():
    store, key = InMemoryStore(), "0b9f5a52-3c1e-4d7a-9a55-2f6f0c1d8e44"
    store.put(("notes", "ines"), key, {"content": "The user works at Acme."})
    say = agent_on(store, system=f"Memories:\n[{key}] The user works at Acme.")
    for text in ("I work at Initech.", "I live in Cork.", "I live in Graz."):
        say(text, "1")
    assert held(store)[key] == "The user works at Initech."
    assert sorted(held(store).values()) == ["The user lives in Graz.", held(store)[key]]
