"""`engine=ray`: starts the market and the driver actors in an open Ray session, and restarts any that die.

The market answers each request as of its event key, so a new driver actor can replay its drivers against
the live market. A new market lacks the claims since the latest checkpoint, so every driver restarts with it.
"""

import contextlib
import pickle
import secrets
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import ray
from ray.exceptions import GetTimeoutError, RayError, RayTaskError

from actors import placement
from actors.connection import MarketConnectionLost
from actors.driver import DriverActor, GroupMarketInputs, GroupResult
from actors.market_handles import MarketHandle, RemoteMarketHandle, ThreadedMarketHandle
from actors.partitioning import partition_drivers
from actors.session import is_on_cluster
from fleet.core.directory import Directory
from fleet.core.errors import FleetError, RunAbortedError
from fleet.core.scratch import create_scratch_directory
from fleet.domain.cargo import Cargo
from fleet.engine.driver_state import DriverLog
from fleet.engine.journal import DriverFailure
from fleet.engine.mapped_market import MappedMarket, can_map_market
from fleet.engine.metrics import ResourceUsage, RunProgress
from fleet.engine.spec import DriverSpec, SimulationSpec
from fleet.engine.watchdog import CrashLocation
from fleet.market.haul_effects import draw_haul_effects
from fleet.market.market import build_index
from fleet.market.state import MarketState
from fleet.model.transport import Replicas
from fleet.policies.policy_files import read_policy_files
from fleet.scenario.engine_settings import EngineSettings

POLL_INTERVAL_SECONDS = 0.25


@dataclass
class ActorSlot:
    """The supervisor's record of one driver group, which outlives the restarts of its actor."""

    group_index: int
    drivers: tuple[DriverSpec, ...]
    node_id: str
    marker_name: str = field(default_factory=lambda: f"fleet-group-{secrets.token_hex(8)}")
    restart_count: int = 0
    crash_locations: set[CrashLocation] = field(default_factory=set)
    actor: placement.ActorHandle = field(init=False)
    initialized_ref: ray.ObjectRef = field(init=False)


