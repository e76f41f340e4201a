"""The table of providers: where each one is, and how it differs from OpenAI's API."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Preset:
    """One provider. The defaults describe an OpenAI-compatible server about which we know nothing.

    Attributes:
        key_setting: The setting that holds its key, or None if it asks for no key.
        base_url: Its address, or None to leave that to the provider's own client.
        hosts: A pattern for the `host:port` of a BASE_URL that belongs to it.
        client: Whose client calls it, "openai" or "anthropic".
        native: Whether that client was written for it, so that requests need no adjusting.
        thinking_off: Request fields that stop it thinking, which can rule out a forced tool call.
        json_schema: Whether it takes a `response_format` of that type.
        window: The tokens to assume for a model of which LangChain has no profile.
        reply_tokens: The cap on a reply whose caller sets none, or None to leave it to the server.
        embeddings: Whether it serves embeddings.
    """

    key_setting: str | None = "API_KEY"
    base_url: str | None = None
    hosts: str = ""
    client: str = "openai"
    native: bool = False
    thinking_off: dict[str, Any] = field(default_factory=dict)
    json_schema: bool = True
    window: int = 32_000
    reply_tokens: int | None = None
    embeddings: bool = True


PRESETS = {
    "openai": Preset("OPENAI_API_KEY", hosts=r"(.+\.)?api\.openai\.com", native=True),
    "anthropic": Preset(
        "ANTHROPIC_API_KEY",
        hosts=r"api\.anthropic\.com",
        client="anthropic",
        native=True,
        embeddings=False,
    ),
    "dashscope": Preset(
        "DASHSCOPE_API_KEY",
        "https://dashscope.aliyuncs.com/compatible-mode/v1",
        hosts=r"(dashscope(-intl|-us)?|.+\.maas)\.aliyuncs\.com",
        thinking_off={"enable_thinking": False},
        json_schema=False,
    ),
    "siliconflow": Preset(
        "SILICONFLOW_API_KEY",
        "https://api.siliconflow.cn/v1",
        hosts=r"api\.siliconflow\.(cn|com)",
        thinking_off={"enable_thinking": False},
    ),
    "deepseek": Preset(
        "DEEPSEEK_API_KEY",
        "https://api.deepseek.com/v1",
        hosts=r"api\.deepseek\.com",
        thinking_off={"thinking": {"type": "disabled"}},
        json_schema=False,
        embeddings=False,
    ),
    "ollama": Preset(
        None,
        "http://localhost:11434/v1",
        hosts=r".+:11434",
        thinking_off={"reasoning_effort": "none"},
        window=4_096,
        reply_tokens=1_024,  # A small model may never stop.
    ),
}
