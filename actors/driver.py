"""The driver actor, which runs one driver group and its connection to the market actor."""

import asyncio
import gc
import importlib
import secrets
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import psutil
import ray
import uvloop

from actors.connection import ConnectionGrant, MarketConnection, MarketConnectionLost, PayloadHandler
from actors.encoding import decode_responses, encode_messages
from actors.placement import get_current_node_id
from actors.session import get_scratch_directory
from actors.tls import create_tls_context
from fleet.core.errors import RunAbortedError
from fleet.engine.driver_group import DriverGroup, connect_model
from fleet.engine.driver_state import DriverLog
from fleet.engine.mapped_market import MappedMarket
from fleet.engine.messages import GroupMessage
from fleet.engine.metrics import ResourceUsage, get_peak_resident_bytes
from fleet.engine.spec import DriverSpec, SimulationSpec
from fleet.engine.watchdog import CrashLocation, StepWatchdog, read_crash_marker
from fleet.model.transport import Replicas
from fleet.policies.policy_files import PolicyFile, resolve_local_names
from fleet.policies.registry import PolicySpec

if TYPE_CHECKING:  # Numba adds 100 MB, which an actor of a simple policy does not need
    from fleet.engine.group_scheduler import GroupScheduler
    from fleet.market.index import SpatiotemporalIndex
    from fleet.market.market import Market


class GroupMarketInputs(NamedTuple):
    """What an actor needs to answer its own searches and claims. A node's actors all map one copy."""

    listing_index: "SpatiotemporalIndex"
    effects: np.ndarray | None
    mapped_market: MappedMarket | None
    """None in a private world."""


class GroupResult(NamedTuple):
    pickled_logs: bytes
    """Ray would return arrays as views of its object store, which shuts down before they are scored."""
    usage: ResourceUsage


class DriverActor:
    """Runs its event loop in the main thread, where the watchdog receives signals.

    It must have no `async` method, as Ray would then run every method in another thread's event loop.
    """

    def get_crash_location(self, marker_name: str) -> CrashLocation | None:
        """Return the driver and step at which this group's previous actor died, if it ran on this node."""
        return read_crash_marker(get_scratch_directory() / marker_name)

    def initialize_group(
        self,
        shared_spec: SimulationSpec,
        group_index: int,
        group_drivers: tuple[DriverSpec, ...],
        files: dict[str, PolicyFile],
        marker_name: str,
    ) -> None:
        """Import and compile the policies."""
        gc.set_threshold(50_000)  # by default the collector runs after every 700 new objects
        self._marker_path = get_scratch_directory() / marker_name
        names = resolve_local_names(files)
        drivers = tuple(_rename_policies(driver, names) for driver in group_drivers)
        self._spec, self._group_index = replace(shared_spec, drivers=drivers), group_index
        for policy in self._spec.policies:
            policy.prepare_policy()
        if self._spec.uses_model:
            importlib.import_module("aiohttp")  # now, and not while the market waits for the first answer

    def run_group(
        self,
        grant: ConnectionGrant,
        market_inputs: GroupMarketInputs | None,
        replicas: Replicas,
        timeout_seconds: float,
        _initialized: None,
    ) -> GroupResult:
        """Run the drivers to the horizon. `_initialized` makes Ray raise any error of `initialize_group`."""
        try:
            private_market, scheduler = self._create_market(market_inputs) if market_inputs else (None, None)
            gc.freeze()  # the collector would otherwise scan the libraries' objects repeatedly
            watchdog = StepWatchdog(timeout_seconds, exit_on_hang=True, crash_marker_path=self._marker_path)
            coroutine = _connect_and_run(self._spec, private_market, scheduler, grant, replicas, watchdog)
            logs, usage = uvloop.run(coroutine)
        finally:
            self._marker_path.unlink(missing_ok=True)
        usage.actor_count, usage.max_resident_bytes = 1, get_peak_resident_bytes()
        usage.max_private_bytes = psutil.Process().memory_full_info().uss
        usage.node_ids.add(get_current_node_id())
        return GroupResult(ray.cloudpickle.dumps(logs), usage)

    def _create_market(self, inputs: GroupMarketInputs) -> tuple["Market | None", "GroupScheduler | None"]:
        """Return either a private market, or the scheduler of this group's part of a shared one."""
        from fleet.engine.group_scheduler import GroupScheduler  # these import Numba
        from fleet.market.market import Market

        spec, (index, effects, mapped_market) = self._spec, inputs
        state = mapped_market.state if mapped_market else None
        market = Market(index.listings, spec.context, spec.vehicles, state, effects=effects, index=index)
        market.compile_kernels()  # before the watchdog starts
        if not mapped_market:
            return market, None
        return None, GroupScheduler(market, mapped_market, self._group_index, spec.vehicles.keys())


def _rename_policies(driver: DriverSpec, names: dict[str, str]) -> DriverSpec:
    """Return `driver` with the name of each of its policies replaced by its value in `names`, if any."""

    def rename_policy(policy: PolicySpec) -> PolicySpec:
        return replace(policy, name=names.get(policy.name, policy.name))

    earlier_policies = tuple((minute, rename_policy(policy)) for minute, policy in driver.earlier_policies)
    return replace(driver, policy=rename_policy(driver.policy), earlier_policies=earlier_policies)


async def _connect_and_run(
    spec: SimulationSpec,
    private_market: "Market | None",
    scheduler: "GroupScheduler | None",
    grant: ConnectionGrant,
    replicas: Replicas,
    watchdog: StepWatchdog,
) -> tuple[list[DriverLog], ResourceUsage]:
    def authenticate_server(_: object, token: bytes) -> PayloadHandler | None:
        return deliver_payload if secrets.compare_digest(token, grant.server_token) else None

    def deliver_payload(payload: memoryview) -> None:
        try:
            group.deliver_responses(connection.decode_batch(decode_responses, payload))
        except RunAbortedError as error:
            group.abort_run(error)

    def send_batch(messages: list[GroupMessage]) -> None:
        connection.send_batch(encode_messages, messages)

    connection = MarketConnection(authenticate_server)
    address = f"{grant.host}:{grant.port}"
    async with connect_model(spec, replicas) as client:
        entries = grant.journal_entries
        group = DriverGroup(spec, send_batch, entries, client, private_market, watchdog, scheduler)
        try:
            await asyncio.get_running_loop().create_connection(
                lambda: connection, grant.host, grant.port, ssl=create_tls_context(is_server=False)
            )
        except OSError as error:
            raise MarketConnectionLost(f"cannot connect to the market at {address}: {error}") from None
        connection.transport.write(grant.client_token)
        connection_lost = MarketConnectionLost(f"the connection to the market at {address} closed")
        connection.closed.add_done_callback(lambda _: group.abort_run(connection_lost))
        try:
            logs = await group.run()
        finally:
            # The market closes its end after it has read the last journal entry and the last bound.
            connection.end_stream()
            await connection.closed
    group.usage.messaging_seconds = connection.serialization_seconds
    group.usage.market_seconds += scheduler.busy_seconds if scheduler else 0
    return logs, group.usage
