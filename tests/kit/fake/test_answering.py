# The tables read best with one conversation a line.
# ruff: noqa: E501
import pytest
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage

from memory_kit.fake import FakeChatModel

MODEL = FakeChatModel()


def talk(*lines):
    """The whole conversation after the user types each line."""
    history = []
    for line in lines:
        history.append(HumanMessage(line))
        history.append(MODEL.invoke(history))
    return history


# What the user says, in turns split by "|"; the question; the whole answer.
ANSWERS = """
My name is Priya Nair. > Who am I? > Your name is Priya Nair.
hi im kofi > whats my name > You said: "hi im kofi".
hey i'm kofi i live in accra > where do i live > You said: "hey i'm kofi i live in accra".
hi im kofi and im allergic to eggs > what am i allergic to > You are allergic to eggs.
I'm Ming and I paint > Who am I? > Your name is Ming.
Call me Ishmael > Do you remember my name? > Your name is Ishmael.
Hello, this is Inês > Can you tell me my name > You said: "Hello, this is Inês".
I’m Ahmed!!! > what's my name?? > You said: "I'm Ahmed".
I'm Ola.I live in Bergen > Where do I live > You live in Bergen.
I'm Ola , i live in Bergen > What's my name and where do I live? > Your name is Ola. You live in Bergen.
I'm Ola and I live in Bergen > What's my name and city? > Your name is Ola. You live in Bergen.
I'm Ola from Bergen > Where am I from? > You said: "I'm Ola from Bergen".
I'm Ola, a nurse from Bergen > What's my name? > Your name is Ola.
my name's Bo > Is my name Bo? > Your name is Bo.
I'm Bo > Is my name Al? > You said: "I'm Bo".
I'm Bo|Actually it's Beau > What's my name? > You said: "I'm Bo. Actually it's Beau".
I'm Bo and I live in Cork|Sorry, it's Beau, not Bo > What's my name? > You said: "I'm Bo and I live in Cork. Sorry, it's Beau, not Bo".
I'm Bo|actually it's raining > What's my name? > You said: "I'm Bo. actually it's raining".
Hi, I'm Bo|I'm tired|I'm vegetarian|im hungry|I'm French|I'm going home > my name? > Your name is Bo.
I'm exhausted > What's my name? > I don't know your name.
Is my name Bo? > What's my name? > I don't know your name.
I live in St. Louis > Which city do I live in? > You live in St. Louis.
I live in Porto, Portugal > Where do I live? > You live in Porto, Portugal.
I live in Cork|I've just moved to Graz > Where do I live? > You said: "I've just moved to Graz".
I live in Cork|I no longer live in Cork > Where do I live? > You do not live in Cork.
I used to live in Cork but now I live in Graz > Where do I live? > You live in Graz.
I live in Graz|I don't live in Cork > Where do I live? > You live in Graz.
I live in Graz > do i live in Cork > You live in Graz.
If I live in Rome, I like pasta > What's my city? > I don't know where you live.
Tom thinks I live in Rome > Where do I live? > You said: "Tom thinks I live in Rome".
I work as a welder at Volvo > Where do I work? > You said: "I work as a welder at Volvo".
I'm a software engineer > What do I do for a living? > You are a software engineer.
I'm a bit cold > What's my job? > I'm not sure. You said: "I'm a bit cold".
I'm 41 years old > How old am I? > You are 41 years old.
I'm vegan > am I vegan > You are vegan.
I like tea, jazz and chess|I also love opera > What do I like? > You like tea, jazz, chess and opera.
I like tea and jazz|I don't like tea anymore > What do I like? > You like jazz.
I like coffee, not tea > What do I like? > You like coffee.
I live in Graz now, not Cork > Where do I live? > You live in Graz.
I love my cat > What do I like? > You said: "I love my cat".
I like jazz|My favourite food is dal > What food do I like? > You said: "My favourite food is dal".
I'm Bo|Change my name to Al > What's my name? > Your name is Al.
Bo here|Bo lives in Graz > Where do I live? > I don't know where you live.
I hate olives > Do I like olives? > You said: "I hate olives".
I love sushi but hate olives > What do I dislike? > You dislike olives.
I'd like a window seat > What do I like? > I'm not sure. You said: "I'd like a window seat".
I prefer aisle seats > Which seat do I prefer? > You said: "I prefer aisle seats".
I have a kiwi allergy|I'm allergic to bees > Do I have any allergies? > You are allergic to bees. You said: "I have a kiwi allergy".
I'm allergic to soy and eggs|I'm not allergic to soy > What am I allergic to? > You are allergic to eggs.
I'm allergic to soy > am I allergic to eggs > You are allergic to soy.
I'm allergic to soy > What food should I avoid? > You said: "I'm allergic to soy".
My favorite color is teal > What's my favourite colour? > Your favorite color is teal.
Remember that my locker number is 52 > what is my locker number > Your locker number is 52.
my budget is 900 euros|My budget is now 700 euros > What's my budget? > Your budget is 700 euros.
My email is bo@example.com > What's my email? > Your email is bo@example.com.
Hello > What's my shoe size? > I don't know your shoe size.
my brother lives in Quito > Where do I live? > I don't know where you live.
my brother lives in Quito and works as a pilot > What's my job? > I don't know your job.
my brother lives in Quito > Where does my brother live? > You said: "my brother lives in Quito".
My husband's name is Raj > What's my name? > I don't know your name.
My husband's name is Raj. He is allergic to cats. > What is Raj allergic to? > You said: "My husband's name is Raj. He is allergic to cats".
My friend Zoe loves skiing > What does Zoe like? > You said: "My friend Zoe loves skiing".
My dog is called Rex > What's my dog's name? > You said: "My dog is called Rex".
My landlord lives in Rome and likes golf > What do I like? > I don't know. Nothing in this conversation says.
Tom is allergic to nuts and likes golf > What am I allergic to? > I don't know your allergies.
I live in Graz > Where does Tom live? > I don't know. Nothing in this conversation says.
I live in Graz > Do you know where Tom lives? > I don't know. Nothing in this conversation says.
I'm Bo > What's my sister's name? > I don't know your sister's name.
I'm sailing to Malta on 9 June > When am I sailing? > You said: "I'm sailing to Malta on 9 June".
I'm sailing to Malta on 9 June > Where am I going? > You said: "I'm sailing to Malta on 9 June".
I want to visit Peru in spring > Where do I want to go? > You said: "I want to visit Peru in spring".
The meeting is in room 4 > where is the meeting > You said: "The meeting is in room 4".
The meeting is in room 4 > Who won the cup? > I don't know. Nothing in this conversation says.
Good morning|Nice day > What was my first message? > You said: "Good morning".
I'm Bo and I like tea > what do you know about me > Your name is Bo. You like tea.
Hello > What do you know about me? > I don't know anything about you yet.
我叫李雷 > 我叫什么 > 你叫李雷。
你好，我是韩梅梅。 > 你还记得我的名字吗？ > 你说过：“你好，我是韩梅梅”。
我的名字是王芳 > 我是谁 > 你叫王芳。
我很累 > 我叫什么名字？ > 我不知道你的名字。
我是一名医生，住在成都 > 我的职业是什么？我住在哪里？ > 你是医生。你住在成都。
我住在成都|我搬到杭州了 > 我住哪儿 > 你说过：“我搬到杭州了”。
我对虾和芒果过敏 > 我对什么过敏？ > 你对虾和芒果过敏。
我对虾过敏 > 我对虾过敏吗 > 你对虾过敏。
我喜欢爬山|我也喜欢摄影，不喜欢香菜 > 我喜欢什么 > 你喜欢爬山和摄影。
我最喜欢的颜色是蓝色 > 我最喜欢的颜色是什么？ > 你最喜欢的颜色是蓝色。
我哥哥对花粉过敏 > 我对什么过敏 > 我不知道你对什么过敏。
我哥哥住在西安 > 我哥哥住在哪里？ > 你说过：“我哥哥住在西安”。
我下周要去大理 > 我要去哪里 > 你说过：“我下周要去大理”。
I live in Graz > 我住在哪里？ > 你住在Graz。
"""


