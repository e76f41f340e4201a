"""The environment in which lessons are tested and recorded: no settings and no network."""

import os
import re
import subprocess
import sys
from functools import cache
from pathlib import Path

_SETTINGS = re.compile(
    r"(STRONG_)?MODEL_NAME|MODEL_(TIMEOUT|MAX_TOKENS)|BASE_URL|EMBEDDING_MODEL|(\w+_)?API_KEY"
    r"|(COURSE|LANGSMITH|LANGCHAIN|LANGGRAPH|OPENAI|ANTHROPIC)_\w+"
)


def isolate() -> None:
    """Hide the developer's settings from this process, and keep its children on this machine."""
    for name in list(filter(_SETTINGS.fullmatch, os.environ)):
        del os.environ[name]
    os.environ["PYTHON_DOTENV_DISABLED"] = "1"
    os.environ["PYTHONPATH"] = str(Path(__file__).with_name("offline"))


@cache
def fetch_embedding_model() -> None:
    """Make the one download that a lesson may need, so that its kernel can stay offline."""
    # -E leaves out the guard on PYTHONPATH, which a parallel test run's workers are under too.
    code = "from course_utils import get_embeddings; get_embeddings('local')"
    subprocess.run([sys.executable, "-E", "-c", code], check=True)
