"""Anthropic's Messages API.

A model in NEWEST thinks before each reply, and has the rules of preserved thinking. Any other
name has the rules of Claude Haiku 4.5.
"""

import hashlib
import json
import re
from itertools import groupby
from uuid import uuid4

from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage

from tests.loopback.replies import Refusal, function, pieces, reply_to, words

NEWEST = ("claude-sonnet-5-5", "claude-opus-5-5", "claude-fable-5-1")
BETA = "thinking-binding-controls-2026-08-01"
PADDING = 400  # A real signature holds the thinking, so it is long, and token counters count it.
# The fake follows no instructions. This is the one that a real model is assumed to follow.
_ASKED = re.compile(r"Answer only by calling (?:the tool (\S+)|one of the tools)\.")
_STOP_REASONS = {"stop": "end_turn", "length": "max_tokens", "tool_calls": "tool_use"}


def answer(model, body):
    newest = body["model"] in NEWEST
    turns = [(message["role"], _blocks(message["content"])) for message in body["messages"]]
    _check_options(body, newest)
    _check_content(turns, newest)
    _check_tool_pairs(turns)
    signature = _check_thinking(body, turns) if newest else None

    reply, text = reply_to(model, _prompt(body, turns), body["max_tokens"], **_options(body))
    content = [{"type": "thinking", "thinking": "", "signature": signature}] if newest else []
    content += [{"type": "text", "text": text}] if text else []
    content += [
        {"type": "tool_use", "id": f"toolu_{uuid4().hex}", "name": c["name"], "input": c["args"]}
        for c in reply.tool_calls
    ]
    message = {
        "id": f"msg_{uuid4().hex}",
        "type": "message",
        "role": "assistant",
        "model": body["model"],
        "content": content,
        "stop_reason": _STOP_REASONS[reply.response_metadata["finish_reason"]],
        "stop_sequence": None,
        "usage": {name: reply.usage_metadata[name] for name in ("input_tokens", "output_tokens")},
    }
    return list(_events(message)) if body.get("stream") else message


def _blocks(content):
    if isinstance(content, str):
        return [{"type": "text", "text": content}] if content else []
    return [{k: v for k, v in block.items() if k != "cache_control"} for block in content]


def _check_options(body, newest):
    thinking = body.get("thinking", {})
    if "block_binding" in thinking and BETA not in body["betas"]:
        raise Refusal("thinking.block_binding: Extra inputs are not permitted")
    if thinking.get("type") in (("enabled", "disabled") if newest else ("adaptive",)):
        raise Refusal(f'"thinking.type.{thinking["type"]}" is not supported for this model.')
    if newest and body.get("tool_choice", {}).get("type") in ("any", "tool"):
        raise Refusal('tool_choice: type "tool" and "any" are not supported for this model.')
    if newest and body.get("temperature", 1) != 1:
        raise Refusal("`temperature` is not supported for this model.")


def _check_content(turns, newest):
    if not turns:
        raise Refusal("messages: at least one message is required")
    roles = [role for role, _ in turns]
    for n, (role, blocks) in enumerate(turns):
        if not blocks and (role, n) != ("assistant", len(turns) - 1):
            raise Refusal(f"messages.{n}: all messages must have non-empty content")
        if any(block["type"] == "text" and not block["text"].strip() for block in blocks):
            raise Refusal(f"messages.{n}: text content blocks must contain non-whitespace text")
        if role == "system" and not newest:
            raise Refusal(f"messages.{n}: role 'system' is not supported on this model")
        if role == "system" and (
            n == 0 or roles[n - 1] == "assistant" or roles[n + 1 : n + 2] == ["user"]
        ):
            raise Refusal(f"messages.{n}: a system message must come between user and assistant")
    if newest and roles[-1] == "assistant":
        raise Refusal("This model does not support assistant message prefill.")


def _check_tool_pairs(turns):
    waiting, seen = [], []
    # Messages in a row from one role count as one.
    for _, run in groupby([*turns, ("end", [])], key=lambda turn: turn[0]):
        blocks = [block for _, blocks in run for block in blocks]
        results = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
        if orphans := [id for id in results if id not in waiting]:
            raise Refusal(f"unexpected `tool_use_id` found in `tool_result` blocks: {orphans[0]}")
        leading = [block.get("tool_use_id") for block in blocks[: len(results)]]
        if missing := [id for id in waiting if id not in leading]:
            raise Refusal(
                "`tool_use` ids were found without `tool_result` blocks immediately after: "
                + ", ".join(missing)
            )
        waiting = [block["id"] for block in blocks if block["type"] == "tool_use"]
        seen += waiting
        if len(set(seen)) < len(seen):
            raise Refusal("`tool_use` ids must be unique")


