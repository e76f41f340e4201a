"""Everyday sentences, and the examples in the manual. Run as a module to count the replies."""

import re
from collections import Counter
from pathlib import Path

import pytest
from langchain_core.messages import HumanMessage

from memory_kit import FakeChatModel

HERE = Path(__file__).parent
CASES = [
    line
    for line in (HERE / "everyday.txt").read_text(encoding="utf-8").splitlines()
    if not line.startswith("#")
]
QUOTATION = r'(?:You said|I have this): ".*?"\.|(?:你说过|我看到的是)：“.*?”。'
IGNORANCE = (
    r"(?:I don't know|I'm not sure|Nothing in|Not that I|我不知道|我不确定|我还不)[^.。]*[.。]"
)
REFUSAL = r"I can(?:'t|not)[^.]*\.|做不到|不能|无法"
LIMITS = r"I'm a small rule-based model.*|我是一个基于规则的小模型.*"


def replies(model, lines):
    history = []
    for line in lines:
        history.append(HumanMessage(line))
        history.append(model.invoke(history))
    return [message.text for message in history[1::2]]


def verdict(model, case):
    """Whether the last reply is "right", "quoted", "unknown" or "false", and that reply."""
    said, question, right, traps = case.split("|")
    reply = replies(model, [*filter(None, said.split(" / ")), question])[-1]
    if right == "!":
        return "right" if re.search(REFUSAL, reply) else "false", reply
    quotations = [found[0] for found in re.finditer(QUOTATION, reply)]
    claim = re.sub(f"{QUOTATION}|{IGNORANCE}|{LIMITS}", "", reply).strip().lower()
    if any(trap.lower() in claim for trap in traps.split(";") if trap):
        return "false", reply
    if right == "-":
        # A true denial, such as "You do not live in Madrid", is no answer and no mistake.
        denies = re.search(r"\bnot\b|不", claim)
        return "false" if claim and not denies else "quoted" if quotations else "right", reply
    answers = right.lower().split(";")
    if any(answer in claim for answer in answers):
        return "right", reply
    if any(answer in " ".join(quotations).lower() for answer in answers):
        return "quoted", reply
    return "false" if claim else "unknown", reply


def test_no_reply_is_false_and_few_miss_a_sentence_that_bears_on_the_question():
    verdicts = {case: verdict(FakeChatModel(), case) for case in CASES}
    assert {case: reply for case, (kind, reply) in verdicts.items() if kind == "false"} == {}
    assert sum(kind == "unknown" for kind, _ in verdicts.values()) <= len(CASES) / 50


def manual_examples():
    manual = (HERE.parents[2] / "docs" / "fake-model.md").read_text(encoding="utf-8")
    table = manual.partition("| Earlier in the prompt |")[2].partition("\n\n")[0]
    return [row.strip("| ").split(" | ") for row in table.splitlines()[2:]]


@pytest.mark.parametrize(("said", "question", "reply"), manual_examples())
def test_the_manuals_examples_are_its_replies(said, question, reply):
    assert replies(FakeChatModel(), [said, question])[-1] == reply


if __name__ == "__main__":
    print(Counter(verdict(FakeChatModel(), case)[0] for case in CASES))
