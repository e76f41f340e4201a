import pytest
from langchain.agents import create_agent
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, get_buffer_string
from langgraph.checkpoint.memory import InMemorySaver

from memory_kit.fake import FakeChatModel
from tests.kit.versions import summarising

MODEL = FakeChatModel()
LINES = [
    "Hello, I'm Noor and I live in Amman.",
    "How are you?",
    "I'm sailing to Malta on 9 June.",
    "What's my name?",
    "My son is allergic to figs. Thanks!",
]
SUMMARY = (
    "The user's name is Noor. The user lives in Amman. "
    'The user said "I\'m sailing to Malta on 9 June". The user said "My son is allergic to figs".'
)


def talk(lines):
    history = []
    for line in lines:
        history.append(HumanMessage(line, id=f"h{len(history)}"))
        history.append(MODEL.invoke(history))
    return history


HISTORY = talk(LINES)
TRANSCRIPT = get_buffer_string(HISTORY)


@pytest.mark.parametrize(
    "prompt",
    [
        [*HISTORY, "Summarise the conversation above."],
        [*HISTORY, "can you summarize our chat"],
        [*HISTORY, "Write a short summary. Keep names and dates. It must be brief."],
        [SystemMessage("You are a travel agent."), *HISTORY, "Give me a summary"],
        [SystemMessage("Summarize this conversation in two lines."), *HISTORY],
        [*HISTORY, SystemMessage("Condense the messages above.")],
        [f"Summarise this conversation:\n{TRANSCRIPT}\n\nKeep it short."],
        [SystemMessage("Summarise the chat."), TRANSCRIPT],
        [*HISTORY[4:], "Summary so far: I'm Noor. I live in Amman.\n\nExtend this summary."],
        [SystemMessage(f"Summary of the conversation: {SUMMARY}"), "Update the summary."],
        [f"Extend this summary: {SUMMARY}"],
    ],
)
def test_keeps_facts_and_drops_small_talk_and_instructions(prompt):
    assert MODEL.invoke(prompt).text == SUMMARY


@pytest.mark.parametrize(
    "system",
    [
        f"Summary of the conversation so far: {SUMMARY}",
        f"You are an agent. Summarise search results briefly.\n{SUMMARY}",
        f"Use this summary of the chat to answer: {SUMMARY}",
    ],
)
def test_a_summary_in_the_prompt_is_read_not_rewritten(system):
    reply = MODEL.invoke([SystemMessage(system), "Where do I live? Where am I sailing?"])
    assert reply.text == 'You live in Amman. You said: "I\'m sailing to Malta on 9 June".'


@pytest.mark.parametrize(
    "lines",
    [
        ["I'm a vet", "I'm 30", "I hate fog", "I'm not allergic to soy", "My pin is 12"],
        ["Tom lives in Rome", 'We saw "Tosca" at 7', "Book a table for 4", "My cat's name is Mo"],
        [
            "我叫李雷，住在成都",
            "我对虾过敏",
            "我下周要去大理",
            "我哥哥喜欢爬山",
            "我的预算是五千元",
        ],
    ],
)
def test_a_summary_survives_further_rounds(lines):
    first = summary = MODEL.invoke([*talk(lines), "Summarise the above"]).text
    assert all(line[-2:] in first for line in lines)
    for _ in range(3):
        prompt = ["ok", AIMessage("Okay."), f"Summary: {summary}\n\nExtend this summary."]
        summary = MODEL.invoke(prompt).text
    assert summary == first


def test_new_messages_beat_the_earlier_summary():
    prompt = ["I moved to Doha", f"This is the summary: {SUMMARY}\n\nExtend this summary."]
    assert MODEL.invoke(prompt).text == SUMMARY.replace("Amman", "Doha")


def test_fits_max_tokens_with_whole_sentences():
    reply = MODEL.bind(max_tokens=14).invoke([*HISTORY, "Summarise the above"])
    assert reply.text == "The user's name is Noor. The user lives in Amman."


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_langmem_starts_and_extends_a_summary():
    from langmem.short_term import summarize_messages

    history, running = talk([*LINES, *["ok"] * 8]), None
    for end in (7, 17, 25):
        running = summarize_messages(
            history[:end],
            running_summary=running,
            model=MODEL,
            max_tokens=500,
            max_tokens_before_summary=40,
            max_summary_tokens=60,
        ).running_summary
    assert running.summary == SUMMARY


@pytest.mark.parametrize("options", [{}, {"summary_prompt": "Facts matter most.\n{messages}"}])
def test_the_middleware_gets_a_summary_without_its_instructions(options):
    middleware = summarising(MODEL, trigger=4, keep=1, **options)
    agent = create_agent(MODEL, middleware=[middleware], checkpointer=InMemorySaver())
    for line in [*LINES, "ok", "ok", "Where do I live?"]:
        state = agent.invoke({"messages": [line]}, {"configurable": {"thread_id": "1"}})
    assert state["messages"][0].text.endswith(f":\n\n{SUMMARY}")
    assert state["messages"][-1].text == "You live in Amman."


def test_the_numbers_of_a_list_are_not_statements():
    summary = FakeChatModel().invoke(["1. I live in Cork.\n2. I like jazz.", "Summarise."])
    assert summary.text == "The user lives in Cork. The user likes jazz."
