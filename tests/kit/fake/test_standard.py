import pytest
from langchain_tests.unit_tests import ChatModelUnitTests

from memory_kit.fake import FakeChatModel


@pytest.fixture
def benchmark():
    """Run the suite's initialisation loop once, untimed."""
    return lambda function: function()


class TestFakeChatModel(ChatModelUnitTests):
    @property
    def chat_model_class(self):
        return FakeChatModel
