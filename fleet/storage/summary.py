"""Builds `summary.json`: what each driver, each policy and the fleet earned."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from fleet.domain.records import Outcome
from fleet.domain.run_context import RunContext
from fleet.engine.driver_state import DriverLog
from fleet.engine.metrics import ResourceUsage
from fleet.engine.scoring import DriverScore
from fleet.preferences.rule_sets import ParsedPreference
from fleet.storage.schemas import RUN_FORMAT, DriverSummary, EarningsTotals, RunSummary


@dataclass(frozen=True)
class DriverResult:
    """One driver's scored run."""

    driver_id: str
    policy_name: str
    preferences: Sequence[ParsedPreference]
    log: DriverLog
    score: DriverScore


def build_summary(results: Sequence[DriverResult], context: RunContext) -> RunSummary:
    """Return the summary without its timings."""
    drivers = [_summarise_driver(result, context.world.currency) for result in results]
    drivers_by_policy: dict[str, list[DriverSummary]] = {}
    for driver in drivers:
        drivers_by_policy.setdefault(driver["policy"], []).append(driver)
    return {
        "format": RUN_FORMAT,
        **_sum_totals(drivers),
        "digest": compute_digest(results),
        "start": str(context.clock.start),
        "days": context.clock.days,
        "world": context.world.kind,
        "currency": context.world.currency,
        "dropped": [driver["driver_id"] for driver in drivers if driver["error"]],
        "policies": {
            name: {"drivers": len(group), **_sum_totals(group)} for name, group in drivers_by_policy.items()
        },
        "drivers": drivers,
    }


def add_timings(
    summary: RunSummary, phase_seconds: Mapping[str, float], engine: str, usage: ResourceUsage
) -> None:
    """Set the summary's `seconds` and `engine`. `phase_seconds` is the wall time of each phase of the run."""
    seconds = {
        **phase_seconds,
        "boarding": usage.actor_start_seconds,
        "market": usage.market_seconds,
        "policy": usage.policy_seconds,
        "messaging": usage.messaging_seconds,
        "model_wait": usage.model_wait_seconds / max(usage.actor_count, 1),
    }
    summary["seconds"] = {name: round(value, 3) for name, value in seconds.items()}
    summary["engine"] = {
        "kind": engine,
        "driver_actors": usage.actor_count,
        "nodes": len(usage.node_ids) or 1,
        "largest_actor_mb": round(usage.max_resident_bytes / 1e6),
        "largest_actor_private_mb": round(usage.max_private_bytes / 1e6),
        "batches": usage.batch_count,
        "restarts": usage.restarted_actors,
    }


def compute_digest(results: Sequence[DriverResult]) -> str:
    """Hash every action and its outcome. Rows are left out, as they depend on the cargo file's order."""
    digest = hashlib.sha256()
    for result in results:
        steps = result.log.steps
        digest.update(repr((result.driver_id, len(steps))).encode())
        for name in ("outcome", "acted", "ended", "to_lat", "to_lng"):
            digest.update(steps[name].tobytes())
        digest.update(result.score.step_fares.round(2).tobytes())
    return digest.hexdigest()


def _summarise_driver(result: DriverResult, currency: str) -> DriverSummary:
    score, steps, fine_rows = result.score, result.log.steps, result.score.fine_rows
    outcome_counts = np.bincount(steps["outcome"], minlength=len(Outcome)).tolist()
    violations = np.bincount(fine_rows["preference"], fine_rows["violations"], len(result.preferences))
    return {
        "driver_id": result.driver_id,
        "policy": result.policy_name,
        "gross": round(score.gross, 2),
        "distance_km": round(score.distance_km, 2),
        "cost": round(score.cost, 2),
        "fines": round(score.fines, 2),
        "net": round(score.net, 2),
        "orders": outcome_counts[Outcome.HAULED],
        "lost_claims": outcome_counts[Outcome.GONE],
        "missed_windows": outcome_counts[Outcome.MISSED],
        "cancelled_loads": outcome_counts[Outcome.CANCELLED],
        "searches": int(steps["searches"].sum()),
        "error": score.validation_error or result.log.error,
        "counters": result.log.counters,
        "preferences": [
            {
                "content": preference.content,
                "read": bool(preference.parsed.rules),
                "fine": round(float(fine), 2),
                "violations": round(float(count), 2),
                "understood": [rule.to_text(currency) for rule in preference.parsed.rules],
            }
            for preference, fine, count in zip(
                result.preferences, score.preference_fines, violations, strict=True
            )
        ],
    }


def _sum_totals(drivers: Sequence[EarningsTotals]) -> EarningsTotals:
    counters: Counter[str] = Counter()
    for driver in drivers:
        counters.update(driver["counters"])
    return {
        "gross": round(sum(driver["gross"] for driver in drivers), 2),
        "cost": round(sum(driver["cost"] for driver in drivers), 2),
        "fines": round(sum(driver["fines"] for driver in drivers), 2),
        "net": round(sum(driver["net"] for driver in drivers), 2),
        "distance_km": round(sum(driver["distance_km"] for driver in drivers), 2),
        "orders": sum(driver["orders"] for driver in drivers),
        "lost_claims": sum(driver["lost_claims"] for driver in drivers),
        "missed_windows": sum(driver["missed_windows"] for driver in drivers),
        "cancelled_loads": sum(driver["cancelled_loads"] for driver in drivers),
        "searches": sum(driver["searches"] for driver in drivers),
        "counters": dict(counters),
    }
