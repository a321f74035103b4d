"""Scores drivers' logs and writes a run's result tables."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

from fleet.core.directory import Directory
from fleet.domain.cargo import Cargo
from fleet.domain.clock import Clock
from fleet.domain.run_context import RunContext
from fleet.engine.driver_state import DriverLog
from fleet.engine.market_outcome import FinishedMarket, MarketOutcome
from fleet.engine.scoring import find_duplicate_claims, score_driver_log
from fleet.market.haul_effects import draw_haul_effects
from fleet.market.plan import MarketPlan
from fleet.market.state import MarketState
from fleet.storage.fleet_snapshot import FleetSnapshot
from fleet.storage.market_summary import summarise_market
from fleet.storage.market_tables import HourlyGroups, write_market_tables
from fleet.storage.market_totals import DailyGroups
from fleet.storage.schemas import RunSummary
from fleet.storage.summary import DriverResult, build_summary
from fleet.storage.tables import build_tables


class ListingGroups(NamedTuple):
    """The parts of the market's tables that do not depend on the drivers."""

    hourly: Future[HourlyGroups]
    daily: Future[DailyGroups]


def start_grouping_listings(cargo: Cargo, clock: Clock, market_plan: MarketPlan) -> ListingGroups:
    """Group the listings in a thread, which can use an idle core while the drivers run."""
    executor = ThreadPoolExecutor(1)
    hourly_groups = executor.submit(HourlyGroups.from_cargo, cargo, clock, market_plan)
    daily_groups = executor.submit(DailyGroups.from_cargo, cargo, clock)
    executor.shutdown(wait=False)
    return ListingGroups(hourly_groups, daily_groups)


def score_and_write_results(
    directory: Directory,
    logs: Sequence[DriverLog],
    fleet: FleetSnapshot,
    cargo: Cargo,
    context: RunContext,
    market_plan: MarketPlan | None = None,
    market_state: MarketState | None = None,
    groups: ListingGroups | None = None,
) -> RunSummary:
    """Write the Parquet tables, and return the summary. The caller writes that last, to finish the run."""
    if context.world.is_shared and len(duplicates := find_duplicate_claims([log.steps for log in logs])):
        raise AssertionError(f"listing {cargo.get_ids(duplicates[:1])[0]} was claimed by two drivers")
    market = FinishedMarket.from_state(market_plan or MarketPlan(), market_state, cargo, context, len(logs))
    groups = groups or start_grouping_listings(cargo, context.clock, market.plan)
    with ThreadPoolExecutor(2) as executor:  # Arrow and NumPy release the GIL
        results, effects = [], draw_haul_effects(cargo, context.seed)
        for log, driver, policy_name, preferences in zip(
            logs, fleet.drivers, fleet.policy_names, fleet.preferences, strict=True
        ):
            get_fares = market.get_fare_function(log.driver_index)
            score = score_driver_log(
                log.steps, driver, preferences, cargo.listings, context, get_fares, effects
            )
            results.append(DriverResult(driver.driver_id, policy_name, preferences, log, score))
        valid_logs = [result.log for result in results if not result.score.validation_error]
        outcome = MarketOutcome.from_logs(market, valid_logs, fleet.drivers)
        driver_ids = [result.driver_id for result in results]
        writes = [
            executor.submit(
                write_market_tables, directory, market, groups.hourly.result(), outcome, driver_ids
            )
        ]
        tables = build_tables(results, cargo, market.get_fare_function)
        writes += [executor.submit(directory.write_table, *item) for item in tables]
        directory.write_table("market", groups.daily.result().build_totals(outcome.rows))
        summary = build_summary(results, context)
        summary["market"] = summarise_market(outcome, results, context.clock.horizon)
    for write in writes:
        write.result()
    return summary
