"""What the doctor, the fake model and the bench say to a Chinese reader."""

import json
import re
from html import unescape
from pathlib import Path
from unicodedata import east_asian_width

import pytest
from langchain_core.messages import HumanMessage, RemoveMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver

from course_utils import FakeChatModel, diagnose, repair
from course_utils.bench.report import as_text
from course_utils.errors import CourseError
from tests.kit.doctor import patients
from tests.kit.doctor.patients import EXPECTED, call, line, reply, result

TROUBLESHOOTING = Path(__file__).parents[2] / "docs" / "zh" / "troubleshooting.md"


@pytest.fixture(autouse=True)
def chinese(monkeypatch):
    monkeypatch.setenv("COURSE_LANG", "zh")


def english_in(text):
    """Each pair of plain words in a row. Code has an underscore, a dot or a capital inside."""
    return re.findall(r"(?<![\w.=-])[A-Za-z][a-z]* [a-z]+(?![\w=(-]|\.\w)", text, re.ASCII)


def shown(view):
    return f"{view!r}\n{unescape(re.sub('<[^>]*>', '|', view._repr_html_()))}"


def test_a_report_on_every_broken_thread_has_no_english(tmp_path):
    path = tmp_path / "threads.db"
    with SqliteSaver.from_conn_string(str(path)) as saver:
        patients.fill(saver, [name for name, codes in EXPECTED.items() if codes])
    report = diagnose(path)

    # A failed run's own error is quoted as it was stored.
    assert english_in(re.sub(r"出错结束：.*?。", "", shown(report))) == []
    findings = json.loads(report.to_json())["findings"]
    assert {finding["severity"] for finding in findings} == {"error", "warning"}
    assert sorted((finding["thread_id"], finding["code"]) for finding in findings) == sorted(
        (name, code) for name, codes in EXPECTED.items() for code in codes
    )
    assert "持有密钥的检查点保存器" in diagnose(path, "encrypted")[0].message


def test_repair_speaks_chinese_and_stores_english():
    graph, config = line(InMemorySaver(), reply), {"configurable": {"thread_id": "1"}}
    graph.invoke({"messages": [HumanMessage("你好"), call()]}, config)

    outcome = repair(graph, config)

    stored = graph.get_state(config).values["messages"][2].text
    assert stored.startswith("Error: no result was recorded")
    assert english_in(shown(outcome).replace(stored, "")) == []
    assert repr(repair(graph, config)) == "未作改动。 messages 中的工具调用和结果都能配对。"


@pytest.mark.parametrize(
    ("prompt", "lessons_match", "row"),
    [
        ([call()], "no result", "的工具调用没有结果"),
        ([result()], "no matching tool call", "是工具结果，但它前面没有对应的工具调用"),
        ([call(), result(), result()], "", "是同一次工具调用的第二个结果"),
        ([RemoveMessage("1")], "RemoveMessage", "是 RemoveMessage，任何模型都不接受它"),
        ([HumanMessage("")], "", "提示词是空的"),
    ],
)
def test_a_refusal_has_its_row_and_keeps_the_words_that_lessons_match(prompt, lessons_match, row):
    with pytest.raises(CourseError, match=row) as caught:
        FakeChatModel().invoke(prompt)

    assert lessons_match in str(caught.value)
    assert row in TROUBLESHOOTING.read_text(encoding="utf-8")


def test_the_bench_table_lines_up():
    figures = {"budget": 250, "evidence_recall": 50.0, "prompt_tokens": 9, "milliseconds": 1}
    names = ("full history", "BM25", "  without words")
    text = as_text(
        {
            "data": "chats.json",
            "turns": 2,
            "questions": {"other": 1},
            "embedding_model": "lexical",
            "embedding_seconds": 0.1,
            "chat_model": None,
            "results": [{"strategy": name, "overflows": 0, **figures} for name in names],
        }
    )

    table = text.split("\n\n")[1].splitlines()
    assert english_in(text) == []
    assert len({sum(1 + (east_asian_width(c) == "W") for c in row) for row in table}) == 1
