"""The supervisor's handles on a `MarketActor`, which runs either as a Ray actor or in a local thread."""

import asyncio
import contextlib
import threading
from collections.abc import Callable, Coroutine
from dataclasses import replace
from typing import TypeVar

import numpy as np
import ray
import uvloop
from ray.exceptions import RayError

from actors import placement
from actors.connection import ConnectionGrant
from actors.market import MarketActor
from fleet.core.directory import Directory
from fleet.domain.cargo import Cargo
from fleet.engine.journal import DriverFailure
from fleet.engine.mapped_market import MappedMarket
from fleet.engine.metrics import ResourceUsage, RunProgress
from fleet.engine.spec import SimulationSpec

Result = TypeVar("Result")


class RemoteMarketHandle:
    """Starts the market as a Ray actor on the current node."""

    def __init__(
        self, spec: SimulationSpec, cargo: Cargo, run_directory: Directory, groups: list[list[int]]
    ) -> None:
        self._actor = placement.start_actor(MarketActor, placement.get_current_node_id())
        # The market needs the trucks, but not the preferences, which are slow to serialise.
        spec = replace(spec, drivers=tuple(replace(driver, preferences=()) for driver in spec.drivers))
        self._started_ref = self._actor.start_server.remote(spec, cargo, run_directory, groups, True)

    def grant_connection(self, group_index: int, failure: DriverFailure | None) -> ray.ObjectRef:
        """Return a reference, which Ray resolves to a `ConnectionGrant` when it is passed to an actor."""
        return self._actor.grant_connection.remote(group_index, failure, self._started_ref)

    def get_progress(self, timeout_seconds: float) -> RunProgress:
        return ray.get(self._actor.get_progress.remote(self._started_ref), timeout=timeout_seconds)

    def get_market_arrays(self) -> dict[str, np.ndarray]:
        return ray.get(self._actor.get_market_arrays.remote(self._started_ref))

    def stop_server(self) -> ResourceUsage:
        return ray.get(self._actor.stop_server.remote(self._started_ref))

    def close(self) -> None:
        """Flush the journal if the actor still responds, and kill the actor."""
        with contextlib.suppress(RayError):
            ray.get(self._actor.stop_server.remote(self._started_ref), timeout=5)
        ray.kill(self._actor)


class ThreadedMarketHandle:
    """Runs the market in a thread of this process, which has already loaded the cargo and the libraries.

    If `has_market` is false, it serves only the journal and lookups, for groups that have private markets
    or `mapped_market`.
    """

    def __init__(
        self,
        spec: SimulationSpec,
        cargo: Cargo,
        run_directory: Directory,
        groups: list[list[int]],
        has_market: bool,
        mapped_market: MappedMarket | None,
    ) -> None:
        self._market, self._loop = MarketActor(), uvloop.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        # The index is built while the driver actors start.
        coroutine = self._market.start_server(spec, cargo, run_directory, groups, has_market, mapped_market)
        self._started = asyncio.run_coroutine_threadsafe(coroutine, self._loop)

    def grant_connection(self, group_index: int, failure: DriverFailure | None) -> ConnectionGrant:
        return self._run_in_thread(lambda: self._market.grant_connection(group_index, failure))

    def get_progress(self, timeout_seconds: float) -> RunProgress:
        return self._run_in_thread(self._market.get_progress)

    def get_market_arrays(self) -> dict[str, np.ndarray]:
        return self._run_in_thread(self._market.get_market_arrays)

    def stop_server(self) -> ResourceUsage:
        return self._run_in_thread(self._market.stop_server)

    def close(self) -> None:
        """Flush the journal and end the thread."""
        try:
            self.stop_server()
        finally:
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    def _run_in_thread(self, method: Callable[[], Coroutine[object, object, Result]]) -> Result:
        self._started.result()
        return asyncio.run_coroutine_threadsafe(method(), self._loop).result()


MarketHandle = RemoteMarketHandle | ThreadedMarketHandle
