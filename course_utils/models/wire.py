"""HTTP clients that apply a preset to each request, and take the key out of each error.

At this level a preset holds however a call is made: bound, streamed, async, or by langmem.
"""

import json
import re
from typing import Any

from openai import DefaultAsyncHttpxClient, DefaultHttpxClient

from course_utils.models.endpoint import Endpoint, is_local, without_key
from course_utils.models.loops import LoopGuard
from course_utils.models.patience import Patience, timeout
from course_utils.models.providers import Preset

RETRIES = 2
_OVERFLOW = re.compile(
    r"context_length_exceeded|maximum context length|range of input length"
    r"|max_prompt_tokens|max_seq_len|exceeds the (available )?context",
    re.IGNORECASE,
)


def client_options(endpoint: Endpoint) -> dict[str, Any]:
    """The keywords that LangChain's OpenAI classes need in order to call an endpoint."""
    return {
        "api_key": endpoint.key,
        **({"base_url": endpoint.url} if endpoint.url else {}),
        "timeout": timeout(is_local(endpoint.url)),
        "max_retries": RETRIES,
        "http_client": _Client(endpoint),
        "http_async_client": _AsyncClient(endpoint),
    }


class _Client(DefaultHttpxClient):
    def __init__(self, endpoint: Endpoint) -> None:
        # A proxy from the environment could not reach a local server.
        super().__init__(trust_env=not is_local(endpoint.url))
        self.endpoint, self.patience, self.guard = endpoint, Patience(), LoopGuard()

    def send(self, request: Any, **options: Any) -> Any:
        with self.patience.waiting(request):
            adjusted = _adjusted(request, self.endpoint.preset, self.guard)
            response = super().send(adjusted, **options)
            if _streams(response):
                return response
            response.read()
        return _cleaned(response, self.endpoint)


class _AsyncClient(DefaultAsyncHttpxClient):
    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(trust_env=not is_local(endpoint.url))
        self.endpoint, self.patience, self.guard = endpoint, Patience(), LoopGuard()

    async def send(self, request: Any, **options: Any) -> Any:
        with self.patience.waiting(request):
            adjusted = _adjusted(request, self.endpoint.preset, self.guard)
            response = await super().send(adjusted, **options)
            if _streams(response):
                return response
            await response.aread()
        return _cleaned(response, self.endpoint)


def _adjusted(request: Any, preset: Preset, guard: LoopGuard) -> Any:
    if preset.native or not request.url.path.endswith("/chat/completions"):
        return request
    body = {**preset.thinking_off, **json.loads(request.content)}
    guard.check(body)
    # Other servers may ignore the newer name. OpenAI's reasoning models refuse the older one,
    # also behind a gateway.
    if "max_completion_tokens" in body and not re.match(r"gpt-[5-9]|o\d", body["model"]):
        body["max_tokens"] = body.pop("max_completion_tokens")
    if not preset.json_schema and (form := body.get("response_format", {}).get("json_schema")):
        body["response_format"] = {"type": "json_object"}
        body["messages"] = _asking_for(form["schema"], body["messages"])
    return type(request)(
        request.method,
        request.url,
        headers=_unsized(request.headers),
        json=body,
        extensions=request.extensions,
    )


def _asking_for(schema: dict[str, Any], messages: list[dict[str, Any]]) -> list[dict[str, Any]]:
    ask = "Give your final answer as one JSON object that fits this JSON schema: "
    ask += json.dumps(schema, ensure_ascii=False)
    # Some chat templates allow one system message only.
    if messages and messages[0]["role"] == "system" and isinstance(messages[0]["content"], str):
        ask, messages = f"{messages[0]['content']}\n\n{ask}", messages[1:]
    return [{"role": "system", "content": ask}, *messages]


def _streams(response: Any) -> bool:
    kind = response.headers.get("content-type", "")
    return not response.is_error and not re.search(r"/(json|html)\b", kind)


def _status(response: Any) -> int:
    """The status that a reply deserves. Gateways send web pages, and errors, with a 200."""
    if response.is_error:
        return int(response.status_code)
    try:
        error = response.json().get("error")
    except (ValueError, AttributeError):
        return 404
    code = str(error.get("code")) if isinstance(error, dict) else ""
    return 200 if not error else int(code) if re.fullmatch(r"[45]\d\d", code) else 400


def _cleaned(response: Any, endpoint: Endpoint) -> Any:
    if (status := _status(response)) == 200:
        return response
    text = without_key(response.text, endpoint.key)
    if status == 400 and endpoint.preset.client == "openai" and _OVERFLOW.search(text):
        # LangChain raises ContextOverflowError when it finds this word in the message.
        text = json.dumps({"error": {"message": f"context_length_exceeded: {text}"}})
    return type(response)(
        status,
        headers=_unsized(response.headers),
        text=text,
        request=response.request,
    )


def _unsized(headers: Any) -> list[tuple[bytes, bytes]]:
    """The headers, less those that describe the bytes of a body that is being replaced."""
    stale = (b"content-length", b"content-encoding", b"transfer-encoding")
    return [(name, value) for name, value in headers.raw if name.lower() not in stale]
