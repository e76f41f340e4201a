import os
import stat
import sys

import pytest

from course_utils.workspace import prepare


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no permission bits.")
def test_only_the_learner_can_read_the_file_that_will_hold_their_keys(tmp_path):
    umask = os.umask(0)  # A strict one would hide a mode that is too wide.
    try:
        prepare(tmp_path)
    finally:
        os.umask(umask)
    assert stat.S_IMODE((tmp_path / ".env").stat().st_mode) == 0o600
