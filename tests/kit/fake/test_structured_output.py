from enum import Enum
from typing import Literal

import pytest
from langchain.agents import create_agent
from langchain.agents.structured_output import ProviderStrategy, ToolStrategy
from pydantic import BaseModel, create_model
from typing_extensions import TypedDict

from memory_kit.errors import CourseError
from memory_kit.fake import FakeChatModel

MODEL = FakeChatModel()


class Person(BaseModel):
    name: str
    age: int | None = None
    city: str | None = None


class PersonDict(TypedDict):
    name: str
    age: int


class Mode(Enum):
    TRAIN = "train"
    BUS = "bus"


class Leg(BaseModel):
    origin: str
    destination: str
    mode: Mode | None = None
    date: str | None = None


class Trip(BaseModel):
    legs: list[Leg]


class Profile(BaseModel):
    name: str
    job: str | None = None
    destination: str | None = None
    likes: list[str] = []
    sister: Person | None = None


class Report(BaseModel):
    city: str
    summary: str


def forecast(city: str):
    """Report the weather."""
    return "Foggy."


def fill(schema, prompt, **options):
    return MODEL.with_structured_output(schema, **options).invoke(prompt)


@pytest.mark.parametrize("strategy", [ToolStrategy, ProviderStrategy, lambda schema: schema])
@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("Weather in Lima?", Report(city="Lima", summary="Foggy.")),
        ("I'm Noor and I'm 33", Person(name="Noor", age=33)),
        ("From Oslo to Bergen", Leg(origin="Oslo", destination="Bergen")),
    ],
)
def test_an_agent_answers_in_its_response_format(strategy, line, expected):
    agent = create_agent(MODEL, [forecast], response_format=strategy(type(expected)))
    assert agent.invoke({"messages": [line]})["structured_response"] == expected


@pytest.mark.parametrize(
    "schema",
    [PersonDict, Person.model_json_schema(), Person.model_json_schema() | {"title": "person"}],
)
def test_fills_a_typed_dict_or_a_json_schema(schema):
    assert fill(schema, "I'm Noor and I'm 33") == {"name": "Noor", "age": 33}


def test_include_raw_gives_the_message_too():
    result = fill(Person, "I'm Noor", include_raw=True)
    assert (result["parsed"], result["parsing_error"]) == (Person(name="Noor"), None)
    assert result["raw"].tool_calls[0]["args"] == {"name": "Noor"}


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (
            "I'm Noor. I love jazz. I'm going to Oslo in May. My sister Dana lives in Rome.",
            Profile(
                name="Noor",
                destination="Oslo",
                likes=["jazz"],
            ),
        ),
        ("I'm Noor. I have 2 bikes in Paris.", Profile(name="Noor")),
        ("I'm Noor. I have 2 bikes in Paris.", Person(name="Noor")),
        ("I'm Noor. I'm going to Oslo.", Person(name="Noor")),
        ("我叫李雷，今年28岁，住在杭州", Person(name="李雷", age=28, city="杭州")),
        (
            "From Oslo to Bergen by train on 3 May",
            Leg(origin="Oslo", destination="Bergen", mode=Mode.TRAIN, date="3 May"),
        ),
    ],
)
def test_fills_a_schema_with_only_what_was_said(line, expected):
    assert fill(type(expected), line) == expected


@pytest.mark.parametrize(
    ("options", "line", "expected"),
    [
        (Literal["easy", "hard"], "What's 2 + 2?", "easy"),
        (Literal["simple", "complex"], "Prove that there is no largest prime", "complex"),
        (Literal["easy", "medium", "hard"], "Why is the sky blue?", "medium"),
        (Literal["billing", "shipping"], "I have a shipping problem", "shipping"),
    ],
)
def test_classifies_by_difficulty_or_by_a_named_option(options, line, expected):
    assert fill(create_model("Route", label=(options, ...)), line).label == expected


class People(BaseModel):
    people: list[Person]


class Address(BaseModel):
    city: str


class Customer(BaseModel):
    name: str
    address: Address | None = None


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("I'm Noor and I live in Amman.", Customer(name="Noor", address=Address(city="Amman"))),
        ("Hi, I'm Noor.", Customer(name="Noor")),
        ("Extract this: Omar Said is 52 years old.", Person(name="Omar Said", age=52)),
        ("It rained all day.", People(people=[])),
        (
            "Ada is 30 and lives in Rome. Bo is 25.",
            People(people=[Person(name="Ada", age=30, city="Rome"), Person(name="Bo", age=25)]),
        ),
        (
            "From Oslo to Bergen by train, then from Bergen to Voss.",
            Trip(
                legs=[
                    Leg(origin="Oslo", destination="Bergen", mode=Mode.TRAIN),
                    Leg(origin="Bergen", destination="Voss"),
                ]
            ),
        ),
    ],
)
def test_fills_nested_objects_and_reads_of_a_named_person(line, expected):
    assert fill(type(expected), line) == expected


def test_does_not_pick_an_option_at_random():
    with pytest.raises(CourseError, match="required field 'label'"):
        fill(create_model("Route", label=(Literal["red", "blue"], ...)), "Hello")
