"""A server on 127.0.0.1 that speaks three providers' formats, with the fake model behind it.

Each format has a file, and refuses there what its provider refuses.
"""

import json
import re
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from langchain_core.exceptions import ContextOverflowError

from course_utils import FakeChatModel
from memory_kit.errors import CourseError
from tests.loopback import chat_completions, messages, responses
from tests.loopback.replies import Refusal

KEY = "loopback-0123456789abcdef"
_ROUTES = {
    "/v1/chat/completions": chat_completions.answer,
    "/v1/embeddings": chat_completions.embed,
    "/v1/messages": messages.answer,
    "/v1/responses": responses.answer,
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
            kind, text = "text/event-stream", _events(answer)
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
        if self.path not in _ROUTES:
            return 404, "404 page not found"
        if self.path == "/v1/messages":
            body = {**body, "betas": re.split(r",\s*", self.headers.get("anthropic-beta", ""))}
        try:
            return 200, _ROUTES[self.path](self.server.model, body)
        except ContextOverflowError as refusal:
            text, code = str(refusal), "context_length_exceeded"
        except (Refusal, CourseError) as refusal:
            text, code = str(refusal), None
        if self.path == "/v1/messages":
            text = f"prompt is too long: {text}" if code else text
            return 400, {"type": "error", **error(text)}
        return 400, error(text, code)

    def log_message(self, *args):
        pass


def error(message, code=None):
    return {"error": {"message": message, "type": "invalid_request_error", "code": code}}


def settings(server, name):
    """The environment in which `get_model` calls `name`, as provider:model, at this server."""
    return {
        "MODEL_NAME": name,
        "STRONG_MODEL_NAME": name,
        "NO_PROXY": "127.0.0.1",
        "no_proxy": "127.0.0.1",
        # The clients' own settings. BASE_URL would choose the preset for an unknown endpoint.
        "ANTHROPIC_API_URL": server.root,
        "ANTHROPIC_API_KEY": KEY,
        "OPENAI_API_BASE": server.url,
        "OPENAI_API_KEY": KEY,
    }


def _events(events):
    if all("type" in event for event in events):
        return "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events)
    return "".join(f"data: {data}\n\n" for data in [*map(json.dumps, events), "[DONE]"])
