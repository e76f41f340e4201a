"""Saying in a sentence why a call to a provider failed, and which setting to change."""

import re
from functools import partial
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler

from course_utils.models.endpoint import Endpoint, Sources, without_key
from memory_kit.errors import CourseError
from memory_kit.libraries import is_instance
from memory_kit.translation import tr

_NO_CREDIT = re.compile(r"balance|arrearage|insufficient_quota|spend limit", re.I)
_NO_MODEL = re.compile(
    r"model.{0,80}not.(exist|found|supported)|(unknown|invalid|supported api) model",
    re.I,
)


class Explainer(BaseCallbackHandler):
    """Gives a failed call's error an `.advice`, which a notebook shows in place of a traceback.

    The error keeps its class, so that `except` clauses and retrying middleware work as ever.
    """

    run_inline = True

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint

    def on_llm_error(self, error: BaseException, **kwargs: Any) -> None:
        key, cause = self._endpoint.key, error
        # An error in mid-stream comes with HTTP 200, and so has passed the wire with its key.
        while cause:
            cause.args = tuple(without_key(a, key) if isinstance(a, str) else a for a in cause.args)
            cause = cause.__cause__ or cause.__context__  # type: ignore[assignment]
        if isinstance(error, Exception) and (_is(error, "APIError") or _timed_out(error)):
            advice = str(explained(error, self._endpoint.sources, key))
            line = f"{type(error).__name__}: {advice}"
            vars(error).update(advice=advice, _render_traceback_=partial(list, [line]))
            error.add_note(advice)


def explained(error: Exception, sources: Sources, key: str) -> CourseError:
    """A client's error, as one sentence that names the setting to change."""
    return CourseError(_sentence(error, sources, key))


def _is(error: Exception, kind: str) -> bool:
    # The two clients' errors have no common base.
    return any(is_instance(error, f"{client}.{kind}") for client in ("openai", "anthropic"))


def _timed_out(error: Exception) -> bool:
    return _is(error, "APITimeoutError") or is_instance(error, "httpx2.TimeoutException")


def _sentence(error: Any, sources: Sources, key: str) -> str:
    text = str(error)
    status = getattr(error, "status_code", None)
    details = f"{text} {getattr(error, 'body', '')}"  # The body has the provider's error code.
    where = (
        tr("The server at {url}", url=sources.url)
        if sources.url
        else tr("The provider in {model}", model=sources.model)
    )
    address = sources.url or tr("your network")
    if _timed_out(error):
        return tr(
            "{where} did not answer in time: check {address}, raise MODEL_TIMEOUT in .env, or"
            " choose a faster model in {model}.",
            where=where,
            address=address,
            model=sources.model,
        )
    if _is(error, "APIConnectionError"):
        return tr(
            "{where} could not be reached: check {address} and any proxy, and start the server"
            " if it is a local one.",
            where=where,
            address=address,
        )
    if status == 402 or (status in (400, 403, 429) and _NO_CREDIT.search(details)):
        return tr(
            "The account behind {key} has no credit left: top it up, or change the key.",
            key=sources.key,
        )
    if status == 429:
        return tr(
            "The account behind {key} has reached its rate limit: wait a minute, or choose"
            " another model in {model}.",
            key=sources.key,
            model=sources.model,
        )
    if status == 401:
        return tr(
            "{where} refused the key: set {key} in .env to a valid key for it.",
            where=where,
            key=sources.key,
        )
    if status == 403:
        return tr(
            "{where} denied access: check that {key} may use the model in {model} from your"
            " region.",
            where=where,
            key=sources.key,
            model=sources.model,
        )
    if status and (_NO_MODEL.search(details) or (status == 404 and not sources.url)):
        return tr(
            "{where} has no such model: set {model} to a name from its model list.",
            where=where,
            model=sources.model,
        )
    if sources.url and (status in (404, 405) or not _is(error, "APIError")):
        return tr(
            "{where} did not answer as a model API does: check the path in {url}, which"
            " usually ends in /v1.",
            where=where,
            url=sources.url,
        )
    if status and status >= 500:
        return tr(
            "{where} failed with HTTP {status}: try again later, or change {model}.",
            where=where,
            status=status,
            model=sources.model,
        )
    said = " ".join(str(_message_in(getattr(error, "body", None)) or text).split())
    said = without_key(said, key)[:300]
    return tr(
        "{where} refused the call ({said}): check the request and {model}.",
        where=where,
        said=said,
        model=sources.model,
    )


def _message_in(body: Any) -> Any:
    return _message_in(body.get("error") or body.get("message")) if isinstance(body, dict) else body
