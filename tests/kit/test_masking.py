from memory_kit.urls import masked


def test_a_password_in_the_query_is_starred_and_its_name_stays():
    assert masked("postgresql://host/db?password=pw&a=1") == "postgresql://host/db?password=***&a=1"
