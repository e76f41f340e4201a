"""What a learner sees after typing `memory-course`."""

import pytest
from playwright.sync_api import expect

from tests import lab

expect.set_options(timeout=60_000)

GRAPH = """
import time
import ipywidgets as widgets
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.store.memory import InMemoryStore
from course_utils import chat_box, explore, show_slider

class State(MessagesState):
    a_key_with_a_very_long_name: str

def echo(state, runtime):
    said = state["messages"][-1].text
    time.sleep({"slow": 2, "stuck": 200}.get(said.split()[0], 0))
    runtime.store.put(("me",), "last", {"said": said[:20]})
    return {"messages": [("ai", f"Heard [{said}]")], "a_key_with_a_very_long_name": "long " * 90}

builder = StateGraph(State).add_node(echo).add_edge(START, "echo")
graph = builder.compile(checkpointer=InMemorySaver(), store=InMemoryStore())
config = {"configurable": {"thread_id": "t"}}
_ = graph.invoke({"messages": "Hello"}, config)
"""
BOX = "chat_box(graph, config)"
SLIDER = "print('Printed.')\nshow_slider(widgets.IntSlider(), widgets.HTML('A page.'))"


class TestLessons:
    @pytest.fixture(scope="class")
    @classmethod
    def page(cls, tmp_path_factory):
        with lab.open_course(tmp_path_factory.mktemp("lab")) as page:
            yield page

    def test_course_opens_on_the_first_lesson_with_the_env_file_in_reach(self, page):
        assert lab.current_file(page) == "00_start_here.ipynb"
        page.locator(".jp-DirListing-item", has_text=".env").dblclick()
        expect(page.locator(".jp-FileEditor")).to_contain_text("MODEL_NAME")

    def test_prediction_hides_its_answer_until_it_is_run_and_opened(self, page):
        lesson = lab.open_lesson(page, "00_start_here.ipynb")
        reply = lesson.locator(".jp-OutputArea").get_by_text("I don't know your name.")
        verdict, asserts = lesson.locator("details p"), lesson.get_by_text("== [question]")
        expect(lesson.locator(".jp-Placeholder").get_by_text("# The answer")).to_be_visible()
        for secret in (reply, verdict, asserts):
            expect(secret).to_be_hidden()
        assert lab.run_all(page)
        expect(reply).to_be_visible()
        expect(asserts).to_be_hidden()
        lesson.locator("summary").click()
        expect(verdict).to_be_visible()

    def test_links_lead_to_a_rendered_page_and_back_to_a_lesson(self, page):
        lesson = lab.open_lesson(page, "00_start_here.ipynb")
        lesson.get_by_role("link", name="troubleshooting").first.click()
        viewer = page.locator(".jp-MarkdownViewer")
        viewer.get_by_role("link", name="05", exact=True).first.click()
        page.wait_for_function(f"{lab.PANEL}.context?.path === '05_tools.ipynb'")

    def test_lesson_runs_draws_its_graph_and_slides_through_checkpoints(self, page):
        lesson = lab.open_lesson(page, "03_checkpoints.ipynb")
        assert lab.run_all(page)

        diagram = lesson.locator(".jp-RenderedMermaid img").first
        diagram.scroll_into_view_if_needed()
        expect(diagram).to_be_visible()
        assert "assistant" in diagram.get_attribute("src")

        explorer = lesson.locator(".widget-vbox", has=page.locator(".widget-slider")).first
        state = explorer.locator(".widget-html-content", has_text="The step to")
        expect(state).to_contain_text("Maya")
        explorer.locator(".noUi-handle").press("Home")
        expect(explorer.locator(".widget-readout")).to_have_text("1")
        expect(state).to_contain_text("The step to c1")
        expect(state).not_to_contain_text("Your name is Maya")

    def test_a_typed_message_changes_the_store_which_outlasts_the_thread(self, page):
        lesson = lab.open_lesson(page, "10_store.ipynb")
        assert lab.run_all(page)
        box = lesson.locator(".widget-vbox", has=page.get_by_role("button", name="New thread"))
        text = box.get_by_role("textbox")
        expect(box).to_contain_text("empty: no items yet")

        text.press_sequentially("Remember that my seat is 14A.")
        text.press("Enter")
        expect(box).to_contain_text("1 item in 1 namespace")
        expect(box).to_contain_text("{'text': 'my seat is 14A.'}")
        expect(box).to_contain_text("added (")
        expect(text).to_have_value("")

        box.get_by_role("button", name="New thread").click()
        expect(box).to_contain_text("no checkpoints")
        expect(box).to_contain_text("{'text': 'my seat is 14A.'}")


