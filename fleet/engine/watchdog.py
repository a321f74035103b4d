"""The step timeout, and a crash marker that tells a supervisor which driver ended its process.

A policy can hang in three ways, and each needs its own mechanism. A timer on the event loop cancels one
that awaits forever. SIGALRM interrupts one that never awaits. `faulthandler` exits the process if one is
stuck in compiled code.
"""

import asyncio
import contextlib
import contextvars
import faulthandler
import mmap
import signal
import threading
import time
import types
from collections.abc import Callable, Coroutine, Generator, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeVar

Result = TypeVar("Result")

DEFAULT_TIMEOUT_SECONDS = 300.0
_TICKS_PER_TIMEOUT = 10
_NO_DRIVER = -1
_MARKER_BYTES = 16
_DRIVER_SLOT, _STEP_SLOT = 0, 1

_current_driver_index = contextvars.ContextVar("current_driver_index", default=_NO_DRIVER)


class DriverTerminated(SystemExit):
    """Ends one driver. It is not an `Exception`, so that a policy's retry loop does not catch it."""


class CrashLocation(NamedTuple):
    driver_index: int
    step_index: int


@dataclass
class _MonitoredDriver:
    task: asyncio.Task[object]
    step_index: int = 0
    ticks_this_step: int = 0


class StepWatchdog:
    """Terminates a driver that spends more than `timeout_seconds` on one step.

    Args:
        timeout_seconds: The limit, which excludes time spent waiting for the market or the model.
        exit_on_hang: Whether to exit the process if a step blocks it for 1.5 x `timeout_seconds`.
        crash_marker_path: A file that always holds the indexes of the running driver and step.

    Attributes:
        driver_seconds: The total time for which drivers have run.
        timeout_errors: The error message of each driver that timed out, by driver index.
    """

    def __init__(
        self,
        timeout_seconds: float = DEFAULT_TIMEOUT_SECONDS,
        exit_on_hang: bool = False,
        crash_marker_path: Path | None = None,
    ) -> None:
        self.driver_seconds = 0.0
        self.timeout_errors: dict[int, str] = {}
        self._timeout_seconds, self._exit_on_hang = timeout_seconds, exit_on_hang
        self._drivers: dict[int, _MonitoredDriver] = {}
        self._activity_count = self._activity_count_at_last_alarm = self._blocked_tick_count = 0
        buffer = _map_crash_marker(crash_marker_path) if crash_marker_path else bytearray(_MARKER_BYTES)
        self._marker = memoryview(buffer).cast("q")
        self._marker[_DRIVER_SLOT] = _NO_DRIVER

    @contextlib.contextmanager
    def monitor_steps(self, is_blocked_on_io: Callable[[int], bool]) -> Iterator[None]:
        """Run the timers. A driver's time is not counted while `is_blocked_on_io(driver_index)`."""
        loop, interval = asyncio.get_running_loop(), self._timeout_seconds / _TICKS_PER_TIMEOUT
        timer: asyncio.TimerHandle

        def handle_tick() -> None:
            nonlocal timer
            timer = loop.call_later(interval, handle_tick)
            self._cancel_stalled_drivers(is_blocked_on_io)

        timer = loop.call_later(interval, handle_tick)
        with contextlib.ExitStack() as stack:
            stack.callback(lambda: timer.cancel())
            if threading.current_thread() is threading.main_thread():  # no other thread receives signals
                if self._exit_on_hang:
                    stack.callback(faulthandler.cancel_dump_traceback_later)
                previous_handler = signal.signal(signal.SIGALRM, self._handle_alarm)
                stack.callback(signal.signal, signal.SIGALRM, previous_handler)
                previous_timer = signal.setitimer(signal.ITIMER_REAL, interval, interval)
                stack.callback(signal.setitimer, signal.ITIMER_REAL, *previous_timer)
                self._postpone_exit()
            yield

    def begin_step(self, driver_index: int, step_index: int) -> None:
        """Restart the driver's timeout, or raise DriverTerminated if it has already timed out."""
        if driver_index in self.timeout_errors:
            raise DriverTerminated
        driver = self._drivers[driver_index]
        driver.step_index = self._marker[_STEP_SLOT] = step_index
        driver.ticks_this_step = 0
        self._activity_count += 1

    @types.coroutine
    def run_monitored(
        self, driver_index: int, coroutine: Coroutine[object, object, Result]
    ) -> Generator[object, object, Result]:
        """Await a driver's `coroutine`, and update the crash marker each time it resumes or suspends."""
        task, marker, get_time = asyncio.current_task(), self._marker, time.perf_counter
        assert task
        self._drivers[driver_index] = driver = _MonitoredDriver(task)
        _current_driver_index.set(driver_index)
        value: object = None
        exception: BaseException | None = None
        try:
            while True:
                self._activity_count += 1
                marker[_STEP_SLOT], marker[_DRIVER_SLOT], start_time = (
                    driver.step_index,
                    driver_index,
                    get_time(),
                )
                try:
                    awaited = coroutine.send(value) if exception is None else coroutine.throw(exception)
                except StopIteration as stop:
                    return stop.value
                finally:
                    marker[_DRIVER_SLOT] = _NO_DRIVER
                    self.driver_seconds += get_time() - start_time
                try:
                    value, exception = (yield awaited), None
                except BaseException as thrown:
                    exception = thrown
                    if driver_index in self.timeout_errors and isinstance(thrown, asyncio.CancelledError):
                        task.uncancel()
                        exception = DriverTerminated()
        finally:
            del self._drivers[driver_index]

    def _cancel_stalled_drivers(self, is_blocked_on_io: Callable[[int], bool]) -> None:
        # Counting ticks instead of seconds charges no driver for time in which another blocked the loop.
        self._activity_count += 1
        for driver_index, driver in self._drivers.items():
            driver.ticks_this_step += not is_blocked_on_io(driver_index)
            if driver.ticks_this_step > _TICKS_PER_TIMEOUT:
                self._record_timeout(driver_index)
                driver.task.cancel()

    def _handle_alarm(self, *_: object) -> None:
        is_loop_blocked = self._activity_count == self._activity_count_at_last_alarm
        self._blocked_tick_count = self._blocked_tick_count + 1 if is_loop_blocked else 0
        self._activity_count_at_last_alarm = self._activity_count
        if self._blocked_tick_count < _TICKS_PER_TIMEOUT:
            self._postpone_exit()
        elif (driver_index := _current_driver_index.get()) != _NO_DRIVER and asyncio.current_task():
            self._record_timeout(driver_index)
            # In a task that the policy created, a SystemExit would stop the whole event loop.
            raise DriverTerminated if self._marker[_DRIVER_SLOT] == driver_index else TimeoutError

    def _record_timeout(self, driver_index: int) -> None:
        self.timeout_errors[driver_index] = (
            f"hung: one step took over engine.step_seconds={self._timeout_seconds:g}"
        )

    def _postpone_exit(self) -> None:
        if self._exit_on_hang:
            faulthandler.dump_traceback_later(self._timeout_seconds * 1.5, exit=True, file=2)


def read_crash_marker(path: Path) -> CrashLocation | None:
    """Delete a dead process's marker, and return the driver and step that it was running, if any."""
    if not path.exists():
        return None
    content = path.read_bytes()
    path.unlink()
    location = CrashLocation(*memoryview(content).cast("q")) if content else None
    return location if location and location.driver_index != _NO_DRIVER else None


def _map_crash_marker(path: Path) -> mmap.mmap:
    path.write_bytes(b"\xff" * _MARKER_BYTES)
    with path.open("r+b") as file:
        return mmap.mmap(file.fileno(), _MARKER_BYTES)
