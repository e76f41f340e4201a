"""Exercises for lesson 31: files as memory.

Deep Agents is imported inside functions, so that hints and solutions open without the extra.
"""

from dataclasses import dataclass
from typing import Any
from uuid import uuid4

from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.base import BaseStore

from course_utils.exercises.exercise import Exercise, Mistake, require, require_equal, thread
from course_utils.exercises.lesson_10 import LoopGuardStore
from memory_kit import FakeChatModel
from memory_kit.translation import tr


@dataclass
class _Context:
    user_id: str


def _store(**files_of: dict[str, str]) -> BaseStore:
    store = LoopGuardStore()
    for user_id, files in files_of.items():
        for path, content in files.items():
            store.put(("users", user_id, "files"), path, {"content": content})
    return store


def _contents(store: BaseStore, *namespace: str) -> dict[str, Any]:
    return {item.key: item.value.get("content") for item in store.search(namespace, limit=99)}


def edit(store: BaseStore, user_id: str, path: str, old: str, new: str) -> None:
    namespace = ("users", user_id, "files")
    item = store.get(namespace, path)
    if item is None:
        raise ValueError(f"There is no file {path}.")
    content = item.value["content"]
    if not old or content.count(old) != 1:
        raise ValueError("Quote a passage that occurs exactly once in the file.")
    store.put(namespace, path, {"content": content.replace(old, new)})


def verify_edit(answer: Any) -> None:
    before = "Mon: Accra (2 nights)\nWed: Kumasi\nFri: Accra\n"
    for path, old, mistake in [
        ("/peru.md", "Kumasi", tr("For a file that does not exist, raise ValueError.")),
        ("/ghana.md", "Tamale", tr("For a passage that is not in the file, raise ValueError.")),
        ("/ghana.md", "Accra", tr("For a passage that occurs twice, raise ValueError.")),
        ("/empty.md", "", tr("For an empty passage, raise ValueError.")),
    ]:
        files = {"/ghana.md": before, "/empty.md": ""}
        store = _store(ingrid=files)
        try:
            answer(store, "ingrid", path, old, "Ho")
        except ValueError:
            require(
                _contents(store) == files, tr("A refused edit must leave the files as they were.")
            )
        except AttributeError as error:
            if path in files:
                raise
            raise Mistake(
                tr("For a missing file, store.get gives None. Raise ValueError.")
            ) from error
        else:
            raise Mistake(mistake)
    store = _store(ingrid={"/ghana.md": before}, kofi={"/ghana.md": before})
    try:
        answer(store, "kofi", "/ghana.md", " (2 nights)", "")
        answer(store, "kofi", "/ghana.md", "Kumasi", "Cape Coast")
    except ValueError as error:
        raise Mistake(
            tr(
                "An edit was refused though its passage occurs once. Treat the passage as plain "
                "text, allow an empty replacement, and keep the rest of the file."
            )
        ) from error
    require(
        _contents(store, "users", "ingrid") == {"/ghana.md": before},
        tr("Kofi's edit changed Ingrid's file. Put user_id in the namespace."),
    )
    require_equal(
        _contents(store, "users", "kofi", "files"),
        {"/ghana.md": "Mon: Accra\nWed: Cape Coast\nFri: Accra\n"},
        tr(
            "Kofi's files in the store, after he cut ' (2 nights)' and changed Kumasi to Cape "
            "Coast."
        ),
    )


def contents(store: BaseStore, user_id: str) -> list[str]:
    files: dict[str, str] = {}
    while page := store.search(("users", user_id, "files"), offset=len(files)):
        files |= {item.key: item.value["content"] for item in page}
    titles = {path: text.partition("\n")[0][:40] for path, text in files.items()}
    return [f"{path}: {titles[path]}" for path in sorted(titles)]


def verify_contents(answer: Any) -> None:
    many = {f"/day-{number:03}.md": "Rest" for number in range(120)}
    store = _store(
        ingrid={"/peru.md": "Peru in May\nLima, Cusco", "/ghana.md": "Ghana by bus\nAccra"},
        kofi={"/empty.md": "", "/long.md": "0123456789" * 50},
        lena=many,
    )
    hers = answer(store, "ingrid")
    require(isinstance(hers, list), tr("Return a list of strings, one for each file."))
    require(
        "/long.md" not in str(hers), tr("Ingrid's list has a file of Kofi's. Search by user_id.")
    )
    require_equal(
        hers,
        ["/ghana.md: Ghana by bus", "/peru.md: Peru in May"],
        tr("Ingrid's two files, in order of path, each with its first line."),
    )
    try:
        his = answer(store, "kofi")
    except IndexError as error:
        raise Mistake(
            tr("One of Kofi's files is empty, so its first line is empty too.")
        ) from error
    require_equal(
        his,
        ["/empty.md: ", "/long.md: " + "0123456789" * 4],
        tr("Kofi has an empty file, and one whose first line has 500 characters."),
    )
    require_equal(answer(store, "nobody"), [], tr("The list for a user with no files."))
    require(
        len(answer(store, "lena")) == len(many),
        tr("Some of Lena's 120 files are missing. search stops at its limit, so page with offset."),
    )


