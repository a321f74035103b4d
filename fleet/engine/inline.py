"""`engine=inline`: the whole fleet and its market on one event loop in this process."""

from collections.abc import Callable

import uvloop

from fleet.domain.cargo import Cargo
from fleet.engine.driver_group import DriverGroup, connect_model
from fleet.engine.driver_state import DriverLog
from fleet.engine.journal import Journal
from fleet.engine.market_server import MarketServer, create_market
from fleet.engine.messages import GroupMessage
from fleet.engine.metrics import ResourceUsage, RunProgress
from fleet.engine.spec import SimulationSpec
from fleet.engine.watchdog import StepWatchdog
from fleet.market.scheduler import LookaheadScheduler
from fleet.market.state import MarketState
from fleet.model.transport import Replicas


def run_inline(
    spec: SimulationSpec,
    cargo: Cargo,
    journal: Journal | None = None,
    replicas: Replicas = (),
    on_progress: Callable[[RunProgress], None] | None = None,
    watchdog: StepWatchdog | None = None,
    market_state: MarketState | None = None,
) -> tuple[list[DriverLog], ResourceUsage]:
    """Run a simulation to its horizon, with model calls in parallel.

    Args:
        spec: The fleet.
        cargo: The market's listings.
        journal: Outcomes to replay, to which new ones are added.
        replicas: The model's servers. Without any, every answer must be in `journal`.
        on_progress: Called several times a second. An exception from it stops the run.
        watchdog: Enforces the step timeout, which is 300 seconds by default.
        market_state: The state that the market continues from, and that holds its outcome afterwards.

    Returns:
        Each driver's log, and where the time was spent.

    Raises:
        RunAbortedError: The model is unavailable, or the run differs from `journal`.
    """
    market = create_market(spec, cargo, market_state)
    scheduler = LookaheadScheduler(market, len(spec.drivers)) if market.is_shared else None
    server = MarketServer(spec, cargo, journal or Journal(), scheduler)

    async def run_group() -> tuple[list[DriverLog], ResourceUsage]:
        def send_batch(messages: list[GroupMessage]) -> None:
            group.deliver_responses(server.handle_batch(0, messages))
            if on_progress and isinstance(messages[-1], RunProgress):
                on_progress(messages[-1])

        async with connect_model(spec, replicas) as client:
            private_market = None if scheduler else market
            entries = server.restart_drivers(range(len(spec.drivers)))
            group = DriverGroup(spec, send_batch, entries, client, private_market, watchdog or StepWatchdog())
            logs = await group.run()
        group.usage.market_seconds += server.busy_seconds
        return logs, group.usage

    try:
        return uvloop.run(run_group())
    finally:
        server.journal.flush_entries()
