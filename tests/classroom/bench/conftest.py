import json

import pytest

from course_utils.cli import main


@pytest.fixture
def simple():
    def turn(key, text):
        return {"id": key, "speaker": "Maya", "text": text}

    later = [turn("c", "The weather is fine today."), {"speaker": "assistant", "text": "Good."}]
    earlier = [turn("a", "I am allergic to peanuts."), turn("b", "I live in Évora.")]
    questions = [
        {"question": "What am I allergic to?", "answer": "peanuts", "evidence": ["a"]},
        {"question": "How is the weather where I live?", "evidence": ["b", "c"], "category": "two"},
    ]
    conversations = [{"at": "2025-03-01T18:30Z", "turns": later}]
    conversations.append({"at": "2025-01-01", "turns": earlier})
    return {"users": [{"id": "maya", "conversations": conversations, "questions": questions}]}


@pytest.fixture
def like_locomo():
    """Model-written, in LoCoMo's format."""
    conversation = {
        "session_1_date_time": "1:56 pm on 8 May, 2023",
        "session_1": [
            {"speaker": "Maya", "dia_id": "D1:1", "text": "Look!", "blip_caption": "a train"},
            {"speaker": "Tom", "dia_id": "D1:2", "text": "I rode it in 2022."},
        ],
        "session_2_date_time": "2:00 pm on 9 May, 2023",
    }
    qa = [
        {"question": "When?", "answer": 2022, "evidence": ["D1:01; D:1:2"], "category": 2},
        {"question": "Who?", "answer": "Tom", "evidence": ["D9:9"], "category": 4},
        {"question": "Why?", "adversarial_answer": "fun", "evidence": ["D1:2"], "category": 5},
    ]
    return [{"sample_id": "one", "conversation": conversation, "qa": qa}]


@pytest.fixture
def saved(tmp_path):
    def save(data):
        path = tmp_path / "data.json"
        path.write_text(json.dumps(data, indent=1, ensure_ascii=False), encoding="utf-8")
        return path

    return save


@pytest.fixture
def bench(capsys, monkeypatch):
    """Runs the command, and gives its status, stdout and stderr."""
    monkeypatch.setenv("EMBEDDING_MODEL", "lexical")
    return lambda *args: (main(["bench", *map(str, args)]), *capsys.readouterr())
