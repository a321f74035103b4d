"""Calls a function that starts its own event loop from a thread that already runs one, as Jupyter's does."""

import asyncio
import ctypes
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Result = TypeVar("Result")


def call_outside_event_loop(function: Callable[[], Result]) -> Result:
    """Return `function()`, which runs in another thread if this one has a running event loop.

    Only the main thread receives KeyboardInterrupt, so it is forwarded to the other thread. The function
    then cleans up before this call raises.
    """
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        with ThreadPoolExecutor(1) as executor:
            thread_id = executor.submit(threading.get_ident).result()
            future = executor.submit(function)
            try:
                return future.result()
            except KeyboardInterrupt:
                if not future.done():
                    interrupt = ctypes.py_object(KeyboardInterrupt)
                    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread_id), interrupt)
                raise
    return function()
