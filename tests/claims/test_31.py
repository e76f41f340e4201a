import asyncio
import sys

import nbformat
import pytest
from deepagents import FilesystemMiddleware, MemoryMiddleware, create_deep_agent
from deepagents.backends import StoreBackend
from deepagents.middleware.memory import MEMORY_SYSTEM_PROMPT
from langchain.agents import create_agent
from langchain_core.exceptions import ContextOverflowError
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore

from course_utils import FakeChatModel, watch
from course_utils.notes.extras import needing_deepagents
from tests.claims.small_graphs import THREAD, cells, definitions, said
from tests.lessons import run_lesson

HERS = ("users", "maya", "files")


@pytest.fixture(scope="module")
def lesson():
    names = "numbers PLAN JAPAN NOTES WORDING TIMETABLE backend rules files fresh"
    return definitions("31", *names.split())


def write(lesson, path, content="Text"):
    return lesson.call("write_file", file_path=path, content=content)


def fetch(lesson, middleware, size):
    @tool
    def get_page() -> str:
        """Get a page."""
        return "123456789\n" * (size // 10) + "x" * (size % 10)

    parts = {**lesson.with_empty_memory(middleware), "tools": [get_page]}
    return parts, lesson.turn(parts, "Go on.", lesson.call("get_page"), thread_id="maya-1")


def test_without_the_extra_one_line_says_what_to_run_and_help_still_opens(tmp_path):
    hide = "import sys; sys.modules['deepagents'] = None"
    first = next(cell for cell in cells("31") if cell.cell_type == "code")
    ask = "print(hint('31.3'), solution('31.3'), check('31.3', lambda: None))"
    new = nbformat.v4.new_code_cell
    notebook = nbformat.v4.new_notebook(cells=[new(hide), first, new(ask)])
    env = {"JPY_SESSION_NAME": "31_files_as_memory.ipynb"}
    _, imports, help = run_lesson(notebook, tmp_path, env, allow_errors=True).cells
    (error,) = imports.outputs
    (line,) = error.traceback
    assert "\n" not in line
    assert "`uv sync`" in line and "`pip install -e '.[deepagents]'`" in line
    assert "--from 'langgraph-memory-course[deepagents] @ git+URL'" in line
    assert "Hint 1 of 3" in help.outputs[0].text and "def make_files" in help.outputs[0].text


def test_another_missing_module_is_not_blamed_on_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "wcmatch", None)
    with pytest.raises(ModuleNotFoundError, match="wcmatch"), needing_deepagents():
        import wcmatch  # noqa: F401


def test_with_no_backend_a_file_lasts_as_long_as_its_thread(lesson):
    parts = lesson.with_empty_memory(FilesystemMiddleware())
    lesson.turn(parts, "Go on.", write(lesson, "/a.md"), thread_id="one")

    def read(thread_id):
        request = lesson.call("read_file", file_path="/a.md")
        return lesson.turn(parts, "Go on.", request, thread_id=thread_id)["messages"][-2].status

    assert (read("one"), read("two")) == ("success", "error")
    parts["checkpointer"].delete_thread("one")
    assert read("one") == "error"


def test_in_one_namespace_tom_can_edit_mayas_file(lesson):
    parts = lesson.with_empty_memory(FilesystemMiddleware(backend=lesson.layout(lambda _: ("f",))))
    lesson.turn(parts, "Go on.", write(lesson, lesson.JAPAN, "Kyoto"))
    edit = lesson.call("edit_file", file_path=lesson.JAPAN, old_string="Kyoto", new_string="York")
    lesson.turn(parts, "Go on.", edit, user="tom")
    assert list(lesson.stored(parts).values()) == ["York"]


def test_the_librarys_write_also_replaces_the_whole_file(lesson):
    parts = lesson.with_empty_memory(lesson.files)
    for content in lesson.PLAN, "Nara":
        lesson.turn(parts, "Go on.", write(lesson, lesson.JAPAN, content))
    assert lesson.stored(parts) == {(HERS, "/japan.md"): "Nara"}


@pytest.mark.parametrize(
    ("user", "words"), [("a b", "disallowed"), ("auth|1", "disallowed"), ("a@b.org", "periods")]
)
def test_some_user_ids_are_refused(lesson, user, words):
    parts = lesson.with_empty_memory(lesson.files)
    with pytest.raises(ValueError, match=words):
        lesson.turn(parts, "Go on.", write(lesson, lesson.JAPAN), user=user)


