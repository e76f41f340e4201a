"""One list of messages, rewritten so that each call has one result straight after it."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any
from uuid import NAMESPACE_OID, uuid4, uuid5

from langchain_core.load import dumpd
from langchain_core.messages import BaseMessage, HumanMessage, ToolMessage, message_to_dict

from memory_kit.threads.conversations import Conversation, as_messages
from memory_kit.threads.messages import to_messages, unwrapped, with_fields
from memory_kit.threads.transcript import calls_of, result_blocks

_NO_RESULT = "Error: no result was recorded for this call. The tool may or may not have run."
_NOT_RUN = "Error: this call was malformed, so the tool did not run."

Recorded = Callable[[int, BaseMessage, str], ToolMessage | None]


@dataclass(eq=False)
class _Piece:
    """A stored item or, if it has `blocks`, a part of one of Anthropic's user messages."""

    message: BaseMessage
    item: Any
    position: int = 0  # Of the item in the stored list. A new piece has none.
    blocks: list[Any] | None = None
    moved: bool = False


@dataclass
class _Turn:
    """A message, its calls, and their results by the call's index."""

    piece: _Piece
    calls: list[dict[str, Any]]
    results: dict[int, _Piece] = field(default_factory=dict)
    early: list[_Piece] = field(default_factory=list)  # Results that stand before their call.

    def take(self, result: _Piece, moved: bool) -> None:
        id_ = _answers(result)
        fits = [index for index, call in enumerate(self.calls) if call["id"] == id_]
        free = [index for index in fits if index not in self.results]
        if not free and not _is_error(result):
            free = [index for index in fits if _is_error(self.results[index])]
        if free:
            self.results[free[0]], result.moved = result, moved


def mended(chat: Conversation, recorded: Recorded, tip: bool = True) -> list[Any]:
    """The stored list with its pairing put right. What stays keeps its stored form.

    `recorded` takes a message's position, the message and a call's id, and gives the result if one
    was saved elsewhere. With `tip=False`, the last message's calls stay open.
    """
    pieces = list(_pieces(chat))
    turns = _turns(pieces)
    has_tool_role = any(_answers(piece) is not None and not piece.blocks for piece in pieces)
    ordered = []
    for turn in turns:
        results = list(turn.results.values())
        in_blocks = any(result.blocks for result in results) or (
            not has_tool_role and _is_anthropics(turn.piece)
        )
        for index, call in enumerate(turn.calls if tip or turn is not turns[-1] else ()):
            if index not in turn.results and "optional" not in call:
                asker = turn.piece.message
                saved = recorded(turn.piece.position, asker, call["id"])
                result = saved or _error_for(asker, index, call)
                results.append(_new_piece(result, turn.piece.item, in_blocks))
        ordered += [turn.piece, *results]
    return list(_items(ordered, pieces))


def _pieces(chat: Conversation) -> Iterator[_Piece]:
    for position, item in enumerate(chat.stored, 1):
        [whole] = to_messages([item])
        if blocks := result_blocks(whole):
            for index, part in enumerate(as_messages(item)):
                own: list[Any] = [blocks[index]] if index < len(blocks) else [*part.content]
                yield _Piece(part, item, position, own)
        elif any(call["id"] is None for call in calls_of(whole)):
            named = _with_call_ids(item, whole)
            yield _Piece(to_messages([named])[0], named, position)
        elif whole.type != "remove":
            yield _Piece(whole, item, position)


def _turns(pieces: list[_Piece]) -> list[_Turn]:
    turns: list[_Turn] = []
    # Some models reuse ids, so a result belongs only to the latest message that used its id.
    latest: dict[str | None, _Turn] = {}
    early: dict[str | None, list[_Piece]] = {}
    for piece in pieces:
        if (id_ := _answers(piece)) is None:
            turns.append(turn := _Turn(piece, calls_of(piece.message)))
            latest |= {call["id"]: turn for call in turn.calls}
            early = {} if piece.message.type == "human" else early
            turn.early = [result for call in turn.calls for result in early.pop(call["id"], [])]
        elif id_ in latest:
            latest[id_].take(piece, moved=latest[id_] is not turns[-1])
        else:
            early.setdefault(id_, []).append(piece)
    for turn in turns:
        for piece in turn.early:
            turn.take(piece, moved=True)
    return turns


