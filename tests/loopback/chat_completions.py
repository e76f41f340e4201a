"""OpenAI's chat completions and embeddings, which most other providers copy."""

import json
from uuid import uuid4

from langchain_core.messages import AIMessage, convert_to_messages
from langchain_core.output_parsers.openai_tools import make_invalid_tool_call, parse_tool_call

from course_utils.models.embeddings import LexicalEmbeddings
from tests.loopback.replies import Refusal, pieces, reply_to, words


def answer(model, body):
    options = {k: body.get(k) for k in ("tools", "tool_choice", "response_format", "stop")}
    limit = body.get("max_tokens") or body.get("max_completion_tokens")
    reply, text = reply_to(model, list(map(_read, body["messages"])), limit, **options)
    calls = [
        {
            "id": call["id"],
            "type": "function",
            "function": {"name": call["name"], "arguments": json.dumps(call["args"])},
        }
        for call in reply.tool_calls
    ]
    used = reply.usage_metadata
    usage = {
        "prompt_tokens": used["input_tokens"],
        "completion_tokens": used["output_tokens"],
        "total_tokens": used["total_tokens"],
    }
    head = {"id": f"chatcmpl-{uuid4().hex}", "created": 0, "model": body["model"]}
    finish = reply.response_metadata["finish_reason"]
    if not body.get("stream"):
        message = {"role": "assistant", "content": text or None}
        message |= {"tool_calls": calls} if calls else {}
        choice = {"index": 0, "message": message, "finish_reason": finish}
        return {**head, "object": "chat.completion", "choices": [choice], "usage": usage}
    head["object"] = "chat.completion.chunk"
    steps = [*((delta, None) for delta in _deltas(text, calls)), ({}, finish)]
    chunks = [
        {**head, "choices": [{"index": 0, "delta": delta, "finish_reason": reason}]}
        for delta, reason in steps
    ]
    if body.get("stream_options", {}).get("include_usage"):
        chunks.append({**head, "choices": [], "usage": usage})
    return chunks


def _read(message):
    if not message.get("tool_calls"):
        return convert_to_messages([message])[0]
    valid, invalid = [], []
    for call in message["tool_calls"]:
        try:
            valid.append(parse_tool_call(call))
        except ValueError:
            invalid.append(make_invalid_tool_call(call, None))
    return AIMessage(message.get("content") or "", tool_calls=valid, invalid_tool_calls=invalid)


def _deltas(text, calls):
    yield {"role": "assistant", "content": ""}
    for word in words(text):
        yield {"content": word}
    for index, call in enumerate(calls):
        name, arguments = call["function"]["name"], call["function"]["arguments"]
        opening = {**call, "index": index, "function": {"name": name, "arguments": ""}}
        yield {"tool_calls": [opening]}
        for piece in pieces(arguments):
            yield {"tool_calls": [{"index": index, "function": {"arguments": piece}}]}


def embed(model, body):
    texts = body["input"]
    if len(texts) > 10 or not all(isinstance(text, str) for text in texts):
        raise Refusal("input takes at most ten strings.")
    vectors = LexicalEmbeddings().embed_documents(texts)
    data = [{"object": "embedding", "index": i, "embedding": v} for i, v in enumerate(vectors)]
    return {"object": "list", "model": body["model"], "data": data}
