"""Recognising a request for a summary, and writing one that the fake can read back."""

from collections.abc import Iterator, Sequence
from html import unescape

from memory_kit.fake import language, wording
from memory_kit.fake.facts import Turn, as_memory, reported
from memory_kit.fake.reading import parse_data, read, spoken
from memory_kit.fake.text import is_chinese, rx

# How SummarizationMiddleware writes a message: in XML, or in LangChain 1.0 as Python does.
_PACKED = (
    r'(?s)<message type="(\w+)"[^>]*>(.*?)</message>',
    r"""\b(Human|AI|System|Tool)Message\(content=('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")""",
)
_MARKUP = r"(?s)<tool_call .*|<[^<>]*>"
_TOOL_NOTES = 3


def summary_request(turns: Sequence[Turn], latest: int) -> int | None:
    """The index of the message that asks for a summary, if one does."""
    text = turns[latest].text
    if any(rx(pattern).search(text) for pattern in (*_PACKED, language.SUMMARY_REQUEST)):
        return latest
    # An assistant told to "summarise search results" is not being asked for a summary now.
    standing = rx(rf"^summari|(?:{language.SUMMARY_REQUEST})(?s:.{{0,50}}){language.CONVERSATION}")
    asking = (n for n, t in enumerate(turns) if t.role == "system" and standing.search(t.text))
    return next(asking, None)


def summarise(turns: Sequence[Turn], request: int, max_chars: int | None) -> str:
    """Facts first, then the user's other statements, then tool results, as far as they fit."""
    # An earlier summary is older than the messages, wherever the prompt puts it.
    material = list(_unpack(turns[request].text))
    for index, turn in enumerate(turns):
        if index != request:
            packed = turn.role == "system" or rx(language.SPEAKER).match(turn.text)
            material += _unpack(turn.text) if packed else [turn]
    facts, notes = read(material)
    lines = [as_memory(fact) for fact in sorted(facts, key=lambda fact: fact.slot != "name")]
    unread = [note for note in notes if note.unread]
    lines += [reported("user", n.unread) for n in unread if n.role in ("user", "summary")]
    lines += [reported("tool", n.unread) for n in unread if n.role == "tool"][-_TOOL_NOTES:]
    kept, size = [], -1
    for line in dict.fromkeys(lines):
        if max_chars is None or size + 1 + len(line) <= max_chars:
            kept.append(line)
            size += 1 + len(line)
    return " ".join(kept) or wording.EMPTY_SUMMARY[is_chinese(turns[request].text)]


def _unpack(text: str) -> Iterator[Turn]:
    """The earlier summary and the transcript inside a message, apart from its instructions."""
    xml, printed = (rx(pattern).findall(text) for pattern in _PACKED)
    transcript = [(kind, unescape(rx(_MARKUP).sub("", body))) for kind, body in xml]
    transcript += [(kind, "".join(parse_data(f"[{said}]") or ())) for kind, said in printed]
    instructions, *parts = [""] if transcript else rx(language.SPEAKER).split(text)
    if parts:
        parts[-1], _, closing = parts[-1].partition("\n\n")
        instructions += "\n\n" + closing
    yield Turn("system", instructions)
    for earlier in rx(language.SUMMARY_LABEL).findall(instructions):
        yield Turn("summary", rx(r"</?\w+>").sub("", earlier))
    yield from spoken(parts or [part for pair in transcript for part in pair])
