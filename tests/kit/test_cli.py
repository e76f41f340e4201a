from argparse import Namespace

from memory_kit.cli import run


def test_ctrl_c_ends_a_command_quietly_with_the_shells_status(capsys):
    def interrupted(args):
        raise KeyboardInterrupt

    assert run(Namespace(run=interrupted)) == 130
    assert capsys.readouterr() == ("", "")
