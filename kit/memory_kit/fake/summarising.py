"""Recognising a request for a summary, and writing one that the fake can read back."""

from collections.abc import Iterator, Sequence
from html import unescape

from memory_kit.fake import language, wording
from memory_kit.fake.facts import Turn, as_memory, reported
from memory_kit.fake.reading import is_lookup, parse_data, read, role_named, spoken
from memory_kit.fake.text import is_chinese, rx

_XML_MESSAGE = '<message type="'
# LangChain 1.0's middleware prints its list of messages as Python does.
_PRINTED = "Message(content="
_PRINTED_MESSAGE = (
    r"""\b(Human|AI|System|Tool)Message\(content=('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
)
_TOOL_NOTES = 3


def summary_request(turns: Sequence[Turn], latest: int) -> int | None:
    """The index of the message that asks for a summary, if one does."""
    text = turns[latest].text
    if _XML_MESSAGE in text or _PRINTED in text or _asks(text):
        return latest
    for index, turn in enumerate(turns):
        if turn.role == "system" and _asks(turn.text, standing=True):
            return index
    return None


def _asks(text: str, standing: bool = False) -> bool:
    if not rx("sum|recap|condense|compress|distil|总结|概括|摘要").search(text):
        return False
    for match in rx(language.SUMMARY_REQUEST).finditer(text):
        # An assistant told to "summarise search results" is not being asked for a summary now.
        nearby = text[match.start() : match.end() + 50]
        if not standing or match.start() == 0 or rx(language.CONVERSATION).search(nearby):
            return True
    return False


def summarise(turns: Sequence[Turn], request: int, max_chars: int | None) -> str:
    """Facts first, then the user's other statements, then tool results, as far as they fit."""
    # An earlier summary is older than the messages, wherever the prompt puts it.
    material = list(_unpack(turns[request].text))
    for index, turn in enumerate(turns):
        if index != request:
            packed = turn.role == "system" or rx(language.SPEAKER).match(turn.text)
            material += _unpack(turn.text) if packed else [turn]
    facts, _, notes = read(material)
    lines = [as_memory(fact) for fact in sorted(facts, key=lambda fact: fact.slot != "name")]
    lines += [
        reported("user", n.unread) for n in notes if n.unread and n.role in ("user", "summary")
    ]
    lines += [reported("tool", n.unread) for n in notes if n.unread and n.role == "tool"][
        -_TOOL_NOTES:
    ]
    kept, size = [], -1
    for line in dict.fromkeys(lines):
        if max_chars is None or size + 1 + len(line) <= max_chars:
            kept.append(line)
            size += 1 + len(line)
    return " ".join(kept) or wording.EMPTY_SUMMARY[is_chinese(turns[request].text)]


def _unpack(text: str) -> Iterator[Turn]:
    """The earlier summary and the transcript inside a message, apart from its instructions."""
    if _XML_MESSAGE in text:
        instructions, *blocks = text.split(_XML_MESSAGE)
        instructions += "\n\n" + blocks[-1].partition("</message>")[2]
        transcript = list(_xml_turns(blocks))
    elif _PRINTED in text:
        instructions, *parts = rx(_PRINTED_MESSAGE).split(text)
        instructions = instructions.removesuffix("[")
        printed = zip(parts[::3], parts[1::3], strict=True)
        transcript = [
            Turn(role_named(kind), "".join(parse_data(f"[{said}]") or ())) for kind, said in printed
        ]
    else:
        instructions, *parts = rx(language.SPEAKER).split(text)
        if parts:
            parts[-1], _, closing = parts[-1].partition("\n\n")
            instructions += "\n\n" + closing
        transcript = spoken(parts)
    yield Turn("system", instructions)
    for earlier in rx(language.SUMMARY_LABEL).findall(instructions):
        yield Turn("summary", rx(r"</?\w+>").sub("", earlier))
    yield from transcript


def _xml_turns(blocks: list[str]) -> Iterator[Turn]:
    lookup = False
    for block in blocks:
        kind, _, rest = block.partition('"')
        body = rest.partition(">")[2].partition("</message>")[0]
        role = language.ROLES.get(kind, kind)
        if role == "assistant":
            body, _, calls = body.partition("<tool_call ")
            lookup = any(is_lookup(name, {}) for name in rx(r'name="([\w-]+)"').findall(calls))
        said = unescape(rx(r"<[^<>]*>").sub("", body))
        yield Turn("memory" if role == "tool" and lookup else role, said)