def expect_widgets(notebook, live):
    expect(notebook.locator(".course-live:visible")).to_have_count(3 * live)
    expect(notebook.locator(".course-still:visible")).to_have_count(3 * (not live))
    expect(notebook.locator(".jp-OutputArea").get_by_text("Printed.")).to_be_visible()


def test_each_widget_becomes_its_picture_when_the_kernel_or_the_server_ends(tmp_path):
    with lab.open_course(tmp_path) as page:
        notebook = lab.create_notebook(page, "mine.ipynb", GRAPH, SLIDER, "explore(graph)", BOX)
        assert lab.run_all(page)
        expect_widgets(notebook, live=True)
        lab.kernel(page, "restart()")
        expect_widgets(notebook, live=False)
        assert lab.run_all(page)
        expect_widgets(notebook, live=True)
        lab.save(page)

    with lab.open_course(tmp_path) as page:
        notebook = lab.open_lesson(page, "mine.ipynb")
        # JupyterLab does look for the widgets, since it trusts a notebook that was run here.
        errors = notebook.get_by_text("model not found")
        expect(errors).to_have_count(3)
        expect(errors.filter(visible=True)).to_have_count(0)
        expect_widgets(notebook, live=False)
        assert lab.run_all(page)
        expect_widgets(notebook, live=True)

        page.evaluate("jupyterapp.commands.execute('kernelmenu:shutdown')")
        expect_widgets(notebook, live=False)


class TestChatBox:
    @pytest.fixture(scope="class")
    @classmethod
    def page(cls, tmp_path_factory):
        with lab.open_course(tmp_path_factory.mktemp("lab"), size=(900, 900)) as page:
            lab.create_notebook(page, "mine.ipynb", GRAPH, BOX)
            yield page

    @pytest.fixture
    def box(self, page):
        assert lab.run_all(page)
        box = page.locator(".course-live")
        box.get_by_role("textbox").click()
        return box

    def test_typing_straight_after_enter_loses_no_letter(self, page, box):
        page.keyboard.type('slow one\ntwo, "2"\n<b>three</b>\nthree\nand so on', delay=5)
        expect(box).to_contain_text("Heard [three]")
        for said in ("slow one", 'two, "2"', "<b>three</b>"):
            expect(box.get_by_text(f"Heard [{said}]", exact=True).first).to_be_attached()
        expect(box).to_contain_text("10 messages")
        expect(box.get_by_role("textbox")).to_have_value("and so on")

    def test_a_call_started_by_enter_is_busy_and_can_be_interrupted(self, page, box):
        page.keyboard.type('stuck "<here>"\nmore')
        expect(box).to_contain_text("Running…")
        page.wait_for_timeout(1000)
        assert lab.kernel(page, "status") == "busy"
        lab.kernel(page, "interrupt()")
        expect(box).to_contain_text("Interrupted.")
        expect(box.get_by_role("textbox")).to_have_value('stuck "<here>" more')
        box.get_by_role("textbox").fill("Never mind")
        box.get_by_role("button", name="Send").click()
        expect(box).to_contain_text("Heard [Never mind]")

    def test_the_enter_that_ends_a_composition_sends_nothing(self, page, box):
        # An input method takes that Enter, and reports it as key 229.
        page.keyboard.type("I say ")
        keyboard = page.context.new_cdp_session(page)
        spelling = {"text": "hai", "selectionStart": 3, "selectionEnd": 3}
        keyboard.send("Input.imeSetComposition", spelling)
        enter = {"type": "rawKeyDown", "key": "Enter", "windowsVirtualKeyCode": 229}
        keyboard.send("Input.dispatchKeyEvent", enter)
        page.wait_for_timeout(600)
        keyboard.send("Input.insertText", {"text": "上海"})
        page.keyboard.press("Enter")
        expect(box).to_contain_text("Heard [I say 上海]")
        expect(box).to_contain_text("4 messages")

    def test_a_long_message_is_wide_and_leaves_the_store_in_view(self, page, box):
        box.get_by_role("textbox").fill("many words " * 40 + "end")
        page.keyboard.press("Enter")
        reply = box.get_by_text("Heard [many").first
        expect(reply).to_contain_text("end]")
        box.evaluate("box => box.scrollIntoView()")
        expect(box.get_by_role("textbox")).to_be_in_viewport()
        expect(box.get_by_text("{'said': 'many words many word'}", exact=True)).to_be_in_viewport()
        expect(reply).to_be_in_viewport(timeout=5000)
        assert reply.bounding_box()["width"] > box.bounding_box()["width"] / 2
