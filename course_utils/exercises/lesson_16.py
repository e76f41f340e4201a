"""Exercises for lesson 16: langmem."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import convert_to_messages
from langgraph.store.base import BaseStore
from langgraph.store.memory import InMemoryStore
from pydantic import BaseModel

from course_utils.exercises.exercise import Exercise, Mistake, require, require_equal
from course_utils.models.embeddings import get_embeddings
from memory_kit.fake import FakeChatModel
from memory_kit.translation import tr

# The solutions import langmem themselves, and one of its dependencies warns the first time.
with warnings.catch_warnings():
    warnings.filterwarnings("ignore", message="Importing Send from langgraph.constants")
    from langmem.errors import ConfigurationError


@contextmanager
def template_errors() -> Iterator[None]:
    """langmem's error is no `Exception`, so `check` would let it out as a traceback."""
    try:
        yield
    except ConfigurationError as error:
        cause = str(error).partition(". Available keys")[0]
        raise Mistake(
            tr(
                "A namespace template was not filled. {cause}. Each label in braces must be "
                'exactly one key of config["configurable"].',
                cause=cause,
            )
        ) from error


def new_store() -> InMemoryStore:
    embeddings = get_embeddings("lexical")
    return InMemoryStore(index={"embed": embeddings, "dims": embeddings.dims})


def values(store: BaseStore, *namespace: str) -> list[str]:
    return [str(item.value) for item in store.search(namespace, limit=100)]


def build_agent(model: BaseChatModel, store: BaseStore) -> Any:
    from langmem import create_manage_memory_tool, create_search_memory_tool

    namespace = ("memories", "{org_id}", "{user_id}")
    tools = [create_manage_memory_tool(namespace), create_search_memory_tool(namespace)]
    return create_agent(model, tools, store=store)


@template_errors()
def verify_build_agent(answer: Any) -> None:
    store = new_store()
    agent = answer(FakeChatModel(), store)
    require(hasattr(agent, "invoke"), tr("build_agent must return the agent."))

    def turn(org_id: str, user_id: str, thread_id: str, text: str) -> str:
        config = {"configurable": {"org_id": org_id, "user_id": user_id, "thread_id": thread_id}}
        return str(agent.invoke({"messages": [("user", text)]}, config)["messages"])

    turn("fjord", "sam", "1", "I live in Bergen.")
    require(values(store), tr("Nothing was saved. The agent needs the manage tool and this store."))
    require(
        "Bergen" in turn("fjord", "sam", "2", "Where do I live?"),
        tr(
            "Sam's home was saved but not recalled in a new thread. The agent needs the search "
            "tool, on the same namespace."
        ),
    )
    require(
        "Bergen" not in turn("fjord", "kofi", "3", "Where do I live?"),
        tr("Kofi was shown his colleague's memory. The namespace needs {user_id}."),
    )
    require(
        "Bergen" not in turn("dune", "sam", "4", "Where do I live?"),
        tr("The other agency's Sam was shown this Sam's memory. The namespace needs {org_id}."),
    )


def update_profile(
    model: BaseChatModel, store: BaseStore, schema: type[BaseModel], user_id: str, text: str
) -> Any:
    from langmem import create_memory_store_manager

    manager = create_memory_store_manager(
        model,
        schemas=[schema],
        enable_inserts=False,
        namespace=("profile", "{user_id}"),
        store=store,
    )
    messages = [{"role": "user", "content": text}]
    manager.invoke({"messages": messages}, {"configurable": {"user_id": user_id}})
    # The manager returns only what it changed, so the profile comes from the store.
    items = store.search(("profile", user_id))
    return items[0].value["content"] if items else None


class Guest(BaseModel):
    """What we know about the user."""

    destination: str | None = None
    name: str | None = None
    diet: str | None = None


@template_errors()
def verify_update_profile(answer: Any) -> None:
    store = new_store()

    def tell(user_id: str, text: str) -> Any:
        return answer(FakeChatModel(), store, Guest, user_id, text)

    require(tell("ingrid", "Hello!") is None, tr("A greeting makes no profile, so return None."))
    first = tell("ingrid", "I'm Ingrid. I'm flying to Lima.")
    require(
        values(store, "profile", "ingrid"),
        tr(
            'Nothing is stored in ("profile", "ingrid"). Check the namespace template and the '
            "store."
        ),
    )
    expected = {"destination": "Lima", "name": "Ingrid", "diet": None}
    require(
        first == expected,
        tr(
            "Return the schema's fields alone, {expected}, not {first}.",
            expected=expected,
            first=first,
        ),
    )
    require_equal(
        tell("kofi", "I'm Kofi."),
        {"destination": None, "name": "Kofi", "diet": None},
        tr('A second user said "I\'m Kofi." This is the profile that came back for him.'),
    )
    tell("ingrid", "I'm flying to Quito.")
    require(
        len(values(store, "profile", "ingrid")) == 1,
        tr("Ingrid changed her plans and now has a second profile. Turn inserts off."),
    )
    require(
        tell("ingrid", "Thanks!") == expected | {"destination": "Quito"},
        tr("A message with no news must still return Ingrid's profile. Read it from the store."),
    )


