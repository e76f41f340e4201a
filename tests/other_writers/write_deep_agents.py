"""Like write_langgraph.py, for Deep Agents."""

from deepagents import create_deep_agent
from langchain.agents.middleware import after_model
from langchain_core.messages import AIMessage, ToolMessage
from langgraph.types import Command
from write_langgraph import Scripted, calls, fill, weather


def uses(name, id="1", **args):
    return AIMessage("", tool_calls=[{"id": id, "name": name, "args": args}])


def writes(number=0):
    return uses("write_file", str(number), file_path=f"/{number}.md", content="Émile likes tea")


@after_model(can_jump_to=["end"])
def stop(state, runtime):
    """A guard that ends the run, and leaves the call that it refused."""
    if any(call["name"] == "weather" for call in state["messages"][-1].tool_calls):
        return {"jump_to": "end"}


def threads(saver):
    def agent(*replies, tools=(weather,), **options):
        model = Scripted(responses=[*replies, AIMessage("Done"), AIMessage("Done again")])
        return create_deep_agent(model, list(tools), checkpointer=saver, **options)

    def crash() -> str:
        """Fails."""
        raise ValueError("the line is down")

    def dump() -> str:
        """Returns so much that it is moved to a file."""
        return "a line of a log\n" * 6000

    hi, more = ({"messages": [("user", text)]} for text in ("Hi, I am Émile", "And now?"))
    stray = {"messages": [ToolMessage("Sunny", tool_call_id="nobody"), ("user", "And now?")]}
    edit = uses("edit_file", "e", file_path="/0.md", old_string="tea", new_string="coffee")
    task = uses("task", "t", description="Take a note", subagent_type="general-purpose")
    review = {"interrupt_on": {"weather": True}}
    approve = Command(resume={"decisions": [{"type": "approve"}]})
    seeded = hi | {"files": {"/a.md": {"content": "Tea", "encoding": "utf-8"}}}
    return {
        "chat": (agent(), hi, more),
        "bare_text": (agent(), {"messages": "Hi"}, {"messages": ["And now?"]}),
        "tool_round": (agent(calls("Oslo", "Lima")), hi, more),
        "files": (agent(writes(), edit), hi, more),
        "files_given": (agent(), seeded),
        "past_a_snapshot": (agent(*map(writes, range(53))), hi),
        "large_result": (agent(uses("dump"), tools=[dump]), hi),
        "subgraph": (agent(task, writes(), AIMessage("Noted")), hi),
        "paused": (agent(writes(), calls("Oslo"), **review), hi),
        "resumed": (agent(writes(), calls("Oslo"), **review), hi, approve),
        "subgraph_paused": (agent(task, writes(), calls("Oslo"), **review), hi),
        "failed": (agent(writes(), uses("crash"), tools=[crash]), hi),
        "orphan": (agent(writes()), hi, stray),
        "patched_pause": (agent(writes(), calls("Oslo"), **review), hi, more),
        "ended_on_call": (agent(writes(), calls("Oslo"), middleware=[stop]), hi),
    }


fill(threads)