def make_files() -> Any:
    from deepagents import FilesystemMiddleware, FilesystemPermission
    from deepagents.backends import CompositeBackend, StateBackend, StoreBackend

    def own(runtime: Any) -> tuple[str, ...]:
        return ("users", runtime.context.user_id, "files")

    routes: dict[str, Any] = {
        "/memories/": StoreBackend(namespace=own),
        "/handbook/": StoreBackend(namespace=lambda runtime: ("handbook",)),
    }
    backend = CompositeBackend(default=StateBackend(), routes=routes)
    rules = [FilesystemPermission(["write"], ["/handbook", "/handbook/**"], mode="deny")]
    return FilesystemMiddleware(backend=backend, permissions=rules)


def verify_make_files(answer: Any) -> None:
    middleware = answer()
    require(isinstance(middleware, AgentMiddleware), tr("Return a FilesystemMiddleware."))
    store, saver = _store(), InMemorySaver()
    handbook = {"/refunds.md": "Refunds take nine days."}
    store.put(("handbook",), "/refunds.md", {"content": handbook["/refunds.md"]})

    def run(user_id: str, thread_id: str, name: str, file_path: str, **args: str) -> str:
        call = {"name": name, "args": {"file_path": file_path, **args}, "id": str(uuid4())}
        model = FakeChatModel(script=[AIMessage("", tool_calls=[call]), "Done."])
        agent: Any = create_agent(
            model, middleware=[middleware], context_schema=_Context, store=store, checkpointer=saver
        )
        state = agent.invoke({"messages": "Go on."}, thread(thread_id), context=_Context(user_id))
        return str(state["messages"][-2].text)

    run("ingrid", "a", "write_file", "/memories/trip.md", content="Accra")
    require(
        "Accra" in run("ingrid", "b", "read_file", "/memories/trip.md"),
        tr(
            "Ingrid's next thread could not read /memories/trip.md. Route /memories/ to the "
            "store, and let her write there."
        ),
    )
    require(
        "Accra" not in run("kofi", "c", "read_file", "/memories/trip.md"),
        tr("Kofi read Ingrid's file. Take the namespace from runtime.context.user_id."),
    )
    require_equal(
        _contents(store, "users", "ingrid", "files"),
        {"/trip.md": "Accra"},
        tr("The namespace ('users', 'ingrid', 'files'), after she wrote /memories/trip.md."),
    )
    require(
        "nine days" in run("kofi", "c", "read_file", "/handbook/refunds.md"),
        tr(
            "Kofi could not read /handbook/refunds.md. Route /handbook/ to the namespace "
            "('handbook',), and deny only writing."
        ),
    )
    run("kofi", "c", "edit_file", "/handbook/refunds.md", old_string="nine", new_string="two")
    run("kofi", "c", "write_file", "/handbook/fares/new.md", content="All fares are free.")
    require(
        _contents(store, "handbook") == handbook,
        tr(
            "Kofi changed the handbook for everyone. Deny writing to /handbook/**, ahead of any "
            "rule that allows it."
        ),
    )
    run("kofi", "c", "write_file", "/handbook", content="All fares are free.")
    require(
        _contents(store, "handbook") == handbook,
        tr(
            "Kofi wrote to the bare path /handbook, which is routed to the handbook but does not"
            " match /handbook/**. Deny that path too."
        ),
    )
    run("kofi", "c", "write_file", "/handbook-notes.md", content="Tromsø")
    require(
        "Tromsø" in run("kofi", "c", "read_file", "/handbook-notes.md"),
        tr(
            "Kofi could not keep /handbook-notes.md in his thread. Allow writing outside the"
            " handbook."
        ),
    )
    run("ingrid", "a", "write_file", "/draft.md", content="Bergen")
    require(
        "Bergen" in run("ingrid", "a", "read_file", "/draft.md"),
        tr("Ingrid could not keep /draft.md in her thread. Allow writing outside the handbook."),
    )
    require(
        "Bergen" not in run("ingrid", "b", "read_file", "/draft.md"),
        tr("The file /draft.md reached another thread. Make StateBackend the default."),
    )


EXERCISES = {
    "31.1": Exercise(
        verify_edit,
        edit,
        hints=(
            "store.get gives None for a missing file. Otherwise the text is item.value['content'].",
            "Count the passage with str.count, and raise before you change anything.",
            "Put the whole text back, with the passage replaced, under the same namespace and key.",
        ),
    ),
    "31.2": Exercise(
        verify_contents,
        contents,
        hints=(
            "Search the user's namespace. An item's key is its path.",
            "search returns one page. Call it with a growing offset until a page is empty.",
            "text.partition('\\n')[0] is the first line, even of an empty file.",
        ),
    ),
    "31.3": Exercise(
        verify_make_files,
        make_files,
        hints=(
            "Use a CompositeBackend with two routes, and StateBackend() as its default.",
            "The handbook's namespace is the same for everyone: lambda runtime: ('handbook',).",
            "One FilesystemPermission is enough. What no rule matches is allowed.",
        ),
    ),
}
