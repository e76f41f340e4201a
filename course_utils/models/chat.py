"""Choosing the chat model from the settings."""

from dataclasses import asdict, replace
from typing import Any

from langchain.chat_models import init_chat_model
from langchain_core.language_models import BaseChatModel

from course_utils.models.endpoint import Endpoint, chat_endpoint
from course_utils.models.failures import Explainer
from course_utils.models.patience import reply_tokens
from course_utils.models.trial import SOURCES
from course_utils.settings import setting
from memory_kit.errors import CourseError
from memory_kit.fake import FakeChatModel
from memory_kit.translation import tr


def get_model(name: str | None = None, **kwargs: Any) -> BaseChatModel:
    """The chat model that your settings choose: the fake, until you set MODEL_NAME in `.env`.

    `name` overrides the setting. It is "fake", "provider:model", or "strong" for the model in
    STRONG_MODEL_NAME. The providers are openai, anthropic, dashscope, siliconflow, deepseek and
    ollama. Other keywords, such as `temperature` or `timeout`, go to the model.
    """
    strong = name == "strong"
    origin = "get_model's name"
    if name is None or strong:
        origin = "STRONG_MODEL_NAME" if strong and setting("STRONG_MODEL_NAME") else "MODEL_NAME"
        name = setting(origin)
    if name is None and setting("BASE_URL"):
        raise CourseError(
            tr("BASE_URL is set but MODEL_NAME is not: set both in .env, or neither.")
        )
    if name is None or name.lower() == "fake":
        return FakeChatModel(**{"model_name": "fake-strong" if strong else "fake", **kwargs})

    key = kwargs.pop("api_key", None)
    key = key.get_secret_value() if hasattr(key, "get_secret_value") else key
    endpoint = chat_endpoint(name, origin, key)
    return _real_model(replace(endpoint, url=kwargs.pop("base_url", endpoint.url)), kwargs)


def _real_model(endpoint: Endpoint, kwargs: dict[str, Any]) -> BaseChatModel:
    from course_utils.models.wire import client_options  # It imports openai, which is slow.

    preset = endpoint.preset
    options = {**client_options(endpoint), "stream_usage": True, **kwargs}
    if not {"max_tokens", "max_completion_tokens", "max_tokens_to_sample"} & kwargs.keys() and (
        cap := reply_tokens(preset.reply_tokens)
    ):
        options["max_tokens"] = cap
    options["metadata"] = {**(kwargs.get("metadata") or {}), SOURCES: asdict(endpoint.sources)}
    if isinstance(callbacks := options.get("callbacks") or [], list):
        options["callbacks"] = [Explainer(endpoint), *callbacks]
    model: BaseChatModel
    if preset.client == "anthropic":
        from course_utils.models.claude import ChatClaude

        model = ChatClaude(**{"model": endpoint.model, **options})
    else:
        # OpenAI alone is sure to have the Responses API, and some of its models need it.
        options.setdefault("use_responses_api", None if preset.native else False)
        # Our clients never get its socket options, yet it warns of them if any proxy is set.
        options.setdefault("http_socket_options", ())
        model = init_chat_model(endpoint.model, model_provider=preset.client, **options)
    # SummarizationMiddleware cannot trigger on a fraction of a window that it does not know.
    model.profile = {"max_input_tokens": preset.window, **(model.profile or {})}
    return model
