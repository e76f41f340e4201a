import os
import subprocess
import sys
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from langgraph.store.memory import InMemoryStore

from course_utils import get_embeddings
from memory_kit.errors import CourseError

FACTS = ["Allergic to shellfish", "Owns two cats", "Works night shifts", "对花生过敏", "住在杭州"]


def nearest(embeddings, query):
    store = InMemoryStore(index={"embed": embeddings, "dims": embeddings.dims})
    for fact in FACTS:
        store.put(("facts",), fact, {"text": fact})
    return store.search(("facts",), query=query)[0].key


def in_new_process(code, **env):
    command = [sys.executable, "-c", f"from course_utils import get_embeddings\n{code}"]
    return subprocess.run(command, env=os.environ | env, capture_output=True, encoding="utf-8")


@pytest.mark.parametrize(
    ("query", "fact"),
    [
        ("any allergies?", FACTS[0]),
        ("my CAT", FACTS[1]),
        ("我住在哪里", FACTS[4]),
        ("过敏", FACTS[3]),
    ],
)
def test_lexical_finds_shared_words_in_both_languages(query, fact):
    assert nearest(get_embeddings("lexical"), query) == fact


@pytest.mark.parametrize("text", ["", "the", "🙂", "猫"])
def test_lexical_vector_has_unit_length_whatever_the_text(text):
    assert sum(x * x for x in get_embeddings("lexical").embed_query(text)) == pytest.approx(1)


def test_lexical_vectors_are_the_same_in_another_process():
    printed = in_new_process(
        "print(get_embeddings().embed_query('cat'))", EMBEDDING_MODEL="lexical"
    )
    assert printed.stdout.strip() == str(get_embeddings("lexical").embed_query("cat"))


@pytest.mark.usefixtures("minilm")
def test_default_model_finds_meaning_with_no_shared_word():
    embeddings = get_embeddings()
    assert embeddings.dims == len(embeddings.embed_query("hello")) == 384
    assert nearest(embeddings, "Does she have pets?") == "Owns two cats"


@pytest.mark.usefixtures("minilm")
@pytest.mark.slow
def test_cached_model_loads_quietly_with_no_connection():
    loaded = in_new_process("print(get_embeddings().dims)")
    assert (loaded.stdout, loaded.stderr) == ("384\n", "")


@pytest.mark.slow
def test_failed_download_names_both_remedies(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), SimpleHTTPRequestHandler) as empty_mirror:
        threading.Thread(target=empty_mirror.serve_forever).start()
        endpoint = f"http://127.0.0.1:{empty_mirror.server_port}"
        failed = in_new_process(
            "get_embeddings()", HF_ENDPOINT=endpoint, HF_HUB_CACHE=str(tmp_path)
        )
        empty_mirror.shutdown()
    assert "404" in failed.stderr.splitlines()[-1]
    assert "HF_ENDPOINT" in failed.stderr.splitlines()[-1]
    assert "EMBEDDING_MODEL=lexical" in failed.stderr.splitlines()[-1]


def test_missing_fastembed_names_the_remedy(monkeypatch):
    monkeypatch.setitem(sys.modules, "fastembed", None)
    with pytest.raises(CourseError, match="not installed.*EMBEDDING_MODEL=lexical"):
        get_embeddings("BAAI/bge-small-zh-v1.5")


def test_unknown_model_names_the_setting():
    with pytest.raises(CourseError, match="EMBEDDING_MODEL"):
        get_embeddings("no-such-model")


def test_a_mirror_is_not_bypassed_by_xet(monkeypatch):
    from huggingface_hub import constants

    def download(*args, endpoint, **options):
        raise OSError(f"{endpoint}, xet off: {constants.HF_HUB_DISABLE_XET}")

    monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", False)
    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    monkeypatch.setenv("HF_ENDPOINT", "http://me:hunter2@localhost")
    with pytest.raises(CourseError, match=r"OSError: http://me:\*\*\*@localhost, xet off: True"):
        get_embeddings("BAAI/bge-small-zh-v1.5")
