"""Reading the settings. Nothing here opens a connection."""

import pytest

from course_utils.models.endpoint import NO_KEY, chat_endpoint, embedding_endpoint, without_key
from course_utils.models.providers import PRESETS, Preset
from memory_kit.errors import CourseError

SECRET = "0123456789abcdefSECRET"


@pytest.mark.parametrize(
    ("url", "fault"),
    [
        ("localhost:8000/v1", "must start with http"),
        ("ftp://models.example", "must start with http"),
        (SECRET, "must start with http"),
        ("http://local host/v1", "space"),
        ("http://localhost/v1\u200b", "invisible"),
        ("http://localhost:80a/v1", "bad host or port"),
        ("http://localhost:99999/v1", "bad host or port"),
        ("http://[::1/v1", "bad host or port"),
        ("http:///v1", "bad host or port"),
        ("http://", "http"),
        ("https://{WorkspaceId}.models.example/v1", "bad host or port"),
        ("https://models.example/v1/chat/completions/", "before /chat/completions"),
        (f"https://me:{SECRET}@models.example/v1", "login"),
        (f"https://models.example/v1?key={SECRET}", "query"),
        (f"https://models.example/{SECRET}/v1", "seems to hold a key"),
    ],
)
def test_malformed_base_url_is_named_and_not_repeated(monkeypatch, url, fault):
    monkeypatch.setenv("BASE_URL", url)
    monkeypatch.setenv("API_KEY", SECRET)
    with pytest.raises(CourseError, match=f"^BASE_URL .*{fault}") as caught:
        chat_endpoint("small", "MODEL_NAME")
    assert SECRET not in str(caught.value)


@pytest.mark.parametrize("key", [f"“{SECRET}”", f"Bearer {SECRET}", f"{SECRET}\nx", f"密{SECRET}"])
def test_key_that_cannot_be_a_header_is_named_and_not_repeated(monkeypatch, key):
    monkeypatch.setenv("DEEPSEEK_API_KEY", key)
    with pytest.raises(CourseError, match="^DEEPSEEK_API_KEY has") as caught:
        chat_endpoint("deepseek:small", "MODEL_NAME")
    assert SECRET not in str(caught.value)


@pytest.mark.parametrize("url", ["", "http://127.0.0.1:9/v1"])
@pytest.mark.parametrize("name", [SECRET, f"openai:{SECRET}", "sk-otherSECRET", "x:sk-otherSECRET"])
def test_key_pasted_as_the_model_is_refused_and_not_repeated(monkeypatch, url, name):
    for variable, value in {"BASE_URL": url, "API_KEY": SECRET, "OPENAI_API_KEY": SECRET}.items():
        monkeypatch.setenv(variable, value)
    with pytest.raises(CourseError, match="^MODEL_NAME") as caught:
        chat_endpoint(name, "MODEL_NAME")
    assert "SECRET" not in str(caught.value)


@pytest.mark.parametrize(
    ("url", "provider"),
    [
        *((preset.base_url, name) for name, preset in PRESETS.items() if preset.base_url),
        ("https://api.openai.com/v1", "openai"),
        ("https://api.anthropic.com/v1/", "anthropic"),
        ("https://dashscope-intl.aliyuncs.com/compatible-mode/v1", "dashscope"),
        ("https://w1.ap-southeast-1.maas.aliyuncs.com/compatible-mode/v1", "dashscope"),
        ("https://API.siliconflow.com:443/v1", "siliconflow"),
        ("http://gpu-box:11434/v1", "ollama"),
    ],
)
def test_known_host_gets_its_preset_and_its_own_key(monkeypatch, url, provider):
    preset = PRESETS[provider]
    monkeypatch.setenv("BASE_URL", url)
    monkeypatch.setenv(preset.key_setting or "API_KEY", SECRET)
    endpoint = chat_endpoint("a:b", "MODEL_NAME")
    assert (endpoint.preset, endpoint.model, endpoint.key) == (preset, "a:b", SECRET)
    assert SECRET not in repr(endpoint)


def test_lookalike_host_does_not_get_a_providers_key(monkeypatch):
    monkeypatch.setenv("BASE_URL", "https://api.deepseek.com.example/v1")
    monkeypatch.setenv("DEEPSEEK_API_KEY", SECRET)
    with pytest.raises(CourseError, match="set API_KEY"):
        chat_endpoint("small", "MODEL_NAME")


@pytest.mark.parametrize("host", ["localhost", "127.0.0.1", "[::1]", "192.168.1.5"])
def test_local_server_needs_no_key(monkeypatch, host):
    monkeypatch.setenv("BASE_URL", f"http://{host}:8000/v1")
    endpoint = chat_endpoint("small", "MODEL_NAME")
    assert (endpoint.preset, endpoint.key) == (Preset(), NO_KEY)


def test_embeddings_follow_base_url_only_to_their_own_provider(monkeypatch):
    abroad = "https://dashscope-intl.aliyuncs.com/compatible-mode/v1"
    monkeypatch.setenv("BASE_URL", abroad)
    monkeypatch.setenv("API_KEY", SECRET)
    assert embedding_endpoint("dashscope:small").url == abroad
    local = embedding_endpoint("ollama:small:latest")
    assert (local.url, local.model) == (PRESETS["ollama"].base_url, "small:latest")
    assert local.key == NO_KEY


@pytest.mark.parametrize("name", ["deepseek:x", "anthropic:x", "opnai:x", "openai:", "custom:x"])
def test_embeddings_from_nowhere_name_the_setting(name):
    with pytest.raises(CourseError, match="^EMBEDDING_MODEL"):
        embedding_endpoint(name)


def test_partly_starred_key_is_hidden_too():
    assert (
        without_key("Bad key: sk-ab****wxyz, or ****wxyz.", SECRET) == "Bad key: [key], or [key]."
    )
