def pytest_configure(config):
    config.addinivalue_line("markers", "benchmark: used by the langchain-tests suite")
