import pytest

from memory_kit.words import characters, pairs, words


def test_words_are_runs_of_letters_and_digits_without_case_or_chinese():
    assert words("Straße, CAFÉ_42b 我叫Mei了") == ["strasse", "café", "42b", "mei"]


def test_characters_are_the_chinese_ones_without_punctuation():
    assert characters("一杯 tea，好。") == ["一", "杯", "好"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [("tea", []), ("茶", ["茶"]), ("绿茶", ["绿茶"]), ("喝绿茶，好", ["喝绿", "绿茶", "好"])],
)
def test_pairs_overlap_and_stop_at_punctuation(text, expected):
    assert pairs(text) == expected
