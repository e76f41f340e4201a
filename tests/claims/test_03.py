from datetime import date, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest
from langgraph.checkpoint.memory import InMemorySaver

from tests.claims.small_graphs import THREAD, chain, definitions, reply, said


def test_after_a_failed_save_next_is_empty_and_tasks_is_not():
    class FullDisk(InMemorySaver):
        def put(self, config, checkpoint, metadata, new_versions):
            if metadata["step"] == 1:
                raise OSError("The disk is full.")
            return super().put(config, checkpoint, metadata, new_versions)

    graph = chain(reply, reply, saver=FullDisk())
    with pytest.raises(OSError, match="full"):
        graph.invoke(said(), THREAD, durability="sync")
    assert graph.get_state(THREAD).next == ()
    assert graph.get_state(THREAD).tasks


def test_paging_finds_all_of_one_thread_but_skips_records_across_threads():
    saver = InMemorySaver()
    for thread_id in ("maya-1", "tom-1", "maya-1"):
        chain(reply, saver=saver).invoke(said(), {"configurable": {"thread_id": thread_id}})

    def paged(config):
        ids, before = [], None
        while page := list(saver.list(config, limit=2, before=before)):
            ids += [record.checkpoint["id"] for record in page]
            before = page[-1].config
        return ids

    assert paged(THREAD) == sorted((r.checkpoint["id"] for r in saver.list(THREAD)), reverse=True)
    assert len(paged(None)) < len(list(saver.list(None)))


def test_a_nested_graph_adds_starts_of_its_own():
    saver = InMemorySaver()
    chain(chain(reply), saver=saver).invoke(said(), THREAD)
    assert len(list(saver.list(None, filter={"source": "input"}))) == 2


def test_a_date_key_comes_back_as_a_string():
    assert definitions("03").save_and_load({date(2027, 4, 1): 120}) == {"2027-04-01": 120}


def test_a_zoneinfo_comes_back_as_a_fixed_offset():
    leaves = datetime(2027, 4, 1, tzinfo=ZoneInfo("Asia/Tokyo"))
    assert definitions("03").save_and_load(leaves).tzinfo == timezone(timedelta(hours=9))


def test_messages_and_dates_need_no_place_on_the_allow_list():
    lesson, value = definitions("03"), [date(2027, 4, 1), said()]
    serializer = lesson.JsonPlusSerializer(allowed_msgpack_modules=[])
    assert lesson.save_and_load(value, serializer) == value
