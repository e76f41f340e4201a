import pickle

import pytest

from memory_kit.urls import HiddenUrl, SecretUrl, without_password


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("postgresql://postgres:postgres@db/postgres", "postgresql://postgres:***@db/postgres"),
        ("redis://:p@ss/word@db:6379/0", "redis://:***@db:6379/0"),
        (
            "postgresql://db/app?password=x&sslmode=require",
            "postgresql://db/app?password=***&sslmode=require",
        ),
        ("mongodb://db:27017", "mongodb://db:27017"),
    ],
)
def test_url_is_whole_for_a_client_and_masked_on_display(url, shown):
    assert f"{SecretUrl(url)}" == url
    assert repr(SecretUrl(url)) == repr(shown)


def test_password_is_removed_from_an_error_in_either_spelling():
    assert without_password("bad a%40b or a@b", "mysql://me:a%40b@db") == "bad *** or ***"


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_hidden_url_prints_stars_and_stays_whole_when_extended_or_pickled(protocol, capsys):
    url = pickle.loads(pickle.dumps(HiddenUrl("redis://:pw@db") + "/0", protocol))
    print(url)
    assert capsys.readouterr().out.split() == ["redis://:***@db/0"]
    assert url == f"{url}" == "redis://:pw@db/0"
