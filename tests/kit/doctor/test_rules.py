import sqlite3
from contextlib import closing, suppress

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.checkpoint.sqlite import SqliteSaver

from memory_kit import diagnose
from memory_kit.doctor import diagnosis
from memory_kit.doctor.case import rule
from memory_kit.doctor.rules import RULES
from memory_kit.doctor.secrets import secrets_in
from tests.kit.doctor import patients
from tests.kit.doctor.patients import EXPECTED, SECRET, Delta, line, say
from tests.kit.opening import SAVERS

CONFIG = {"configurable": {"thread_id": "1"}}


def codes(report, names=EXPECTED):
    return {name: sorted(f.code for f in report if f.thread_id == name) for name in names}


@pytest.mark.parametrize("backend", ["sqlite", "postgres"])
def test_each_thread_from_another_program_gets_exactly_its_codes(backend, request):
    source = request.getfixturevalue(f"{backend}_patients")
    report = diagnose(source)
    assert codes(report) == EXPECTED
    assert report.threads == len(EXPECTED)
    assert {finding.code for finding in report} == {rule.code for rule in RULES}
    assert SECRET not in f"{report}{report.to_json()}{report._repr_html_()}"
    with SAVERS[backend](source) as saver:
        assert diagnose(saver) == report


def test_a_saver_in_memory_gets_the_same_codes():
    saver = InMemorySaver()
    patients.fill(saver)
    assert codes(diagnose(saver)) == EXPECTED


def test_a_saver_that_has_the_key_opens_an_encrypted_thread(sqlite_patients):
    serde = EncryptedSerializer.from_pycryptodome_aes(key=patients.KEY)
    with closing(sqlite3.connect(sqlite_patients)) as connection:
        report = diagnose(SqliteSaver(connection, serde=serde), "encrypted")
    assert [finding.code for finding in report] == ["unanswered-tool-call"]


@pytest.mark.parametrize(
    ("patient", "expected"),
    [
        (patients.resent_long_ago, ["resent-history"]),
        (patients.says_yes_five_times, []),
        pytest.param(
            lambda saver, config: say(line(saver, schema=Delta), config, "Hi"),
            ["not-checked"],
            marks=patients.needs_deltas,
        ),
    ],
)
def test_a_thread_pruned_to_its_head_is_judged_by_what_is_left(patient, expected):
    with SAVERS["sqlite"](":memory:") as saver:
        patient(saver, CONFIG)
        newest = "SELECT max(checkpoint_id) FROM checkpoints"
        saver.conn.execute(f"DELETE FROM checkpoints WHERE checkpoint_id < ({newest})")
        assert [finding.code for finding in diagnose(saver)] == expected


def test_an_error_is_quoted_without_its_secrets():
    def fails(state):
        raise OSError(f"{SECRET} at db://me:pa55@host, ?api_key=k3y, sk-{'a1' * 12}")

    graph = line(InMemorySaver(), fails)
    with suppress(OSError):
        say(graph, {"configurable": {"thread_id": "1", "dbPassword": SECRET}}, "Hello")
    assert "OSError('*** at db://***@host, ?api_key=***, ***')" in diagnose(graph)[0].message


@pytest.mark.parametrize(
    ("name", "value", "secret"),
    [
        ("OPENAI_API_KEY", "abc", True),
        ("accessToken", "abc", True),
        ("x-api-key", "abc", True),
        ("database", "postgresql://me:pw@host/db", True),
        ("llm", "sk-" + "a1" * 12, True),
        ("database", "postgresql://host:5432/db", False),
        ("max_tokens", "100", False),
        ("idempotency_key", "abc", False),
        ("secret_name", "prod", False),
        ("api_key", "***", False),
        ("topic", "task-planning-for-the-long-weekend", False),
    ],
)
def test_a_secret_is_known_by_its_name_or_its_shape(name, value, secret):
    assert bool(list(secrets_in({name: value}))) == secret


def test_one_function_adds_a_rule(monkeypatch):
    @rule("warning", "07_trimming")
    def long_thread(case):
        if len(case.state.values["messages"]) > 2:
            yield "Trim it."

    monkeypatch.setattr(diagnosis, "RULES", [*RULES, long_thread])
    graph = line(InMemorySaver())
    say(graph, CONFIG, "One", "Two")
    assert [(f.code, f.label, f.message) for f in diagnose(graph)] == [
        ("long-thread", "c6", "Trim it.")
    ]
