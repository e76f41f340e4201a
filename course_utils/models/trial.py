"""Trying a model once, and saying in a sentence what stopped it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from langchain_core.language_models import BaseChatModel
from pydantic import SecretStr

from course_utils.models.endpoint import Sources, without_key
from memory_kit.errors import CourseError
from memory_kit.fake import FakeChatModel
from memory_kit.libraries import is_instance

SOURCES = "course_settings"  # The entry of a model's metadata that names its settings.
_NO_CREDIT = re.compile(r"balance|arrearage|insufficient_quota|spend limit", re.I)
_NO_MODEL = re.compile(
    r"model.{0,80}not.(exist|found|supported)|(unknown|invalid|supported api) model",
    re.I,
)


@dataclass(frozen=True)
class Trial:
    """The name of a model that answered. It shows as a sentence."""

    model: str
    fake: bool

    def __repr__(self) -> str:
        if self.fake:
            return "The fake model is active, and it answered. It needs no key."
        return f"The real model {self.model} is active, and it answered."


def try_model(model: BaseChatModel) -> Trial:
    """Make one small call, and say which model answered.

    If the call fails, the error says why, and which setting in `.env` to change.
    """
    if not isinstance(model, BaseChatModel):
        raise CourseError("try_model takes a chat model, as in try_model(get_model()).")
    with explaining(model):
        model.invoke("Say OK.")
    return Trial(name_of(model), isinstance(model, FakeChatModel))


def name_of(model: BaseChatModel) -> str:
    """The name that the model's provider knows it by."""
    name = getattr(model, "model_name", None) or getattr(model, "model", type(model).__name__)
    return without_key(str(name), _key_of(model))


@contextmanager
def explaining(model: BaseChatModel) -> Iterator[None]:
    """Turn a failed call to the model into an error that names the setting to change."""
    try:
        yield
    except CourseError:
        raise
    except Exception as error:
        sources = Sources(**(model.metadata or {}).get(SOURCES, {}))
        raise explained(error, sources, _key_of(model)) from None


def _key_of(model: BaseChatModel) -> str:
    secrets = (value for value in vars(model).values() if isinstance(value, SecretStr))
    return next((secret.get_secret_value() for secret in secrets), "")


def explained(error: Exception, sources: Sources, key: str) -> CourseError:
    """A client's error, as one sentence that names the setting to change."""
    return CourseError(_sentence(error, sources, without_key(str(error), key)))


def _is(error: Exception, kind: str) -> bool:
    # The two clients' errors have no common base.
    return any(is_instance(error, f"{client}.{kind}") for client in ("openai", "anthropic"))


def _sentence(error: Any, sources: Sources, text: str) -> str:
    status = getattr(error, "status_code", None)
    details = f"{text} {getattr(error, 'body', '')}"  # The body has the provider's error code.
    where = f"The server at {sources.url}" if sources.url else f"The provider in {sources.model}"
    address = sources.url or "your network"
    if _is(error, "APITimeoutError"):
        return (
            f"{where} did not answer in time: check {address}, "
            f"or choose a faster model in {sources.model}."
        )
    if _is(error, "APIConnectionError"):
        return (
            f"{where} could not be reached: check {address} and any proxy, "
            "and start the server if it is a local one."
        )
    if status == 402 or (status in (400, 403, 429) and _NO_CREDIT.search(details)):
        return f"The account behind {sources.key} has no credit left: top it up, or change the key."
    if status == 429:
        return (
            f"The account behind {sources.key} has reached its rate limit: "
            f"wait a minute, or choose another model in {sources.model}."
        )
    if status == 401:
        return f"{where} refused the key: set {sources.key} in .env to a valid key for it."
    if status == 403:
        return (
            f"{where} denied access: check that {sources.key} may use "
            f"the model in {sources.model} from your region."
        )
    if status and (_NO_MODEL.search(details) or (status == 404 and not sources.url)):
        return f"{where} has no such model: set {sources.model} to a name from its model list."
    if sources.url and status in (None, 404, 405):
        return (
            f"{where} did not answer as a model API does: "
            f"check the path in {sources.url}, which usually ends in /v1."
        )
    if status and status >= 500:
        return f"{where} failed with HTTP {status}: try again later, or change {sources.model}."
    return f"{where} refused the call ({' '.join(text.split())[:200]}): check {sources.model}."
