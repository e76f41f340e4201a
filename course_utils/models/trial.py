"""Trying a model once, and saying in a sentence what stopped it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from langchain_core.language_models import BaseChatModel
from pydantic import SecretStr

from course_utils.models.endpoint import Sources, without_key
from course_utils.models.failures import explained
from memory_kit.errors import CourseError
from memory_kit.fake import FakeChatModel
from memory_kit.translation import tr

SOURCES = "course_settings"  # The entry of a model's metadata that names its settings.


@dataclass(frozen=True)
class Trial:
    """The name of a model that answered. It shows as a sentence."""

    model: str
    fake: bool

    def __repr__(self) -> str:
        if self.fake:
            return tr("The fake model is active, and it answered. It needs no key.")
        return tr("The real model {model} is active, and it answered.", model=self.model)


def try_model(model: BaseChatModel) -> Trial:
    """Make one small call, and say which model answered.

    If the call fails, the error says why, and which setting in `.env` to change.
    """
    if not isinstance(model, BaseChatModel):
        raise CourseError(tr("try_model takes a chat model, as in try_model(get_model())."))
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