@pytest.mark.parametrize("path", ["/a.md", "memory/a.md", "/Memories/a.md", "/memories.md"])
def test_the_rules_refuse_other_mistyped_paths(lesson, path):
    state = lesson.turn(lesson.with_empty_memory(lesson.files), "Go on.", write(lesson, path))
    assert state["messages"][-2].status == "error"
    assert not state["files"]


def test_a_name_that_starts_with_a_dot_matches_no_rule(lesson):
    path = "/.memory/packing.md"
    state = lesson.turn(lesson.with_empty_memory(lesson.files), "Go on.", write(lesson, path))
    assert list(state["files"]) == [path]


def test_a_backend_given_its_own_store_leaves_the_agents_alone(lesson):
    other = InMemoryStore()
    backend = StoreBackend(namespace=lesson.own_files, store=other)
    parts = lesson.with_empty_memory(FilesystemMiddleware(backend=backend))
    lesson.turn(parts, "Go on.", write(lesson, "/a.md"))
    assert other.get(HERS, "/a.md") and not lesson.stored(parts)


def test_the_stock_wording_is_over_a_thousand_tokens():
    assert FakeChatModel().get_num_tokens(MEMORY_SYSTEM_PROMPT) > 1000


@pytest.mark.parametrize("asynchronous", [False, True])
@pytest.mark.parametrize("reloads", [False, True])
def test_a_deep_agents_old_thread_sees_an_edit_only_with_fresh_memory(
    lesson, reloads, asynchronous
):
    store = InMemoryStore()
    agent = create_deep_agent(
        FakeChatModel(script=["Done."] * 2),
        backend=lesson.backend,
        store=store,
        checkpointer=InMemorySaver(),
        **({"middleware": [lesson.fresh]} if reloads else {"memory": [lesson.NOTES]}),
    )
    with watch() as calls:
        for city in "Accra", "Bergen":
            store.put(HERS, "/AGENTS.md", {"content": city})
            run = agent.ainvoke if asynchronous else agent.invoke
            result = run(said(), THREAD, context=lesson.Context("maya"))
            if asynchronous:
                asyncio.run(result)
    prompt = calls[-1].messages[0].text
    assert ("Bergen" in prompt, "Accra" in prompt) == (reloads, not reloads)


@pytest.mark.parametrize("reloads", [False, True])
def test_a_deleted_files_text_stays_in_the_checkpoints(lesson, reloads):
    stock = MemoryMiddleware(backend=lesson.backend, sources=[lesson.NOTES])
    parts = lesson.with_empty_memory(lesson.fresh if reloads else stock)
    parts["store"].put(HERS, "/AGENTS.md", {"content": "Accra"})
    lesson.system_prompt_in(parts, "maya-1")
    parts["store"].delete(HERS, "/AGENTS.md")
    assert ("Accra" in lesson.system_prompt_in(parts, "maya-1")) != reloads
    assert "Accra" in str([saved.checkpoint for saved in parts["checkpointer"].list(THREAD)])


def test_the_timetable_overflows_the_fake_unless_it_is_offloaded(lesson):
    model = FakeChatModel(script=[lesson.call("get_timetable"), "Done."])
    with pytest.raises(ContextOverflowError):
        create_agent(model, [lesson.get_timetable]).invoke(said())


@pytest.mark.parametrize(("size", "offloaded"), [(80_000, 0), (80_001, 1)])
def test_offloading_starts_above_80000_characters(lesson, size, offloaded):
    _, state = fetch(lesson, lesson.files, size)
    assert len(state["files"]) == offloaded


def test_under_a_plain_store_backend_a_large_result_outlives_its_thread(lesson):
    backend = StoreBackend(namespace=lesson.own_files)
    middleware = FilesystemMiddleware(backend=backend, tool_token_limit_before_evict=100)
    parts, _ = fetch(lesson, middleware, 1000)
    parts["checkpointer"].delete_thread("maya-1")
    (((namespace, path), text),) = lesson.stored(parts).items()
    assert namespace == HERS and path.startswith("/large_tool_results/") and len(text) == 1000
