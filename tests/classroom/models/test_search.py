import asyncio

import pytest
from langchain_tavily import TavilySearch

from course_utils import get_search


def call(search, query):
    return search.invoke({"type": "tool_call", "id": "1", "name": "s", "args": {"query": query}})


@pytest.mark.parametrize(
    ("query", "page"),
    [
        ("do I need visas for japan", "japan-visa"),
        ("Kyoto cherry blossom?", "kyoto-blossom"),
        ("什么时候去西湖最好", "hangzhou-west-lake"),
    ],
)
def test_real_client_finds_the_best_local_page(query, page):
    search = get_search(max_results=1)
    assert type(search) is TavilySearch
    (result,) = search.invoke(query)["results"]
    assert result["url"].endswith(page)
    assert asyncio.run(search.ainvoke(query))["results"] == [result]


@pytest.mark.parametrize("query", ["quantum chromodynamics", "what is the", ""])
def test_no_match_is_an_error_result(query):
    assert call(get_search(), query).status == "error"


def test_wrong_key_is_refused_as_tavily_refuses_it():
    result = call(get_search(tavily_api_key="expired"), "Kyoto")
    assert (result.status, "401" in result.text) == ("success", True)


def test_key_in_the_settings_selects_the_real_service(env_file):
    env_file.write_text("TAVILY_API_KEY=tvly-secret")
    search = get_search()
    assert search.api_wrapper.api_base_url is None
    assert search.api_wrapper.tavily_api_key.get_secret_value() == "tvly-secret"
    assert "tvly-secret" not in repr(search)
