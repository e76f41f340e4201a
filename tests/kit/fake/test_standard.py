import pytest

from memory_kit.fake import FakeChatModel

standard = pytest.importorskip("langchain_tests.unit_tests")


@pytest.fixture
def benchmark():
    """Run the suite's initialisation loop once, untimed."""
    return lambda function: function()


class TestFakeChatModel(standard.ChatModelUnitTests):
    @property
    def chat_model_class(self):
        return FakeChatModel
