import json

import pytest

from course_utils import FakeChatModel
from course_utils.bench.answers import f1
from course_utils.bench.embedding_cache import EmbeddingCache
from course_utils.models.embeddings import LexicalEmbeddings
from memory_kit.recall import WEIGHTS
from tests import loopback


def rows(out):
    return {(row["strategy"], row["budget"]): row for row in json.loads(out)["results"]}


@pytest.fixture
def provider(monkeypatch):
    with loopback.serving() as server:
        monkeypatch.setenv("MODEL_NAME", "small")
        monkeypatch.setenv("BASE_URL", server.url)
        monkeypatch.setenv("API_KEY", loopback.KEY)
        yield server


def test_the_default_run_keeps_to_its_budget_and_scores_no_fake_answers(bench):
    status, out, err = bench("--json")
    full, last, *retrievers = rows(out).values()
    assert status == 0 and "Questions" in err and len(retrievers) == 4
    assert full["evidence_recall"] == 100 and full["prompt_tokens"] > 10 * 250
    for row in retrievers:
        assert row["prompt_tokens"] <= 250 and row["answer_f1"] is None
        assert last["evidence_recall"] < row["evidence_recall"] < 100


def test_recall_is_the_mean_share_of_each_questions_evidence(bench, simple, saved):
    figures = rows(bench("--data", saved(simple), "--budget", 25, "--budget", 1, "--json")[1])
    last = figures["last turns", 25]
    assert (last["evidence_recall"], last["by_category"]) == (25, {"other": 0, "two": 50})
    assert [miss["turns"] for miss in last["misses"]] == [["a"], ["b"]]
    assert figures["BM25", 25]["evidence_recall"] == 100
    assert {row["prompt_tokens"] for key, row in figures.items() if key[1] == 1} == {0}


def test_the_text_report_says_what_it_did_not_score(bench, simple, saved):
    out = bench("--data", saved(simple))[1]
    assert "two (1)" in out and "summary were not scored" in out and "F1" not in out


def test_signals_are_left_out_in_turn_and_each_text_is_embedded_once(bench, monkeypatch):
    seen, embed = [], LexicalEmbeddings.embed_documents
    monkeypatch.setattr(
        LexicalEmbeddings, "embed_documents", lambda s, t: seen.extend(t) or embed(s, t)
    )
    figures = rows(bench("--signals", "--budget", 100, "--budget", 200, "--json")[1])
    assert len(seen) == len(set(seen)) > 168
    assert len({figures[f"  without {name}", 100]["evidence_recall"] for name in WEIGHTS}) > 1


def test_a_real_model_gets_the_calls_that_were_announced(bench, provider, simple, saved):
    args = ("--data", saved(simple), "--budget", 1, "--budget", 200, "--signals", "--json")
    _, out, err = bench(*args)
    figures = rows(out)
    assert err.startswith(f"Scoring answers makes {len(provider.requests)} calls to small")
    assert figures["full history", None]["answer_f1"] > figures["BM25", 1]["answer_f1"] == 0
    assert figures["summary", 200]["evidence_recall"] is None
    assert figures["summary", 200]["answer_f1"] > 0
    assert figures["summary", 1]["prompt_tokens"] == 1


def test_no_answers_calls_no_model(bench, provider, simple, saved):
    assert bench("--data", saved(simple), "--no-answers")[0] == 0
    assert not provider.requests


def test_an_overflow_scores_nothing_and_the_run_goes_on(bench, provider, simple, saved):
    provider.model = FakeChatModel(context_window=60)
    status, out, _ = bench("--data", saved(simple), "--budget", 1)
    assert status == 0 and "context window, and scored 0: 1." in out


def test_a_refused_key_is_explained_and_not_shown(bench, provider, simple, saved):
    provider.key = "another"
    status, _, err = bench("--data", saved(simple))
    assert status == 2 and "API_KEY" in err and loopback.KEY not in err


@pytest.mark.parametrize("args", [("--budget", 0), ("--data", "nowhere.json"), ("--data", ".")])
def test_a_bad_option_is_named(bench, args):
    status, out, err = bench(*args)
    assert (status, out) == (2, "") and args[0] in err


@pytest.mark.parametrize(
    ("given", "expected", "score"),
    [
        ("The Aisle.", "aisle", 1),
        ("in June", "June 2025", 0.5),
        ("", "?", 0),
        ("花生", "花园", 0.5),
    ],
)
def test_f1_counts_shared_words(given, expected, score):
    assert f1(given, expected) == score


def test_bm25_matches_chinese_words_inside_a_sentence(bench, simple, saved):
    (user,) = simple["users"]
    user["conversations"][0]["turns"][0]["text"] = "我对花生过敏，请记住。"
    user["questions"] = [{"question": "我对什么过敏？", "evidence": ["c"]}]
    _, out, _ = bench("--data", saved(simple), "--budget", 15, "--json")
    assert rows(out)["BM25", 15]["evidence_recall"] == 100


def test_cached_vectors_come_as_a_compact_copy_in_the_order_asked():
    model = LexicalEmbeddings()
    cache, texts = EmbeddingCache(model), ["a long train ride", "tea", "a long train ride"]
    cache.matrix(texts).fill(0)
    assert cache.matrix(texts).dtype == "f4"
    assert cache.matrix(texts).tolist() == [pytest.approx(model.embed_query(t)) for t in texts]