@pytest.mark.parametrize("row", ANSWERS.strip().splitlines())
def test_answers_from_what_was_said(row):
    said, question, expected = row.split(" > ")
    assert talk(*said.split("|"), question)[-1].text == expected


@pytest.mark.parametrize(
    "memory",
    [
        "You are a travel agent. The user's name is Noor. User is allergic to figs.",
        "Memories:\n- Name is Noor\n- allergic to figs",
        "Known facts: my name is Noor; I'm allergic to figs",
        "Profile\nname: Noor\nallergies: figs",
        "User profile: name=Noor, allergy=figs",
        'Profile: {"name": "Noor", "allergies": ["figs"]}',
        "Profile: {'user': {'user_name': 'Noor', 'allergies': ['figs'], 'age': None}}",
        "Memories: ['The user is called Noor', 'allergic to figs']",
        "You are talking to Noor. The user is allergic to figs.",
        "<memories>\nUser's name is Noor\nUser is allergic to figs\n</memories>",
        "用户叫Noor。用户对figs过敏。",
        [{"type": "text", "text": "The user is Noor."}, {"type": "text", "text": "allergy: figs"}],
    ],
)
@pytest.mark.parametrize("order", [1, -1])
def test_reads_memories_in_a_system_message_first_or_last(memory, order):
    prompt = [SystemMessage(memory), HumanMessage("What's my name? What am I allergic to?")]
    assert MODEL.invoke(prompt[::order]).text == "Your name is Noor. You are allergic to figs."