def catch_up(model: BaseChatModel, store: BaseStore, conversations: list[tuple[str, Any]]) -> None:
    from langmem import create_memory_store_manager

    # A higher query_limit shows the model more memories, and searches by earlier messages too.
    manager = create_memory_store_manager(
        model, namespace=("memories", "{user_id}"), store=store, enable_deletes=True, query_limit=40
    )
    # One at a time, so that each conversation sees what the one before it stored.
    for user_id, messages in conversations:
        said = convert_to_messages(messages)
        # The search starts from the last message, and the assistant's "Okay." would find nothing.
        while said and said[-1].type != "human":
            said.pop()
        if said:
            manager.invoke({"messages": said}, {"configurable": {"user_id": user_id}})


def conversation(*texts: str) -> list[dict[str, str]]:
    """The user says each text, and the assistant answers "Okay." to each."""
    return [
        {"role": role, "content": content}
        for text in texts
        for role, content in (("user", text), ("assistant", "Okay."))
    ]


@template_errors()
def verify_catch_up(answer: Any) -> None:
    # More facts than one search returns, so that it matters what the manager searches by.
    hobbies = ["chess", "ferries", "opera", "pottery", "rowing", "tennis"]
    loves = " ".join(f"I love {hobby}." for hobby in hobbies)
    more = "I live in Bergen. I love jazz. I love fjords. I'm allergic to shellfish."
    day = [
        (
            "ingrid",
            conversation(loves, more),
        ),
        ("kofi", conversation("I live in Accra.")),
        ("ingrid", conversation("I'm allergic to shellfish.")),
        ("ingrid", conversation("I live in Oslo now. I love skiing.")),
        ("ingrid", conversation("Forget that I love jazz.")),
    ]
    store = new_store()
    answer(FakeChatModel(), store, day)
    hers, his = (" ".join(values(store, "memories", who)) for who in ("ingrid", "kofi"))
    require(
        his and "Accra" not in hers,
        tr('Each user\'s facts must be in their own ("memories", user_id) when catch_up returns.'),
    )
    facts = [*hobbies, "fjords", "shellfish", "skiing"]
    require_equal(
        [fact for fact in facts if fact in hers],
        facts,
        tr("Ingrid had four conversations, the first with two turns. These are her stored facts."),
    )
    search = tr(
        'The manager searches by the last message, here the assistant\'s "Okay.", '
        "and shows the model at most query_limit memories."
    )
    require(
        hers.count("shellfish") == 1,
        tr("Ingrid's allergy is stored twice. {search}", search=search),
    )
    require_equal(
        [city for city in ("Bergen", "Oslo") if city in hers],
        ["Oslo"],
        tr("Ingrid lived in Bergen, and later moved to Oslo. These are her homes in the store."),
    )
    require(
        "jazz" not in hers,
        tr(
            "Ingrid asked us to forget her love of jazz, and it is still stored. Turn deletes on, "
            "if you have not, and see that the search finds that memory."
        ),
    )


EXERCISES = {
    "16.1": Exercise(
        verify_build_agent,
        build_agent,
        hints=(
            "A namespace template may have more than one label in braces.",
            'Give both tools ("memories", "{org_id}", "{user_id}"), and give create_agent '
            "the tools and the store.",
        ),
    ),
    "16.2": Exercise(
        verify_update_profile,
        update_profile,
        hints=(
            "Build a store manager inside the function. Which switch keeps it to one record?",
            "The manager returns only what it changed. Read the profile from the store.",
            'After invoke, search ("profile", user_id). The fields are in item.value["content"].',
        ),
    ),
    "16.3": Exercise(
        verify_catch_up,
        catch_up,
        hints=(
            "One store manager can serve every user. One of its switches is off by default.",
            "Pass enable_deletes=True, and invoke it on each conversation in turn, with "
            '{"configurable": {"user_id": user_id}}.',
            "The manager searches by the last message. End each conversation on the user's last "
            "message, and raise query_limit.",
        ),
    ),
}