def _items(ordered: list[_Piece], pieces: list[_Piece]) -> Iterator[Any]:
    """Pieces as stored items again. A result's block that is new or has moved joins the others."""
    groups: list[list[_Piece]] = []
    for piece in ordered:
        last = groups[-1] if groups else []
        belongs = piece.moved or any(other.position == piece.position for other in last)
        if piece.blocks and last and last[-1].blocks and _answers(last[-1]) is not None and belongs:
            last.append(piece)
        else:
            groups.append([piece])

    sizes = Counter(piece.position for piece in pieces)
    # A message's id and other fields stay with its own words, or else with its first result.
    heirs = {piece.position: piece for piece in reversed(ordered)}
    heirs |= {piece.position: piece for piece in ordered if _answers(piece) is None}
    for group in groups:
        first = group[0]
        whole = [first.position] * sizes[first.position] == [piece.position for piece in group]
        if whole or not first.blocks:
            yield first.item
            continue
        content = [block for piece in group for block in piece.blocks or ()]
        hosts = [piece for piece in group if piece.position and heirs[piece.position] is piece]
        if hosts:
            host = min(hosts, key=lambda piece: _answers(piece) is not None)
            yield with_fields(host.item, content=content)
        elif isinstance(first.item, BaseMessage):
            yield HumanMessage(content, id=str(uuid4()))
        else:
            yield {"role": "user", "content": content}


def _answers(piece: _Piece) -> str | None:
    return piece.message.tool_call_id if isinstance(piece.message, ToolMessage) else None


def _is_error(piece: _Piece) -> bool:
    return getattr(piece.message, "status", None) == "error"


def _is_anthropics(piece: _Piece) -> bool:
    item = piece.item
    if not isinstance(item, Mapping) or item.get("role") != "assistant" or item.get("tool_calls"):
        return False
    return any(isinstance(b, dict) and b.get("type") == "tool_use" for b in piece.message.content)


def _id_from(message: BaseMessage, *place: object) -> str:
    # A subgraph's copy of a message must get the same id, or merging them gives a second result.
    return str(uuid5(NAMESPACE_OID, repr((message.id, *place))) if message.id else uuid4())


def _with_call_ids(item: Any, message: BaseMessage) -> Any:
    """A result names its call by id, so a call with none has to be given one."""
    fields = unwrapped(item) if isinstance(item, Mapping) else vars(item)
    named = {
        kind: [
            {**call, "id": _id_from(message, kind, index)} if call.get("id") is None else call
            for index, call in enumerate(fields[kind])
        ]
        for kind in ("tool_calls", "invalid_tool_calls")
        if fields.get(kind)
    }
    return with_fields(item, **named)


def _error_for(asker: BaseMessage, index: int, call: Mapping[str, Any]) -> ToolMessage:
    text = _NOT_RUN if "malformed" in call else _NO_RESULT
    id_ = _id_from(asker, index, call["id"])
    return ToolMessage(text, tool_call_id=call["id"], name=call.get("name"), status="error", id=id_)


def _new_piece(result: ToolMessage, asker: Any, in_blocks: bool) -> _Piece:
    """A result in the form of the stored message that asked for it."""
    if in_blocks:
        block = {"type": "tool_result", "tool_use_id": result.tool_call_id}
        failed = {"is_error": True} if result.status == "error" else {}
        return _Piece(result, asker, 0, [{**block, "content": result.content, **failed}], True)
    if not isinstance(asker, Mapping):
        return _Piece(result, result)
    if unwrapped(asker) is not asker:
        return _Piece(result, dumpd(result) if "lc" in asker else message_to_dict(result))
    kept = {"content", "tool_call_id", "name", "status", *({"id"} & set(asker))}
    kept |= set() if result.artifact is None else {"artifact"}
    role = "role" if "role" in asker else "type"
    return _Piece(result, {role: "tool", **result.model_dump(include=kept)})
