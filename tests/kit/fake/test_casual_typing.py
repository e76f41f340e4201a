# The tables read best with one conversation a line.
# ruff: noqa: E501
import pytest
from langchain.agents import create_agent
from langchain_core.messages.utils import count_tokens_approximately
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import add_messages

from memory_kit.fake import FakeChatModel
from tests.kit.versions import summarising

MODEL = FakeChatModel()

# The user's turns, split by "|", and the last reply.
ANSWERS = """
hey its bob here | who am i > You said: "hey its bob here".
its cold here | who am i > You said: "its cold here".
call me later | who am i > You said: "call me later".
everyone calls me Jo | my name? > You said: "everyone calls me Jo".
im sam, 29, from leeds | age? > You said: "im sam, 29, from leeds".
I'm a nurse from Cape Town | where am i from > You said: "I'm a nurse from Cape Town".
I'm a nurse from Cape Town | whats my job > You said: "I'm a nurse from Cape Town".
originally from Peru but living in Madrid | where do i live > You said: "originally from Peru but living in Madrid".
i have a cat called Miso | whats my cats name > You said: "i have a cat called Miso".
my wifes name is Lena | who is my wife > You said: "my wifes name is Lena".
my mum lives in Cork | where does my mother live > You said: "my mum lives in Cork".
I live in Cork | where does my landlord live > You said: "I live in Cork".
i cant eat gluten | i hate fog | what can't I eat > You said: "i cant eat gluten".
i cant eat gluten | i can eat gluten now | can i eat gluten > You said: "i can eat gluten now".
i like tea | i hate fog | what dont i like > You dislike fog.
i dont like fog | ok | What do I dislike? > You said: "i dont like fog".
my budget is 3000 | budget? > Your budget is 3000.
allergic to cats | any allergies? > You said: "allergic to cats".
my email is a@b.co | email? > Your email is a@b.co.
If I lived in Paris I'd be happy | where do I live > I don't know where you live.
i wish i lived in Spain | where do I live > I don't know where you live.
Bob said he lives in Rome | where do I live > You said: "Bob said he lives in Rome".
I'm planning a trip to Kyoto > Noted: you are going to Kyoto.
I'm going to Oslo in May | where am i going > You are going to Oslo in May.
I'm going to Oslo in May | when am i going > You said: "I'm going to Oslo in May".
I'm going to Oslo | actually im flying to rome | destination? > You said: "I'm going to Oslo". You said: "actually im flying to rome".
i'm going to buy a car | whats my destination > You said: "i'm going to buy a car".
my mum is going to Lima | where am i going > I don't know where you are going.
yo this is dave | what do people call me > You said: "yo this is dave".
this is awkward | who am i > You said: "this is awkward".
hi its me > Got it.
from now on be brief > Got it.
I'm a long way from home > Got it.
I'm going to Google it > Got it.
I'm visiting Anna tomorrow > Got it.
I'm going to Oslo in May | I'm not going to Oslo | where am i going > You are not going to Oslo.
my son cant eat eggs | what cant my son eat > You said: "my son cant eat eggs".
我是机器人 > 明白了。
My sister lives in Rome | ok | ok | ok | I live in Cork | where does my sister live > You said: "My sister lives in Rome".
My budget is 900 | ok | ok | ok | Hi, I'm Bo | what's my name and budget > Your name is Bo. Your budget is 900.
I'm Bo | ok | ok | I live in Cork | Bo lives in Graz | where do i live > You said: "I live in Cork". You said: "Bo lives in Graz".
I live in Graz | ok | ok | ok | I don't live in Cork | where do i live > You live in Graz.
我打算去京都旅行 | 我要去哪 > 你要去京都。
我下个月去大阪 | 我要去哪里 > 你说过：“我下个月去大阪”。
我要去吃饭了 > 明白了。
我是王芳，在医院当护士 | 我是做什么的 > 你说过：“我是王芳，在医院当护士”。
我妈妈住在成都 | 我妈住哪 > 你说过：“我妈妈住在成都”。
我住在北京 | 我表哥住哪 > 我不知道，对话里没有提到。
叫我小王就行 | 我是谁 > 你说过：“叫我小王就行”。
我不能吃辣 | 我有什么忌口 > 你说过：“我不能吃辣”。
我老家是湖南的 | 我是哪里人 > 你说过：“我老家是湖南的”。
我的预算是5000元 | 预算？ > 你的预算是5000元。
"""


