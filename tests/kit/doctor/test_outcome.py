"""How a repair and a report read, as text and as HTML."""

import re
from html import unescape

import pytest
from langchain_core.messages import HumanMessage

from memory_kit.doctor.findings import Finding, Report
from memory_kit.doctor.outcome import Repair
from tests.kit.doctor.patients import call, result

ASKED, CALL, RESULT = HumanMessage("Book it."), call(), result()


def visible(html):
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", html)).split())


def repaired(before, after, key="messages"):
    return Repair("Why.", {key: before}, {key: after}, written=True)


@pytest.mark.parametrize(
    ("outcome", "text"),
    [
        (Repair("Why."), "Left alone. Why."),
        (
            Repair("Why.", {"messages": [ASKED, RESULT]}, {"messages": [ASKED]}),
            "Dry run. Why.\nChanges · 1 removed\n- #2 tool  Booked.",
        ),
        (
            repaired([ASKED, CALL], [ASKED, CALL, RESULT], key="chat"),
            "Repaired. Why.\nChanges · 1 added\n+ #3 tool in chat  for book, called in #2: Booked.",
        ),
        (
            repaired([CALL, ASKED, RESULT], [CALL, RESULT, ASKED]),
            "Repaired. Why.\nChanges · 1 changed\n~ messages  a late result moves up to its call",
        ),
        (
            repaired(
                [RESULT, CALL.model_copy(update={"tool_calls": call(None).tool_calls})], [CALL]
            ),
            "Repaired. Why.\nChanges · 1 changed · 1 removed\n"
            "- #1 tool  Booked.\n~ #1 ai  a call with no id gets one",
        ),
    ],
    ids=["nothing", "removed", "added", "reordered", "changed"],
)
def test_a_repair_tells_its_verdict_and_each_change_alike_in_text_and_html(outcome, text):
    assert repr(outcome) == text
    assert visible(outcome._repr_html_()) == " ".join(text.split())


def test_stored_text_cannot_add_markup_or_lines_to_a_repair():
    outcome = repaired([HumanMessage("<script>\n\x1b")], [], key="<img>")
    assert repr(outcome).endswith(r"- #1 human in <img>  <script>\n\x1b")
    assert not re.search("<script|<img", outcome._repr_html_())


@pytest.mark.parametrize(("extra", "mark"), [("", ""), ("!", "…")])
def test_a_repair_cuts_a_key_at_80_characters_and_a_message_at_300(extra, mark):
    key, text = "k" * 80, "t" * 300
    outcome = repaired([HumanMessage(text + extra)], [], key=key + extra)
    assert repr(outcome).endswith(f" in {key}{mark}  {text}{mark}")


@pytest.mark.parametrize(("total", "end"), [(100, ""), (101, " … 1 change left out: see .after.")])
def test_a_repair_shows_100_changes_and_counts_the_rest(total, end):
    outcome = repaired([RESULT] * total, [])
    for shown in (" ".join(repr(outcome).split()), visible(outcome._repr_html_())):
        assert f"Changes · {total} removed - #1 tool" in shown
        assert shown.endswith(f"- #100 tool Booked.{end}")


@pytest.mark.parametrize("total", [100, 101])
def test_a_report_shows_100_findings_and_prints_them_all(total):
    report = Report(1, [Finding("lost-turn", "warning", "1", None, "Mend it.", "22")] * total)
    assert str(report).count("Mend it.") == total
    for shown in (repr(report), visible(report._repr_html_())):
        assert shown.count("Mend it.") == 100
        assert re.findall(r"(\S+) findings? left out", shown) == ["1"] * (total == 101)


@pytest.mark.parametrize(("extra", "mark"), [("", ""), ("!", "…")])
def test_a_finding_cuts_a_thread_id_at_80_characters(extra, mark):
    finding = Finding("lost-turn", "warning", "t" * 80 + extra, None, "Mend it.", "22")
    assert finding.place == f"thread '{'t' * 80}{mark}'"
