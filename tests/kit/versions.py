"""What the tests must know of LangGraph and LangChain 1.0, on which they also run."""

from importlib.metadata import version

import pytest
from langchain.agents.middleware import SummarizationMiddleware

LANGCHAIN_1_0 = version("langchain").startswith("1.0.")
needs_later_langchain = pytest.mark.skipif(LANGCHAIN_1_0, reason="LangChain 1.0 lacks this.")


def summarising(model, trigger, keep, **options):
    """The middleware, set to summarise at `trigger` messages and to keep `keep` of them."""
    if LANGCHAIN_1_0:
        return SummarizationMiddleware(model, trigger, keep, token_counter=len, **options)
    return SummarizationMiddleware(
        model, trigger=("messages", trigger), keep=("messages", keep), **options
    )