@dataclass
class Supervisor:
    """Runs one simulation on Ray. `log_message` receives a line for each restart."""

    spec: SimulationSpec
    cargo: Cargo
    run_directory: Directory
    settings: EngineSettings
    replicas: Replicas
    on_progress: Callable[[RunProgress], None]
    log_message: Callable[[str], None]

    def __post_init__(self) -> None:
        nodes, drivers = placement.measure_nodes(), self.spec.drivers
        core_count = sum(node.core_count for node in nodes)
        free_bytes = sum(node.free_bytes for node in nodes)
        max_actors_by_files = placement.count_actors_within_file_limits(nodes)
        self._groups = partition_drivers(
            self.spec, self.settings, core_count, free_bytes, max_actors_by_files
        )
        if len(self._groups) < len(drivers):
            self.log_message(f"{len(drivers)} drivers are packed into {len(self._groups)} actors")
        node_ids = placement.assign_nodes(len(self._groups), nodes)
        self._slots = [
            ActorSlot(index, tuple(drivers[driver_index] for driver_index in group), node_ids[index])
            for index, group in enumerate(self._groups)
        ]
        # A node's actors all map one copy of the context, whose road tables can be large.
        self._shared_spec_ref = ray.put(replace(self.spec, drivers=()))
        self._policy_files = read_policy_files(policy.name for policy in self.spec.policies)
        # A market in each actor needs Numba there, which pays off only with few actors.
        has_few_actors = len(self._groups) <= core_count
        # A sweep runs several markets at once only with an explicit `drivers_per_actor`.
        self._has_all_cores = has_few_actors and self.settings.drivers_per_actor == "auto"
        is_local = not is_on_cluster() and node_ids[0] == placement.get_current_node_id() and len(nodes) == 1
        self._maps_market = self._has_all_cores and is_local and can_map_market(self.spec)
        is_private = not self.spec.context.world.is_shared
        self._has_group_markets = self._maps_market or (has_few_actors and is_private)
        self._start_deadlines: dict[ray.ObjectRef, float] = {}
        self._usage = ResourceUsage()

    def run(self, market_state: MarketState | None = None) -> tuple[list[DriverLog], ResourceUsage]:
        """Return each driver's log, and where the time was spent. `market_state` gets the final state.

        Raises:
            RunAbortedError: An actor did not start in time, or died more than `settings.restarts` times.
        """
        market_restart_count = 0
        while True:
            try:
                with contextlib.ExitStack() as cleanup:
                    self._mapped_market = self._map_market(cleanup) if self._maps_market else None
                    market = self._start_market()
                    cleanup.callback(market.close)
                    cleanup.callback(self._kill_driver_actors)
                    results = self._run_with_market(market)
                    if market_state and (market_arrays := market.get_market_arrays()):
                        market_state.load_arrays(market_arrays)
                    for usage in (market.stop_server(), *(result.usage for result in results)):
                        self._usage.add_usage(usage)
                logs = (log for result in results for log in pickle.loads(result.pickled_logs))
                return sorted(logs, key=lambda log: log.driver_index), self._usage
            except GetTimeoutError:
                raise self._build_timeout_error() from None
            except RayError as error:
                _reraise_application_error(error)
                market_restart_count += 1
                self._record_restart("the market actor", market_restart_count, error)

    def _map_market(self, cleanup: contextlib.ExitStack) -> MappedMarket:
        path = cleanup.enter_context(create_scratch_directory()) / "market"
        return MappedMarket.create_file(
            path, len(self.cargo.listings), len(self.spec.drivers), len(self._groups)
        )

    def _start_market(self) -> MarketHandle:
        """With few actors, a process for the market would add much to the start-up time and memory."""
        arguments = self.spec, self.cargo, self.run_directory, self._groups
        if self._has_group_markets or self._has_all_cores:
            return ThreadedMarketHandle(*arguments, not self._has_group_markets, self._mapped_market)
        return RemoteMarketHandle(*arguments)

    def _run_with_market(self, market: MarketHandle) -> list[GroupResult]:
        """Run every group from the latest checkpoint, and raise RayError if the market dies."""
        start_time = time.perf_counter()
        self._start_actors(self._slots)
        self._start_deadlines = {}
        for slot in self._slots:
            self._initialize_actor(slot)
        self._group_market_ref = self._share_market_inputs() if self._has_group_markets else None
        if self.spec.uses_model:
            # Actors that are still starting would take the cores from those that send requests to the model.
            refs = [slot.initialized_ref for slot in self._slots]
            ray.wait(refs, num_returns=len(refs), timeout=self.settings.start_seconds)
            self._usage.actor_start_seconds += time.perf_counter() - start_time
        running = {self._launch_group(slot, market, None): slot for slot in self._slots}
        results = []
        while running:
            finished_refs, _ = ray.wait([*running], num_returns=len(running), timeout=POLL_INTERVAL_SECONDS)
            # The market is checked first, because its death also fails every driver actor.
            self.on_progress(market.get_progress(self.settings.start_seconds))
            for ref in finished_refs:
                slot = running.pop(ref)
                try:
                    results.append(ray.get(ref))
                    ray.kill(slot.actor)
                except RayError as error:
                    _reraise_application_error(error)
                    failure = self._replace_actor(slot, error)
                    self._initialize_actor(slot)
                    running[self._launch_group(slot, market, failure)] = slot
            self._check_start_deadlines()
        return results

    def _share_market_inputs(self) -> ray.ObjectRef:
        index = build_index(self.cargo.listings, self.spec.context)
        effects = draw_haul_effects(self.cargo, self.spec.context.seed)
        return ray.put(GroupMarketInputs(index, effects, self._mapped_market))

    def _start_actors(self, slots: list[ActorSlot]) -> None:
        """Start each slot's actor on its node, or on the least loaded node if that one has died."""
        core_counts = {node.id: node.core_count for node in placement.list_nodes()}
        for slot in slots:
            if slot.node_id not in core_counts:
                group_counts = Counter(other.node_id for other in self._slots)
                loads = {node_id: group_counts[node_id] / count for node_id, count in core_counts.items()}
                slot.node_id = min(loads, key=loads.__getitem__)
            slot.actor = placement.start_actor(DriverActor, slot.node_id)

    def _initialize_actor(self, slot: ActorSlot) -> None:
        arguments = (
            self._shared_spec_ref,
            slot.group_index,
            slot.drivers,
            self._policy_files,
            slot.marker_name,
        )
        slot.initialized_ref = slot.actor.initialize_group.remote(*arguments)
        self._start_deadlines[slot.initialized_ref] = time.monotonic() + self.settings.start_seconds

    def _launch_group(
        self, slot: ActorSlot, market: MarketHandle, failure: DriverFailure | None
    ) -> ray.ObjectRef:
        grant = market.grant_connection(slot.group_index, failure)
        arguments = grant, self._group_market_ref, self.replicas, self.settings.step_seconds
        return slot.actor.run_group.remote(*arguments, slot.initialized_ref)

    def _replace_actor(self, slot: ActorSlot, error: RayError) -> DriverFailure | None:
        """Start a new actor. If two have died at the same step of one driver, return its failure."""
        ray.kill(slot.actor)
        self._start_actors([slot])
        location: CrashLocation | None = None
        with contextlib.suppress(RayError):  # the next call to the actor reports this error
            location_ref = slot.actor.get_crash_location.remote(slot.marker_name)
            location = ray.get(location_ref, timeout=self.settings.start_seconds)
        if location and location in slot.crash_locations:
            slot.restart_count = max(slot.restart_count - 1, 0)
            driver_id = self.spec.drivers[location.driver_index].truck.driver_id
            self.log_message(f"the policy of driver {driver_id} ends its process, so the driver is dropped")
            return DriverFailure(*location, "its policy ended or froze its process, twice in one step")
        if location:
            slot.crash_locations.add(location)
        slot.restart_count += 1
        self._record_restart(f"driver actor {slot.group_index}", slot.restart_count, error)
        return None

    def _record_restart(self, actor_name: str, restart_count: int, error: RayError) -> None:
        if restart_count > self.settings.restarts:
            cause = " ".join(str(getattr(error, "cause", error)).split())[:400]
            limit = f"engine.restarts={self.settings.restarts}"
            raise RunAbortedError(f"{actor_name} died more than {limit} times: {cause}")
        self._usage.restarted_actors.append(actor_name)
        self.log_message(f"{actor_name} died, and restarts from the journal")

    def _check_start_deadlines(self) -> None:
        if deadlines := self._start_deadlines:
            _, pending_refs = ray.wait(list(deadlines), num_returns=len(deadlines), timeout=0)
            self._start_deadlines = {ref: deadlines[ref] for ref in pending_refs}
            if any(time.monotonic() > deadline for deadline in self._start_deadlines.values()):
                raise self._build_timeout_error()

    def _build_timeout_error(self) -> RunAbortedError:
        limit = f"engine.start_seconds={self.settings.start_seconds:g}"
        return RunAbortedError(f"an actor did not start or answer within {limit}")

    def _kill_driver_actors(self) -> None:
        for slot in self._slots:
            if hasattr(slot, "actor"):
                ray.kill(slot.actor)


def _reraise_application_error(error: RayError) -> None:
    """Raise if an actor's own code failed, because a restart would only repeat that failure."""
    cause: BaseException = error
    while isinstance(cause, RayTaskError):
        cause = cause.cause
    if not isinstance(cause, RayError | MarketConnectionLost):
        raise cause if isinstance(cause, FleetError | OSError) else error from None
