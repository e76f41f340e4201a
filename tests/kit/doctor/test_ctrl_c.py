"""Ctrl-C ends a scan wherever it lands, and never passes for damaged data."""

import logging
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from memory_kit import diagnose
from memory_kit.cli import main
from memory_kit.doctor.ctrl_c import interruptible
from memory_kit.threads import decoding
from tests.kit.doctor import patients
from tests.kit.opening import SAVERS


@pytest.fixture(autouse=True)
def usual_handler():
    """A test run in the background starts with Ctrl-C ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    assert signal.signal(signal.SIGINT, before) is signal.default_int_handler


@pytest.fixture
def database(tmp_path):
    with SAVERS["sqlite"](path := str(tmp_path / "threads.db")) as saver:
        patients.fill(saver, ["approved", "ended_on_a_call"])
    return path


def test_ctrl_c_in_the_decoder_ends_the_command_in_silence(database, monkeypatch, capsys):

    def press(*args):
        signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(decoding, "_extension", press)
    assert main(["doctor", database]) == 130
    assert capsys.readouterr() == ("", "")


def test_the_drivers_warning_is_dropped_only_after_ctrl_c(caplog):
    def query():
        logging.getLogger("psycopg").warning("before")
        try:
            signal.raise_signal(signal.SIGINT)
        finally:
            logging.getLogger("psycopg").warning("cannot roll back")

    with pytest.raises(KeyboardInterrupt), interruptible():
        query()
    logging.getLogger("psycopg").warning("after")
    assert caplog.messages == ["before", "after"]


def test_a_scan_runs_outside_the_main_thread(database):
    with ThreadPoolExecutor() as pool:
        assert [f.code for f in pool.submit(diagnose, database).result()] == [
            "unanswered-tool-call"
        ]
