"""An OpenAI-compatible server on 127.0.0.1, with the fake model behind it.

It words plain replies differently from the fake, so that an assert on the exact text fails here
as it would on a real model. It also takes Anthropic's `/messages`, for plain text only.
"""

import json
import re
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

from langchain_core.exceptions import ContextOverflowError
from langchain_core.messages import AIMessage, convert_to_messages
from langchain_core.output_parsers.openai_tools import make_invalid_tool_call, parse_tool_call

from course_utils import FakeChatModel
from course_utils.models.embeddings import LexicalEmbeddings
from memory_kit.errors import CourseError

KEY = "loopback-0123456789abcdef"
_REWORDINGS = {
    "I don't know": "I do not know",
    "Nice to meet you": "Good to meet you",
    "Your name is": "You said that your name is",
}


class Server(ThreadingHTTPServer):
    """Keeps the body of each request in `requests`, and its path in `paths`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.root = f"http://127.0.0.1:{self.server_port}"
        self.url = f"{self.root}/v1"
        self.model = FakeChatModel()
        self.key = KEY  # None lets anyone in.
        self.canned = None  # A (status, body) to give in place of any answer.
        self.awake = threading.Event()  # While this is clear, nothing is answered.
        self.awake.set()
        self.requests, self.paths, self.keys = [], [], []


@contextmanager
def serving():
    with Server() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.awake.set()
            server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        key = self.headers["x-api-key"] or self.headers["Authorization"].removeprefix("Bearer ")
        server.requests.append(body)
        server.paths.append(self.path)
        server.keys.append(key)
        server.awake.wait()
        status, answer = server.canned or self._answer(body, key)
        if isinstance(answer, list):
            events = [*map(json.dumps, answer), "[DONE]"]
            kind, text = "text/event-stream", "".join(f"data: {event}\n\n" for event in events)
        elif isinstance(answer, str):
            kind, text = "text/html", answer
        else:
            kind, text = "application/json", json.dumps(answer)
        with suppress(ConnectionError):  # The client may have timed out.
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(text.encode())))
            self.send_header("retry-after-ms", "1")
            self.end_headers()
            self.wfile.write(text.encode())

    def _answer(self, body, key):
        if self.server.key not in (None, key):
            return 401, error(f"Incorrect API key provided: {key}.", "invalid_api_key")
        routes = {"/v1/chat/completions": _chat, "/v1/embeddings": _embed, "/v1/messages": _message}
        if self.path not in routes:
            return 404, "404 page not found"
        try:
            return 200, routes[self.path](self.server.model, body)
        except ContextOverflowError as refusal:
            return 400, error(str(refusal), "context_length_exceeded")
        except CourseError as refusal:
            return 400, error(str(refusal))

    def log_message(self, *args):
        pass


def error(message, code=None):
    return {"error": {"message": message, "type": "invalid_request_error", "code": code}}


def _chat(model, body):
    options = {k: body[k] for k in ("tools", "tool_choice", "response_format", "stop") if k in body}
    if limit := body.get("max_tokens") or body.get("max_completion_tokens"):
        options["max_tokens"] = limit
    # Not `invoke`, which a `watch()` in the same process would record as a second call.
    reply = model._generate(list(map(_read, body["messages"])), **options).generations[0].message
    text = reply.text
    if text and "response_format" not in body:
        text = _reworded(text)[: limit and limit * 4]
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


def _reworded(text):
    for theirs, ours in _REWORDINGS.items():
        text = text.replace(theirs, ours)
    return f"Right. {text}"


def _deltas(text, calls):
    yield {"role": "assistant", "content": ""}
    for word in re.findall(r"\S+\s*|\s+", text):
        yield {"content": word}
    for index, call in enumerate(calls):
        name, arguments = call["function"]["name"], call["function"]["arguments"]
        opening = {**call, "index": index, "function": {"name": name, "arguments": ""}}
        yield {"tool_calls": [opening]}
        for start in range(0, len(arguments), 8):
            piece = {"arguments": arguments[start : start + 8]}
            yield {"tool_calls": [{"index": index, "function": piece}]}


def _embed(model, body):
    texts = body["input"]
    if len(texts) > 10 or not all(isinstance(text, str) for text in texts):
        raise CourseError("input takes at most ten strings.")
    vectors = LexicalEmbeddings().embed_documents(texts)
    data = [{"object": "embedding", "index": i, "embedding": v} for i, v in enumerate(vectors)]
    return {"object": "list", "model": body["model"], "data": data}


def _message(model, body):
    system = [("system", body["system"])] if "system" in body else []
    prompt = convert_to_messages([*system, *body["messages"]])
    reply = model._generate(prompt).generations[0].message
    return {
        "id": f"msg_{uuid4().hex}",
        "type": "message",
        "role": "assistant",
        "model": body["model"],
        "content": [{"type": "text", "text": _reworded(reply.text)}],
        "stop_reason": "end_turn",
        "usage": {name: reply.usage_metadata[name] for name in ("input_tokens", "output_tokens")},
    }
