"""The bench's figures as text."""

from typing import Any
from unicodedata import east_asian_width

from memory_kit.translation import tr


def as_text(report: dict[str, Any]) -> str:
    """The main table, recall by category, and what the figures leave out."""
    rows, model, categories = report["results"], report["chat_model"], report["questions"]
    columns = {
        "budget": tr("Budget"),
        "evidence_recall": tr("Evidence recall %"),
        "prompt_tokens": tr("Prompt tokens"),
        "milliseconds": "ms",
    } | ({"answer_f1": tr("Answer F1 %")} if model else {})
    parts = [
        tr(
            "{data}: {turns:,} turns, {questions:,} questions, embedded by {model}",
            data=report["data"],
            turns=report["turns"],
            questions=sum(categories.values()),
            model=report["embedding_model"],
        ),
        _table(
            [tr("Strategy"), *columns.values()],
            [[_named(row["strategy"]), *(row[key] for key in columns)] for row in rows],
        ),
    ]
    if len(categories) > 1:
        head = [
            tr("Recall by category"),
            tr("Budget"),
            *(f"{c} ({n})" for c, n in categories.items()),
        ]
        scored = [row for row in rows if row["budget"] is not None and row["by_category"]]
        body = [
            [_named(row["strategy"]), row["budget"], *row["by_category"].values()] for row in scored
        ]
        parts.append(_table(head, body))
    notes = [
        tr("Evidence recall is the share of the needed turns that reach the prompt."),
        tr("It is not answer accuracy, and it cannot score a summary."),
        tr(
            "ms is the time for one question, without embedding ({seconds} s in all).",
            seconds=report["embedding_seconds"],
        ),
        tr(
            "Answer F1 is the overlap in words between {model}'s answers and the expected ones.",
            model=model,
        )
        if model
        else tr("Answers and the summary were not scored. That takes a real model in MODEL_NAME."),
    ]
    if overflows := sum(row["overflows"] for row in rows):
        notes.append(
            tr(
                "Prompts that overflowed the context window, and scored 0: {overflows}.",
                overflows=overflows,
            )
        )
    return "\n\n".join([*parts, "\n".join(notes)])


def _named(strategy: str) -> str:
    """A strategy's name for a reader. The JSON keeps the English, as a key."""
    if (signal := strategy.removeprefix("  without ")) != strategy:
        return "  " + tr("without {signal}", signal=signal)
    names = {
        "full history": tr("full history"),
        "last turns": tr("last turns"),
        "embeddings": tr("embeddings"),
        "hybrid": tr("hybrid"),
        "summary": tr("summary"),
    }
    return names.get(strategy, strategy)


def _width(text: str) -> int:
    """Columns in a terminal, where a Chinese character takes two."""
    return sum(1 + (east_asian_width(character) in "WF") for character in text)


def _table(head: list[str], body: list[list[Any]]) -> str:
    lines = [["-" if cell is None else str(cell) for cell in line] for line in [head, *body]]
    widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]
    rows = []
    for line in lines:
        gaps = [" " * (width - _width(cell)) for cell, width in zip(line, widths, strict=True)]
        rows.append("  ".join([line[0] + gaps[0], *map(str.__add__, gaps[1:], line[1:])]))
    return "\n".join(rows)
