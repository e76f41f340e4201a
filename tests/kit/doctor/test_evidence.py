"""What a finding rests on, and what it says of that."""

import pickle
from unittest.mock import patch

import pytest
from langgraph.checkpoint.memory import InMemorySaver

from memory_kit import diagnose, repair
from memory_kit.doctor import resending
from tests.kit.doctor import patients
from tests.kit.doctor.patients import line, say
from tests.kit.opening import SAVERS

CONFIG = {"configurable": {"thread_id": "1"}}


@pytest.mark.parametrize(
    ("patient", "words"),
    [
        (patients.second_result, "Message 4 of 'messages' is a second result for one tool call"),
        (patients.langchain_dicts, "Message 2 of 'chat.turns' is a tool result with no call"),
        (patients.prompt_on_each_turn, "The system prompt is stored 2 times"),
    ],
)
def test_a_finding_says_which_form_of_its_fault_it_saw(patient, words):
    patient(saver := InMemorySaver(), CONFIG)
    [finding] = diagnose(saver)
    assert finding.message.startswith(words)


def test_only_copies_of_the_first_system_prompt_count_as_exact_repeats():
    graph = line(InMemorySaver())
    prompts = [("system", text) for text in ("Be brief.", "Tool failed.", "Tool failed.")]
    graph.invoke({"messages": [*prompts, ("user", "Hi")]}, CONFIG)
    assert not diagnose(graph)


def test_two_first_turns_saved_at_exit_are_a_lost_turn():
    with SAVERS["sqlite"](":memory:") as saver:
        say(line(saver), CONFIG, "One", "Two", durability="exit")
        saver.conn.execute("UPDATE checkpoints SET parent_checkpoint_id = NULL")
        assert [finding.code for finding in diagnose(saver)] == ["lost-turn"]


def test_a_user_who_repeats_themselves_turn_by_turn_has_resent_nothing():
    graph = line(InMemorySaver())
    say(graph, CONFIG, *"aababc")
    assert not diagnose(graph)


def test_many_lists_are_checked_for_resends_with_no_more_reading_than_one():
    def readings(count):
        graph = line(InMemorySaver(), lambda state: {}, schema=patients.Elsewhere)
        turn = [("user", "Hi"), ("assistant", "Hello")]
        for chat in (turn, turn * 2 + [("user", "Bye")]):
            graph.invoke({"chat": {f"list{n}": chat for n in range(count)}}, CONFIG)
        with patch.object(resending, "conversations", wraps=resending.conversations) as read:
            assert [finding.code for finding in diagnose(graph)] == ["resent-history"] * count
        return read.call_count

    assert readings(20) == readings(1)


def test_an_item_that_is_no_message_is_named_as_not_checked():
    patients.keep(saver := InMemorySaver(), CONFIG, [("user", "Hi"), 42])
    [finding] = diagnose(saver)
    assert finding.message.startswith("Item 2 of 'chat.turns' was not checked")


def test_an_unanswered_call_in_anthropics_format_is_named():
    request = {"role": "assistant", "content": [{"type": "tool_use", "id": "1", "name": "book"}]}
    patients.keep(saver := InMemorySaver(), CONFIG, [("user", "Book it."), request])
    assert diagnose(saver)[0].message.startswith("Message 2 of 'chat.turns' calls 'book',")


def test_a_task_that_finished_on_a_retry_is_no_failure():
    patients.still_running(saver := InMemorySaver(), CONFIG)
    head = saver.get_tuple(CONFIG).config
    saver.put_writes(head, [("__error__", "OSError()")], "task")
    assert [finding.code for finding in diagnose(saver)] == ["failed-run"]
    saver.put_writes(head, [("messages", [patients.result()])], "task")
    assert not diagnose(saver)


@pytest.mark.parametrize("stops", ["*", ["node0"]])
def test_repair_knows_a_compiled_breakpoint_from_a_run_that_was_cut_off(stops):
    graph = line(None).builder.compile(InMemorySaver(), interrupt_before=stops)
    say(graph, CONFIG, "Hello")
    assert repair(graph, CONFIG).reason.startswith("The thread is paused at a breakpoint.")


def test_a_saver_with_a_serializer_of_its_own_is_read_through_it():
    class Pickling:
        def dumps_typed(self, value):
            return "ours", pickle.dumps(value)

        def loads_typed(self, data):
            return pickle.loads(data[1])

    patients.ended_on_a_call(saver := InMemorySaver(serde=Pickling()), CONFIG)
    assert [finding.code for finding in diagnose(saver)] == ["unanswered-tool-call"]
