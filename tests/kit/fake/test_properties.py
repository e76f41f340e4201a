import re

from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core.messages import HumanMessage

from memory_kit.fake import FakeChatModel

MODEL = FakeChatModel()
SEEDED = settings(derandomize=True, deadline=None, max_examples=100, database=None)

# Every value starts with "Zq", so a reply's values can be told from its own wording.
VALUES = st.text("aeioukt", min_size=2, max_size=4).map("Zq{}n".format)
OWN = ["I'm {}", "i live in {}", "I like {}", "I'm allergic to {}", "我叫{}", "我住在{}"]
OTHERS = ["my aunt lives in {}", "Tom likes {}", "My son's name is {}", "Do I live in {}?"]
QUESTIONS = ["What's my name?", "where do i live", "What do I like?", "我对什么过敏？"]
EDITS = ["actually it's {}", "I moved to {}", "I hate {}", "My car is {}", "I'm off to {}"]
EDITS += ["I'm Tom", "I'm Al from {}", "My favourite tea is {}", "I'm a nurse at {}"]
EDITS += ["im 34", "She likes {}", "sorry, {}", "I like tea. I hate {}", "I hate tea", "我是{}"]
EDITS += ["不对，是{}", "我喜欢{}。我不喜欢tea", "他住在{}", "My aunt is 60. I'm {}"]
MORE_QUESTIONS = ["What's my car?", "Where am I going?", "What does Tom like?", "What's my job?"]
MORE_QUESTIONS += ["Where am I from?", "What tea do I like?", "Where does my aunt live?"]
MORE_QUESTIONS += ["How old am I?", "What does my aunt like?", "Do I like tea?", "我喜欢什么"]
OPEN = ["What do you know about me?", "Summarise the above", "Tides in my city?", "thanks"]


def lines(forms):
    return st.lists(st.builds(str.format, st.sampled_from(forms), VALUES), max_size=6)


def tides(city: str, days: int = 1):
    """Get the tides."""


def remember(fact: str):
    """Save a fact."""


def talk(said):
    history = []
    for line in said:
        history.append(HumanMessage(line))
        history.append(MODEL.invoke(history))
    return history


def content(reply):
    return reply.text, [(call["name"], call["args"]) for call in reply.tool_calls]


def values(anything):
    return set(re.findall("Zq[a-z]+", str(anything)))


@SEEDED
@given(lines(OWN + OTHERS), st.integers(0, 12), st.sampled_from(QUESTIONS + OPEN))
def test_never_states_a_fact_absent_from_its_prompt(said, cut, question):
    window = talk(said)[cut:]
    reply = MODEL.bind_tools([tides]).invoke([*window, question])
    assert values(content(reply)) <= values([message.text for message in window])


@SEEDED
@given(lines(OTHERS), st.sampled_from(QUESTIONS))
def test_never_gives_the_user_a_fact_they_did_not_state(said, question):
    assert talk([*said, question])[-1].text.startswith(("I don't know", "我不知道"))


@SEEDED
@given(lines(OWN + OTHERS + EDITS), st.sampled_from(QUESTIONS + MORE_QUESTIONS))
def test_a_quotation_is_what_the_user_said(said, question):
    for quotation in re.findall('You said: "(.*?)"', talk([*said, question])[-1].text):
        assert all(part in ". ".join(said) for part in re.split(r"\. |。", quotation))


PIECES = " ".join(OWN + OTHERS + QUESTIONS + OPEN).split() + list('\n,.?:"[]{}，。的是不对 ')
NOISE = st.text(min_size=1) | st.lists(st.sampled_from(PIECES), min_size=1).map(" ".join)


@SEEDED
@given(NOISE, NOISE, lines(OWN))
def test_a_reply_depends_on_the_prompt_alone(system, line, between):
    prompt = [("system", system), ("human", line)]
    first = MODEL.bind_tools([tides, remember]).invoke(prompt)
    talk(between)
    assert content(FakeChatModel().bind_tools([tides, remember]).invoke(prompt)) == content(first)
    assert first.text or first.tool_calls
