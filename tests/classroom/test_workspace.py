import json
import os
import re
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from course_utils.paths import ENV_EXAMPLE, lesson_paths
from course_utils.workspace import prepare, reset


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no permission bits.")
def test_only_the_learner_can_read_the_file_that_will_hold_their_keys(tmp_path):
    umask = os.umask(0)  # A strict one would hide a mode that is too wide.
    try:
        prepare(tmp_path)
    finally:
        os.umask(umask)
    assert stat.S_IMODE((tmp_path / ".env").stat().st_mode) == 0o600


def test_a_kill_while_the_settings_are_copied_is_mended_by_the_next_start(tmp_path, monkeypatch):
    def killed(path, content):
        raise SystemExit

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(Path, "write_bytes", killed)
        prepare(tmp_path)
    assert not (tmp_path / ".env").exists()
    for _ in range(2):
        prepare(tmp_path)
        assert (tmp_path / ".env").read_bytes() == ENV_EXAMPLE.read_bytes()
        (tmp_path / ".env").write_text("")  # As a kill could leave it in the first release.


def test_chinese_settings_file_has_the_same_settings_and_chinese_comments(tmp_path):
    prepare(tmp_path, "zh")
    files = (path.read_text("utf-8").splitlines() for path in (ENV_EXAMPLE, tmp_path / ".env"))
    for english, chinese in zip(*files, strict=True):
        if re.match(r"# [A-Z_]+=|$", english):
            assert chinese == english
        else:
            assert re.match("# .*[一-鿿]", chinese)


def test_launchers_that_start_together_all_succeed(tmp_path):
    code = "from course_utils.cli import main; input(); exit(main(['--no-launch']))"
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    launchers = [
        subprocess.Popen([sys.executable, "-c", code], cwd=tmp_path, **pipes) for _ in "123456"
    ]
    for launcher in launchers:
        launcher.stdin.write(b"\n")
        launcher.stdin.flush()
    for launcher in launchers:
        said, errors = launcher.communicate()
        assert (launcher.returncode, errors, b"newer" in said) == (0, b"", False)
    prepare(alone := tmp_path / "alone")
    for lesson in lesson_paths():
        copy = tmp_path / "my-course" / lesson.name
        assert copy.read_bytes() == (alone / lesson.name).read_bytes()


def test_links_in_a_backup_lead_where_they_did_and_nothing_else_changes(tmp_path):
    def notebook(up):
        text = f"[a]({up}03.ipynb) ![b]({up}图.png) [c](https://x.test) [d](#top) `f[0](x)`"
        cells = [("markdown", text), ("code", "tools[0](city)")]
        return {"cells": [{"cell_type": kind, "source": [source]} for kind, source in cells]}

    prepare(tmp_path)
    (tmp_path / "02_threads.ipynb").write_text(json.dumps(notebook("")))
    assert json.loads(reset("02", tmp_path)[1].read_bytes()) == notebook("../")
