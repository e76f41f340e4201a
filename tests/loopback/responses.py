"""OpenAI's Responses API, as a reasoning model serves it.

The items of one response share the middle of their ids, which shows which belong together.
"""

import json
from uuid import uuid4

from langchain_core.messages import AIMessage, ToolMessage, convert_to_messages

from tests.loopback.replies import Refusal, function, pieces, reply_to, words

_PREFIXES = {"reasoning": "rs", "message": "msg", "function_call": "fc"}


def answer(model, body):
    given = body["input"]
    given = [{"role": "user", "content": given}] if isinstance(given, str) else given
    items = [{"type": "message", **item} for item in given]
    _check_options(body)
    _check_items(items)
    _check_tool_pairs(items)

    prompt = _prompt(body.get("instructions"), items)
    reply, text = reply_to(model, prompt, body.get("max_output_tokens"), **_options(body))
    part = {"type": "output_text", "text": text, "annotations": []}
    output = [{"type": "reasoning", "summary": []}]
    output += [{"type": "message", "role": "assistant", "content": [part]}] if text else []
    output += [
        {
            "type": "function_call",
            "call_id": call["id"],
            "name": call["name"],
            "arguments": json.dumps(call["args"]),
        }
        for call in reply.tool_calls
    ]
    family = uuid4().hex
    for n, item in enumerate(output):
        item["id"] = f"{_PREFIXES[item['type']]}_{family}_{n}"
        item |= {"status": "completed"} if n else {}
    cut = reply.response_metadata["finish_reason"] == "length"
    response = {
        "id": f"resp_{family}",
        "object": "response",
        "created_at": 0,
        "model": body["model"],
        "status": "incomplete" if cut else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if cut else None,
        "output": output,
        "text": body.get("text", {"format": {"type": "text"}}),
        "tools": body.get("tools", []),
        "tool_choice": body.get("tool_choice", "auto"),
        "parallel_tool_calls": True,
        "usage": {
            **reply.usage_metadata,
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens_details": {"reasoning_tokens": 0},
        },
    }
    if not body.get("stream"):
        return response
    return [{**event, "sequence_number": n} for n, event in enumerate(_events(response))]


def _check_options(body):
    for name in ("messages", "max_tokens", "max_completion_tokens", "response_format", "stop"):
        if name in body:
            raise Refusal(f"Unknown parameter: '{name}'.")
    if body.get("max_output_tokens", 16) < 16:
        raise Refusal("Invalid 'max_output_tokens': integer below minimum value. Expected >= 16.")
    for holder in [*body.get("tools", []), body.get("text", {}).get("format", {})]:
        if holder.get("strict"):
            _check_strict(holder.get("parameters") or holder["schema"])


def _check_strict(schema):
    if isinstance(schema, dict) and schema.get("type") == "object":
        if schema.get("additionalProperties") is not False:
            raise Refusal("Invalid schema: 'additionalProperties' is required to be false.")
        if set(schema.get("required", [])) != set(schema.get("properties", {})):
            raise Refusal("Invalid schema: 'required' must include every key in properties.")
    if isinstance(schema, dict | list):
        for inner in schema.values() if isinstance(schema, dict) else schema:
            _check_strict(inner)


def _check_items(items):
    if not items:
        raise Refusal('One of "input" or "previous_response_id" must be provided.')
    ids = [item.get("id") or "" for item in items]
    for item, id, following in zip(items, ids, [*ids[1:], ""], strict=True):
        kind = item["type"]
        if kind == "message" and isinstance(item["content"], list):
            wanted = "output_text" if item["role"] == "assistant" else "input_text"
            if odd := [part["type"] for part in item["content"] if part["type"] != wanted]:
                raise Refusal(f"Invalid value: '{odd[0]}'. Supported values are: '{wanted}'.")
        if not id or kind not in _PREFIXES:
            continue
        if not id.startswith(_PREFIXES[kind]):
            raise Refusal(f"Invalid id: '{id}'. Expected one that begins with '{_PREFIXES[kind]}'.")
        if ids.count(id) > 1:
            raise Refusal(f"Duplicate item found with id {id}.")
        family, without = id.split("_")[1], f"Item '{id}' of type '{kind}' was provided without"
        if kind == "reasoning" and not following.endswith(f"_{family}_1"):
            raise Refusal(f"{without} its required following item.")
        if f"rs_{family}_0" not in ids:
            raise Refusal(f"{without} its required 'reasoning' item: 'rs_{family}_0'.")


def _check_tool_pairs(items):
    calls = [item["call_id"] for item in items if item["type"] == "function_call"]
    outputs = [item["call_id"] for item in items if item["type"] == "function_call_output"]
    if orphans := [id for id in outputs if id not in calls]:
        raise Refusal(f"No tool call found for function call output with call_id {orphans[0]}.")
    if missing := [id for id in calls if id not in outputs]:
        raise Refusal(f"No tool output found for function call {missing[0]}.")


def _text(content):
    return content if isinstance(content, str) else "".join(part["text"] for part in content)


def _prompt(instructions, items):
    prompt = convert_to_messages([("system", instructions)] if instructions else [])
    for item in items:
        if item["type"] == "message":
            prompt += convert_to_messages([(item["role"], _text(item["content"]))])
        elif item["type"] == "function_call_output":
            prompt.append(ToolMessage(_text(item["output"]), tool_call_id=item["call_id"]))
        elif item["type"] == "function_call":
            if not prompt or prompt[-1].type != "ai":
                prompt.append(AIMessage(""))
            try:
                arguments = json.loads(item["arguments"])
            except ValueError:
                arguments = {}
            call = {"name": item["name"], "args": arguments, "id": item["call_id"]}
            prompt[-1].tool_calls.append(call)
    return prompt


def _options(body):
    form = body.get("text", {}).get("format", {})
    return {
        "tools": [
            function(tool["name"], tool.get("description"), tool["parameters"])
            for tool in body.get("tools", [])
        ],
        "tool_choice": body.get("tool_choice"),
        "response_format": "schema" in form and {"json_schema": form},
    }


def _events(response):
    begun = response | {"status": "in_progress", "output": [], "usage": None}
    yield {"type": "response.created", "response": begun}
    for index, item in enumerate(response["output"]):
        at = {"output_index": index, "item_id": item["id"]}
        empty = {"message": {"content": []}, "function_call": {"arguments": ""}}
        opening = item | empty.get(item["type"], {})
        yield {"type": "response.output_item.added", "output_index": index, "item": opening}
        if item["type"] == "message":
            at, (part,) = at | {"content_index": 0}, item["content"]
            yield {"type": "response.content_part.added", **at, "part": part | {"text": ""}}
            for word in words(part["text"]):
                yield {"type": "response.output_text.delta", **at, "delta": word, "logprobs": []}
            yield {"type": "response.output_text.done", **at, "text": part["text"], "logprobs": []}
            yield {"type": "response.content_part.done", **at, "part": part}
        elif item["type"] == "function_call":
            kind = "response.function_call_arguments"
            for piece in pieces(item["arguments"]):
                yield {"type": f"{kind}.delta", **at, "delta": piece}
            yield {"type": f"{kind}.done", **at, "arguments": item["arguments"]}
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    yield {"type": f"response.{response['status']}", "response": response}
