import subprocess
import sys

import pytest
from langchain_anthropic import ChatAnthropic

from course_utils import FakeChatModel, get_model
from memory_kit.errors import CourseError


def test_default_and_strong_are_two_fakes():
    models = [get_model(temperature=0), get_model("strong")]
    assert all(isinstance(model, FakeChatModel) for model in models)
    names = [model.invoke("Hi").response_metadata["model_name"] for model in models]
    assert names == ["fake", "fake-strong"]


def test_named_provider_uses_its_own_key(env_file):
    env_file.write_text("MODEL_NAME=anthropic:small\nANTHROPIC_API_KEY=sk-secret")
    model = get_model(temperature=0.5)
    assert isinstance(model, ChatAnthropic) and (model.model, model.temperature) == ("small", 0.5)
    assert "sk-secret" not in repr(model)
    assert get_model("strong").model == "small"
    assert isinstance(get_model("fake"), FakeChatModel)


def test_base_url_takes_model_names_verbatim(env_file):
    env_file.write_text(
        "BASE_URL=http://127.0.0.1:9/v1\nAPI_KEY=k\nMODEL_NAME=qwen:7b\nSTRONG_MODEL_NAME=openai:big"
    )
    assert get_model().openai_api_base == "http://127.0.0.1:9/v1"
    assert (get_model().model_name, get_model("strong").model_name) == ("qwen:7b", "openai:big")


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ("MODEL_NAME=openai:small", "set OPENAI_API_KEY"),
        ("MODEL_NAME=openai:small\nOPENAI_API_KEY=", "set OPENAI_API_KEY"),
        ("MODEL_NAME=gpt-small", "^MODEL_NAME"),
        ("MODEL_NAME=opnai:small", "^MODEL_NAME"),
        ("MODEL_NAME=openai:", "^MODEL_NAME"),
        ("STRONG_MODEL_NAME=big", "^STRONG_MODEL_NAME"),
        ("BASE_URL=http://127.0.0.1:9/v1", "MODEL_NAME is not"),
        ("BASE_URL=https://models.example/v1\nMODEL_NAME=small", "set API_KEY"),
        ("MODEL_NAME=dashscope:small\nAPI_KEY=k", "set DASHSCOPE_API_KEY"),
        ("MODEL_NAME=siliconflow:small", "set SILICONFLOW_API_KEY"),
        ("MODEL_NAME=deepseek:small", "set DEEPSEEK_API_KEY"),
    ],
)
def test_misconfigured_model_names_the_variable(env_file, settings, named):
    env_file.write_text(settings)
    with pytest.raises(CourseError, match=named):
        get_model("strong")


@pytest.mark.slow
def test_the_fake_loads_no_provider_client():
    code = (
        "import sys; from course_utils import get_model, try_model; try_model(get_model());"
        "print({'openai', 'anthropic'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("variable", ["HTTPS_PROXY", "no_proxy"])
def test_a_proxy_setting_causes_no_warning(variable, monkeypatch, caplog):
    monkeypatch.setenv(variable, "http://127.0.0.1:9")
    monkeypatch.setattr(
        "langchain_openai.chat_models._client_utils._proxy_env_warning_emitted", False
    )
    get_model("openai:some-model", api_key="sk-secret")
    assert not caplog.records
