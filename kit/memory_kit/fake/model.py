"""The fake as a LangChain chat model."""

import json
import math
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any
from uuid import uuid4

from langchain_core.callbacks import CallbackManagerForLLMRun
from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from langchain_core.messages.tool import tool_call, tool_call_chunk
from langchain_core.messages.utils import count_tokens_approximately
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.runnables import Runnable
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import Field, PrivateAttr

from memory_kit.errors import CourseError
from memory_kit.fake.langmem_protocol import respond_to_langmem
from memory_kit.fake.rejecting import check_order, check_size
from memory_kit.fake.replying import respond, respond_in_json
from memory_kit.translation import tr

CHARS_PER_TOKEN = 4


class FakeChatModel(BaseChatModel):
    """A small rule-based chat model that knows only what its prompt says.

    It reads facts in English and Chinese, answers from them, summarises, calls tools, streams,
    and rejects the prompts that providers reject. It needs no key and remembers nothing.

    Args:
        script: Exact replies, as strings or `AIMessage`s, given in order instead of its own.
        context_window: The most tokens that a prompt may have.
        model_name: The name reported in `response_metadata`.
        max_tokens: The most tokens that a reply's text may have.
    """

    script: Sequence[str | AIMessage] | None = None
    context_window: int = Field(default=32_000, gt=0)
    model_name: str = "fake"
    max_tokens: int | None = Field(default=None, gt=0)

    _unplayed: Iterator[str | AIMessage] = PrivateAttr()

    def __init__(self, script: Sequence[str | AIMessage] | None = None, **kwargs: Any) -> None:
        if script is not None and not (
            isinstance(script, list | tuple) and all(isinstance(r, str | AIMessage) for r in script)
        ):
            raise CourseError(
                tr('script takes a list of strings or AIMessages, such as ["Hello."].')
            )
        super().__init__(**{"script": script, **kwargs})
        self._unplayed = iter(list(script or ()))
        if "profile" in type(self).model_fields and not self.profile:  # From langchain-core 1.1.
            window = self.context_window
            self.profile = {"max_input_tokens": window, "tool_calling": True, "tool_choice": True}

    @property
    def _llm_type(self) -> str:
        return "fake"

    @property
    def _identifying_params(self) -> dict[str, Any]:
        return {"model_name": self.model_name}

    def get_num_tokens(self, text: str) -> int:
        """An estimate of the tokens in a text."""
        return math.ceil(len(text) / CHARS_PER_TOKEN)

    def get_num_tokens_from_messages(
        self, messages: list[BaseMessage], tools: Sequence[Any] | None = None
    ) -> int:
        """The size of a prompt, by `count_tokens_approximately`. Tool schemas are not counted."""
        return count_tokens_approximately(messages)

    def bind_tools(
        self,
        tools: Sequence[dict[str, Any] | type | Callable[..., Any] | BaseTool],
        *,
        tool_choice: str | bool | dict[str, Any] | None = None,
        **kwargs: Any,
    ) -> Runnable[LanguageModelInput, AIMessage]:
        """Offer tools. `tool_choice` is "auto", "none", "any", "required" or a tool's name."""
        schemas = [convert_to_openai_tool(tool) for tool in tools]
        _offered(schemas, tool_choice)
        return self.bind(tools=schemas, tool_choice=tool_choice, **kwargs)

    def _generate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: CallbackManagerForLLMRun | None = None,
        **kwargs: Any,
    ) -> ChatResult:
        return ChatResult(generations=[ChatGeneration(message=self._reply(messages, stop, kwargs))])

    def _stream(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: CallbackManagerForLLMRun | None = None,
        **kwargs: Any,
    ) -> Iterator[ChatGenerationChunk]:
        reply = self._reply(messages, stop, kwargs)
        if isinstance(reply.content, str):
            words = re.findall(r"[一-鿿]|[^\s一-鿿]+\s*|\s+", reply.content)
            chunks = [AIMessageChunk(content=word) for word in words]
        else:
            chunks = [AIMessageChunk(content=reply.content)]
        calls = [(c["name"], json.dumps(c["args"]), c["id"]) for c in reply.tool_calls]
        broken = [(c["name"], c["args"], c["id"]) for c in reply.invalid_tool_calls]
        for index, (name, args, call_id) in enumerate([*calls, *broken]):
            part = tool_call_chunk(name=name, args=args, id=call_id, index=index)
            chunks.append(AIMessageChunk(content="", tool_call_chunks=[part]))
        last = chunks[-1] if chunks else AIMessageChunk(content="")
        last.response_metadata = reply.response_metadata
        last.usage_metadata = reply.usage_metadata
        last.additional_kwargs = reply.additional_kwargs
        last.chunk_position = "last"
        for chunk in chunks or [last]:
            yield ChatGenerationChunk(message=chunk)

    def _reply(
        self, messages: list[BaseMessage], stop: list[str] | None, options: dict[str, Any]
    ) -> AIMessage:
        check_order(messages)
        read = count_tokens_approximately(messages)
        check_size(read, len(messages), self.context_window)
        if self.script is None:
            reply, cut = self._compose(messages, stop, options)
        else:
            reply, cut = self._next_in_script(), False
        written = self.get_num_tokens(reply.text) + sum(
            self.get_num_tokens(f"{call['name']}{call['args']}") for call in reply.tool_calls
        )
        reply.usage_metadata = reply.usage_metadata or {
            "input_tokens": read,
            "output_tokens": written,
            "total_tokens": read + written,
        }
        reply.response_metadata = {
            "model_name": self.model_name,
            "finish_reason": "tool_calls" if reply.tool_calls else "length" if cut else "stop",
            **reply.response_metadata,
        }
        return reply

    def _compose(
        self, messages: list[BaseMessage], stop: list[str] | None, options: dict[str, Any]
    ) -> tuple[AIMessage, bool]:
        """The fake's own reply, and whether `max_tokens` cut it short."""
        limit = options.get("max_tokens", self.max_tokens)
        max_chars = None if limit is None else limit * CHARS_PER_TOKEN
        functions, forced = _offered(options.get("tools") or [], options.get("tool_choice"))
        form = (options.get("response_format") or {}).get("json_schema")
        if remembering := respond_to_langmem(messages, functions):
            reply = remembering
        elif form and not forced:
            reply = respond_in_json(messages, functions, form["schema"])
        else:
            reply = respond(messages, functions, forced, max_chars)
        text = reply.text
        for marker in stop or ():
            text = text.partition(marker)[0]
        calls = [tool_call(name=n, args=a, id=f"call_{uuid4().hex[:24]}") for n, a in reply.calls]
        return AIMessage(text[:max_chars], tool_calls=calls), text[:max_chars] != text

    def _next_in_script(self) -> AIMessage:
        line = next(self._unplayed, None)
        if line is None:
            raise CourseError(
                tr(
                    "The script has run out (it had {number}); add a reply for each model call, or"
                    " build the model again to start over.",
                    number=len(self.script or ()),
                )
            )
        if isinstance(line, str):
            return AIMessage(line)
        return line.model_copy(update={"id": None}, deep=True)


def _offered(tools: Sequence[dict[str, Any]], choice: Any) -> tuple[list[dict[str, Any]], bool]:
    """The functions that `tool_choice` allows, and whether one must be called."""
    functions = [tool["function"] for tool in tools if "function" in tool]
    if isinstance(choice, dict):
        choice = choice.get("function", choice).get("name") or choice.get("type")
    if choice in (None, False, "auto", "none"):
        return ([] if choice == "none" else functions), False
    allowed = [f for f in functions if choice in (True, "any", "required", f["name"])]
    if not allowed:
        raise CourseError(
            tr(
                "tool_choice={choice!r} matches no bound tool; bind that tool, or use 'auto'.",
                choice=choice,
            )
        )
    return allowed, True
