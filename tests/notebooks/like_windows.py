"""Loaded into a lesson's kernel, this gives it two habits of Windows, at their worst.

Before Python 3.13 the clock there ticks every 16 ms. This one moves only when the lesson sleeps,
as on a very fast machine. And psycopg's async connections refuse the kernel's own event loop.
"""

import asyncio
import datetime
import sys
import threading
import time
from types import SimpleNamespace

import langgraph.graph
import langgraph.store.memory  # noqa: F401
from psycopg import connection_async

TICK = 15_625_000
now, real_sleep, kernel_loop = time.time_ns(), time.sleep, asyncio.get_running_loop()


def sleep(seconds):
    global now
    real_sleep(seconds)
    if threading.current_thread() is threading.main_thread():
        now += int(seconds * 1e9) // TICK * TICK


class Coarse(datetime.datetime):
    @classmethod
    def now(cls, tz=None):
        return datetime.datetime.fromtimestamp(time.time(), tz)


class OnlyTheKernels(type):
    def __instancecheck__(cls, loop):
        return loop is kernel_loop


time.sleep, time.time_ns, time.time = sleep, lambda: now, lambda: now / 1e9
for name, module in list(sys.modules.items()):
    stamps = name.startswith(("langgraph.pregel", "langgraph.store.memory"))
    if stamps and getattr(module, "datetime", None) is datetime.datetime:
        module.datetime = Coarse

asyncio.ProactorEventLoop = OnlyTheKernels("ProactorEventLoop", (), {})
connection_async.sys = SimpleNamespace(platform="win32")