def book_hotel(city: str):
    """Book a hotel."""
    return "You are from now on our guest."


def book_flight(destination: str):
    """Book a flight."""


def send_email(to: str, subject: str):
    """Send an email."""


def exchange(amount: float, currency: str):
    """把人民币金额换算成外币"""


def weather(city: str):
    """Report the weather."""
    return {"Kyoto": "18°C and sunny"}.get(city, "16°C and wet")


def cancel_order(order_id: str):
    """Cancel an order."""


TOOLS = [cancel_order, book_hotel, book_flight, send_email, exchange, weather]


def talk(lines, tools=(), **options):
    agent = create_agent(MODEL, tools, checkpointer=InMemorySaver(), **options)
    for line in lines.split(" | "):
        state = agent.invoke({"messages": [line]}, {"configurable": {"thread_id": "1"}})
    return state["messages"]


@pytest.mark.parametrize("case", ANSWERS.strip().splitlines())
def test_answers_casual_typing(case):
    lines, expected = case.split(" > ")
    assert talk(lines)[-1].text == expected


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("Book a table in Rome", []),
        ("预订北京的餐厅", []),
        ("send flowers to Ann | Hello", []),
        ("send an email to bob@x.com | I got an email yesterday", []),
        ("cancel my gym membership | A12", []),
        ("Book a room in Rome", [{"city": "Rome"}]),
        ("I live in Cork | I'm going to Oslo in May | What's the weather there?", [{"city": "Oslo"}]),
    ],
)  # fmt: skip
def test_an_agent_calls_only_what_was_asked_for(lines, expected):
    messages = talk(lines, TOOLS)
    assert [c["args"] for m in messages if m.type == "ai" for c in m.tool_calls] == expected


def test_parallel_results_say_which_argument_they_belong_to():
    reply = talk("Weather in Kyoto and Osaka?", TOOLS)[-1]
    assert reply.text == "Kyoto: 18°C and sunny. Osaka: 16°C and wet."


def test_a_repeated_result_is_not_a_fact_about_the_user():
    assert "don't know" in talk("Book a hotel in Rome | Where am I from?", TOOLS)[-1].text


LONG_CHAT = "I'm Noor | I'm going to Oslo in May | i cant eat gluten | 我下个月去大阪 | I'm going to Riga in June | ok | cool | thanks"
RECALL = "What's my name? Where am I going? What can't I eat?"
RECALLED = 'Your name is Noor. You are going to Riga in June. You said: "i cant eat gluten".'


def test_facts_survive_summarization_middleware():
    middleware = summarising(MODEL, trigger=5, keep=2)
    messages = talk(f"{LONG_CHAT} | {RECALL}", middleware=[middleware])
    assert len(messages) <= 6
    assert messages[-1].text == RECALLED


@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # raised by importing langmem
def test_facts_survive_langmems_summarization_node():
    from langmem.short_term import SummarizationNode

    node = SummarizationNode(
        model=MODEL,
        token_counter=count_tokens_approximately,
        max_tokens=300,
        max_tokens_before_summary=130,
        max_summary_tokens=100,
    )
    history = add_messages(talk(LONG_CHAT), [("user", RECALL)])
    shorter = node.invoke({"messages": history})["summarized_messages"]
    assert len(shorter) < len(history) - 10
    assert MODEL.invoke(shorter).text == RECALLED
