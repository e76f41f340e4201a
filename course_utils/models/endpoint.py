"""Working out from the settings which model to call, where, and with which key.

No error here repeats a setting's value, since a key may have been pasted into any of them.
"""

import ipaddress
import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from course_utils.models.providers import PRESETS, Preset
from course_utils.settings import setting
from memory_kit.errors import CourseError
from memory_kit.translation import tr

# The clients insist on a key, and would otherwise send OPENAI_API_KEY to someone else's server.
NO_KEY = "no-key-was-set"
_KEY_SHAPE = re.compile(r"(?<![\w-])sk-[\w-]{8,}")


@dataclass(frozen=True)
class Sources:
    """The settings that chose a model, for an error to name. `url` is None for a preset's own."""

    model: str = "MODEL_NAME"
    key: str = field(default_factory=lambda: tr("the API key"))
    url: str | None = None


@dataclass(frozen=True)
class Endpoint:
    """A real model, and all that is needed to call it."""

    model: str
    preset: Preset
    url: str | None
    key: str = field(repr=False)
    sources: Sources


def chat_endpoint(name: str, origin: str, key: str | None = None) -> Endpoint:
    """Where the chat model `name` is. `origin` is the setting that the name came from."""
    if setting("BASE_URL"):
        return _at_base_url(name, origin, key)
    provider, model = _split(name)
    if provider not in PRESETS or not model:
        raise CourseError(
            tr(
                "{origin} must be 'fake' or 'provider:model' with a provider among {presets}; for"
                " any other endpoint, set BASE_URL too.",
                origin=origin,
                presets=", ".join(PRESETS),
            )
        )
    return _at_provider(PRESETS[provider], model, origin, key)


def embedding_endpoint(name: str) -> Endpoint:
    """Where the embedding model "provider:model" is. The provider "custom" is BASE_URL."""
    origin = "EMBEDDING_MODEL"
    provider, model = _split(name)
    offered = [known for known, preset in PRESETS.items() if preset.embeddings]
    if provider not in (*offered, "custom") or not model:
        raise CourseError(
            tr(
                "{origin} must name a provider that has embeddings ({offered}) as"
                " 'provider:model', or be 'custom:model' for BASE_URL; leave it unset for a local"
                " model.",
                origin=origin,
                offered=", ".join(offered),
            )
        )
    url = setting("BASE_URL")
    if provider == "custom" and not url:
        raise CourseError(
            tr("{origin} is 'custom:model', which needs an address: set BASE_URL.", origin=origin)
        )
    # A key works in one region only, so follow a BASE_URL that is this provider's.
    if url and (provider == "custom" or _preset_at(url) is PRESETS[provider]):
        return _at_base_url(model, origin, None)
    return _at_provider(PRESETS[provider], model, origin, None)


def is_local(url: str | None) -> bool:
    """Whether an address is on this machine or on a private network."""
    host = urlsplit(url or "").hostname or ""
    try:
        return ipaddress.ip_address(host).is_private
    except ValueError:
        return host == "localhost" or host.endswith((".localhost", ".local", ".internal"))


def without_key(text: str, key: str) -> str:
    """The text with the key hidden, also where a provider has starred out only part of it."""
    if len(key) >= 8:
        text = text.replace(key, "[key]")
    elif key:  # Only where it stands alone, or it would garble ordinary words.
        text = re.sub(rf"(?<![\w\[]){re.escape(key)}(?![\w\]])", "[key]", text)
    return re.sub(r"(?<![\w\\-])[\w-]*\*{4,}[\w-]*", "[key]", _KEY_SHAPE.sub("[key]", text))


def _split(name: str) -> tuple[str, str]:
    provider, _, model = name.partition(":")
    return provider.strip().lower(), model.strip()


def _at_provider(preset: Preset, model: str, origin: str, key: str | None) -> Endpoint:
    key = key or (setting(preset.key_setting) if preset.key_setting else NO_KEY)
    sources = Sources(origin, preset.key_setting or "API_KEY")
    return _checked(model, preset, preset.base_url, key, sources)


def _at_base_url(model: str, origin: str, key: str | None) -> Endpoint:
    url = (setting("BASE_URL") or "").rstrip("/")
    preset, key_setting = _preset_at(url), "API_KEY"
    # Ollama may be on any port, where only the name can tell.
    if (named := _split(model))[0] == "ollama" and named[1]:
        preset, model = PRESETS["ollama"], named[1]
    key = key or setting("API_KEY")
    if not key and preset.key_setting and (key := setting(preset.key_setting)):
        key_setting = preset.key_setting
    if not key and (is_local(url) or not preset.key_setting):
        key = NO_KEY
    if preset.client == "anthropic":
        url = url.removesuffix("/v1")  # Its client adds that.
    return _checked(model, preset, url, key, Sources(origin, key_setting, "BASE_URL"))


def _preset_at(url: str) -> Preset:
    if fault := _fault_in(url):
        raise CourseError(
            tr("BASE_URL {fault}, as in BASE_URL=http://localhost:8000/v1.", fault=fault)
        )
    host = urlsplit(url).netloc.lower().removesuffix(":443")
    return next((p for p in PRESETS.values() if re.fullmatch(p.hosts, host)), Preset())


def _fault_in(url: str) -> str | None:
    if " " in url or not url.isprintable():
        return tr("has a space or an invisible character in it: write the address alone")
    if not url.lower().startswith(("http://", "https://")):
        return tr("must start with http:// or https://")
    if any(mark in url for mark in "@?#"):
        return tr(
            "cannot hold a login or a query: put the key in API_KEY and write the address alone"
        )
    try:
        parts = urlsplit(url)
        host, port = parts.hostname or "", parts.port
    except ValueError:
        host, port = "", None
    if port == 0 or not re.fullmatch(r"[\w:-]+(\.[\w-]+)*\.?", host):
        return tr("has a bad host or port: give a host name, and any port as a number up to 65535")
    if ending := re.search(r"/((chat/)?completions|embeddings|responses|messages)/*$", parts.path):
        return tr("must stop before /{ending}, which the client adds", ending=ending[1])
    return None


def _checked(
    model: str, preset: Preset, url: str | None, key: str | None, sources: Sources
) -> Endpoint:
    for name, value in ((sources.model, model), (sources.url, url or "")):
        if _KEY_SHAPE.search(value) or (key and len(key) >= 12 and key in value):
            raise CourseError(
                tr(
                    "{name} seems to hold a key: keep the key in {key} only.",
                    name=name,
                    key=sources.key,
                )
            )
    if not key:
        raise CourseError(
            tr(
                "{model} names a model that needs a key: set {key} in .env, or comment out the"
                " model's settings to use the course's own.",
                model=sources.model,
                key=sources.key,
            )
        )
    if not re.fullmatch(r"[!-~]+", key):
        raise CourseError(
            tr(
                "{key} has a space, a curly quote or another character that cannot be sent: paste"
                " the key again, with nothing around it.",
                key=sources.key,
            )
        )
    return Endpoint(model, preset, url, key, sources)
