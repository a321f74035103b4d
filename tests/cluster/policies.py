"""A greedy policy that injects the faults that its settings name."""

import asyncio
import os
import random
import time
from pathlib import Path

from fleet.domain.actions import Wait
from fleet.model.questions import choice_request
from fleet.policies.greedy import Greedy, GreedySettings


class FaultSettings(GreedySettings):
    faults: dict[str, str] = {}  # noqa: RUF012
    """By driver id, the key in FAULTS of the fault at its third step."""
    delay_seconds: float = 0
    """The maximum random delay before each step."""
    asks: bool = False
    """Whether each step calls the model."""
    breakpoint_file: str | None = None
    """A file that holds a minute. The first driver to reach that minute pauses; see `pause_at_minute`."""


class FaultyPolicy(Greedy):
    Settings = FaultSettings
    may_ask = True

    async def decide(self):
        view, settings = self.view, self.settings
        if settings.delay_seconds:
            await asyncio.sleep(random.uniform(0, settings.delay_seconds))
        if len(view.steps) >= 2 and (fault := settings.faults.get(view.truck.driver_id)):
            await view.search()
            await FAULTS[fault](view)
        if settings.breakpoint_file:
            await pause_if_due(Path(settings.breakpoint_file), view.minute)
        if settings.asks:
            reply = await view.ask(choice_request("Pick.", f"{view.truck.driver_id} {view.minute}", "AB"))
            if reply["text"] == "B":
                return Wait(45)
        return await super().decide()

    def get_state(self):
        return {}


async def pause_if_due(breakpoint_file, minute):
    try:
        if minute < int(breakpoint_file.read_text()):
            return
        paused_file = breakpoint_file.rename(breakpoint_file.with_suffix(".paused"))
    except FileNotFoundError:
        return
    paused_file.with_suffix(f".{os.getpid()}").touch()
    while paused_file.exists():
        await asyncio.sleep(0.02)


async def raise_error(view):
    raise ValueError("injected")


async def loop_catching_exceptions(view):
    while True:
        try:  # noqa: SIM105
            sum(range(1000))
        except Exception:
            pass


async def loop_in_subtask(view):
    async def loop_forever():
        while True:
            pass

    await asyncio.gather(loop_forever())


async def block_in_sleep(view):
    time.sleep(1e6)


async def await_forever(view):
    await asyncio.Event().wait()


async def repeat_lookups(view):
    while True:
        await view.records([])


async def exit_process(view):
    os._exit(3)


async def block_in_native_code(view):
    sum(range(10**15))  # one call into C, which no signal handler interrupts


FAULTS = {
    "raises": raise_error,
    "spins": loop_catching_exceptions,
    "spins_in_a_task": loop_in_subtask,
    "sleeps": block_in_sleep,
    "awaits": await_forever,
    "looks_up": repeat_lookups,
    "exits": exit_process,
    "freezes": block_in_native_code,
}