@pytest.mark.parametrize(
    "system", ["You are a travel assistant.", "Your name is Atlas. You live in Rome. Be brief."]
)
def test_instructions_are_not_facts_about_the_user(system):
    reply = MODEL.invoke([SystemMessage(system), HumanMessage("What do you know about me?")])
    assert reply.text == "I don't know anything about you yet."


def test_a_memory_under_a_name_is_repeated_under_that_name():
    prompt = [SystemMessage("Noor lives in Amman"), HumanMessage("Where do I live?")]
    assert MODEL.invoke(prompt).text == 'I have this: "Noor lives in Amman".'


@pytest.mark.parametrize(("tool", "known"), [("load_profile", True), ("find_hotel", False)])
def test_only_a_lookup_of_the_user_gives_facts_about_them(tool, known):
    call = AIMessage("", tool_calls=[{"name": tool, "args": {}, "id": "1"}])
    result = ToolMessage('{"name": "Noor", "city": "Amman"}', tool_call_id="1")
    reply = MODEL.invoke(["Go on", call, result, "Where do I live?"])
    assert ("Amman" in reply.text) == known


@pytest.mark.parametrize(
    "line", ["thanks", "hello again", "Nice weather today.", "I like rain", "好的"]
)
def test_a_reply_does_not_repeat_earlier_facts(line):
    assert "Noor" not in talk("I'm Noor", line)[-1].text


def test_its_own_echoes_are_not_evidence():
    history = talk("I'm Noor and I live in Amman", "I'm sailing to Malta", "Where am I sailing?")
    replies = [message for message in history if message.type == "ai"]
    for question in ("What's my name?", "Where do I live?", "Where am I sailing?"):
        assert MODEL.invoke([*replies, question]).text.startswith("I don't know")


def test_its_own_answer_is_read_but_an_edit_beats_it():
    history = talk("I'm Noor and I'm allergic to figs", "What's my name? Any allergies for me?")
    assert MODEL.invoke([history[-1], "What's my name?"]).text == "Your name is Noor."
    history[0] = HumanMessage("I'm Lina and I'm allergic to soy")
    reply = MODEL.invoke([*history, "What's my name? What am I allergic to?"])
    assert reply.text == "Your name is Lina. You are allergic to soy."


@pytest.mark.parametrize(
    "line", ["Write a haiku", "tell me a joke", "Should I learn Go?", "who are you", "写一首诗"]
)
def test_admits_what_it_cannot_do(line):
    assert any(words in MODEL.invoke(line).text for words in ("rule-based", "基于规则"))
