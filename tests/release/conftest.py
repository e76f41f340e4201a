import tarfile
from pathlib import Path

import pytest


@pytest.fixture
def release(tmp_path, monkeypatch):
    """The working directory, holding a fresh copy of what `freeze.py` packed."""
    with tarfile.open(Path(__file__).with_name("6aae162.tar.xz")) as archive:
        archive.extractall(tmp_path / "release", filter="data")
    monkeypatch.chdir(tmp_path / "release")
    return tmp_path / "release"