def _check_thinking(body, turns):
    """Refuses a block whose prefix has changed. Returns the signature for the next block."""
    binding = body.get("thinking", {}).get("block_binding", {})
    prefix, previous = [_blocks(body.get("system", "")), _blocks(body.get("tools", []))], ""
    for n, (role, blocks) in enumerate(turns):
        for place, block in enumerate(blocks):
            if block["type"] != "thinking":
                prefix.append([role, _essence(block)])
                continue
            where = f"messages.{n}.content.{place}: Invalid `signature` in `thinking` block."
            if block.get("signature", "").count(".") != 2 or "thinking" not in block:
                raise Refusal(where)
            made_after, follows, own = block["signature"].split(".")
            # Blocks may be left out from the start, but not from between others.
            if made_after == _digest(prefix) and previous in ("", follows):
                previous = own[:32]
            elif binding.get("prefix_mismatch_behavior") != "drop_block":
                raise Refusal(
                    f"{where} The block is bound to a different conversation. Remove the block, "
                    'or set `thinking.block_binding.prefix_mismatch_behavior` to "drop_block".'
                )
    return f"{_digest(prefix)}.{previous}.{uuid4().hex}{'A' * PADDING}"


def _essence(block):
    return {name: value for name, value in block.items() if value is not None}


def _digest(prefix):
    return hashlib.sha256(json.dumps(prefix, sort_keys=True).encode()).hexdigest()


def _text(content):
    return "\n\n".join(block["text"] for block in _blocks(content) if block["type"] == "text")


def _prompt(body, turns):
    system = _ASKED.sub("", _text(body.get("system", ""))).strip()
    prompt = [SystemMessage(system)] if system else []
    for role, blocks in turns:
        if role == "assistant":
            uses = [block for block in blocks if block["type"] == "tool_use"]
            calls = [{"name": use["name"], "args": use["input"], "id": use["id"]} for use in uses]
            prompt.append(AIMessage(_text(blocks), tool_calls=calls))
            continue
        for block in blocks:
            if block["type"] == "tool_result":
                status = "error" if block.get("is_error") else "success"
                text = _text(block.get("content", ""))
                prompt.append(ToolMessage(text, tool_call_id=block["tool_use_id"], status=status))
            else:
                prompt.append((HumanMessage if role == "user" else SystemMessage)(_text([block])))
    return prompt


def _options(body):
    choice = body.get("tool_choice", {})
    asked = _ASKED.search(_text(body.get("system", "")))
    form = body.get("output_config", {}).get("format")
    return {
        "tools": [
            function(tool["name"], tool.get("description"), tool["input_schema"])
            for tool in body.get("tools", [])
        ],
        "tool_choice": (asked[1] or "any") if asked else choice.get("name") or choice.get("type"),
        "response_format": form
        and {"json_schema": {"name": form["schema"].get("title"), "schema": form["schema"]}},
        "stop": body.get("stop_sequences"),
    }


def _events(message):
    usage = message["usage"]
    opening = {"content": [], "stop_reason": None, "usage": {**usage, "output_tokens": 1}}
    yield {"type": "message_start", "message": message | opening}
    yield {"type": "ping"}
    for index, block in enumerate(message["content"]):
        if block["type"] == "thinking":
            empty = {"signature": ""}
            deltas = [{"type": "signature_delta", "signature": block["signature"]}]
        elif block["type"] == "text":
            empty = {"text": ""}
            deltas = [{"type": "text_delta", "text": word} for word in words(block["text"])]
        else:
            empty, parts = {"input": {}}, ["", *pieces(json.dumps(block["input"]))]
            deltas = [{"type": "input_json_delta", "partial_json": part} for part in parts]
        yield {"type": "content_block_start", "index": index, "content_block": block | empty}
        yield from ({"type": "content_block_delta", "index": index, "delta": d} for d in deltas)
        yield {"type": "content_block_stop", "index": index}
    ending = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": ending, "usage": usage}
    yield {"type": "message_stop"}
