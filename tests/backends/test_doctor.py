import pytest

from course_utils import diagnose, server
from tests.kit.doctor import patients
from tests.kit.doctor.patients import EXPECTED, line, say
from tests.kit.doctor.test_rules import CONFIG, codes
from tests.kit.opening import SAVERS


@pytest.mark.parametrize("kind", ["mysql", "mongodb", "redis"])
def test_other_backends_are_read_through_their_savers(kind, require_server):
    require_server(kind)
    names = ["old_unanswered_call", "crashed_tool", "subgraph_with_memory", "paused_in_a_subgraph"]
    names += ["says_yes_five_times", "resent_long_ago", "key_in_the_config", "encrypted"]
    with server(kind) as running, SAVERS[kind](running.url) as saver:
        patients.fill(saver, names)
        say(line(saver), CONFIG, *map(str, range(20)))
        patients.ended_on_a_call(saver, CONFIG)
        found = [finding for name in sorted(names) for finding in diagnose(saver, name)]
        assert codes(found, names) == {name: EXPECTED[name] for name in names}
        assert [finding.label for finding in diagnose(saver, 1)] == ["c63"]
        whole = diagnose(saver)
    if kind == "redis":
        assert [(f.code, f.thread_id) for f in whole] == [("not-checked", None)]
    else:
        assert codes(whole, names) == codes(found, names)
