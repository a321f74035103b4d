"""Builds the `market` section of `summary.json`. docs/platform.md defines its figures."""

from collections.abc import Sequence

import numpy as np

from fleet.engine.market_outcome import UNFILLED_STATUSES, ListingStatus, MarketOutcome
from fleet.engine.supply import OFFLINE_TABLE
from fleet.storage.schemas import MarketSummary
from fleet.storage.summary import DriverResult


def summarise_market(outcome: MarketOutcome, results: Sequence[DriverResult], horizon: int) -> MarketSummary:
    """Return the figures of a run that ended at the minute `horizon`. An undefined figure is None."""
    counts = np.bincount(outcome.statuses, minlength=len(ListingStatus)).tolist()
    unfilled = {status.name.lower(): counts[status] for status in UNFILLED_STATUSES}
    hauled_count = counts[ListingStatus.HAULED]
    listing_count = hauled_count + sum(unfilled.values())
    empty_km, loaded_km = (
        sum(result.log.steps[name].sum() for result in results) for name in ("deadhead_km", "haul_km")
    )
    offline_minutes = sum(
        int((offline_steps["ended"] - offline_steps["began"]).sum())
        for log in (result.log for result in results)
        if OFFLINE_TABLE in log.tables
        and len(offline_steps := log.steps[log.tables[OFFLINE_TABLE].step_indexes])
    )
    incomes, match_minutes = np.array([result.score.net for result in results]), outcome.match_minutes
    return {
        "listings": listing_count,
        "hauled": hauled_count,
        "fill_rate": _divide_or_null(hauled_count, listing_count),
        "unfilled": unfilled,
        "priced_out": counts[ListingStatus.PRICED_OUT],
        "match_minutes_mean": _divide_or_null(match_minutes.sum(), len(match_minutes)),
        "match_minutes_median": _get_percentile(match_minutes, 50),
        "match_minutes_p90": _get_percentile(match_minutes, 90),
        "shipper_payments": round(float(outcome.settlement.payments.sum()), 2),
        "subsidy_cost": round(float(outcome.settlement.subsidies.sum()), 2),
        "driver_fares": round(float(outcome.settlement.fares.sum()), 2),
        "platform_revenue": round(float(outcome.settlement.revenues.sum()), 2),
        "empty_share": _divide_or_null(empty_km, empty_km + loaded_km),
        "online_share": round(1 - offline_minutes / (horizon * len(results)), 6),
        "income_mean": round(float(incomes.mean()), 2),
        "income_p10": _get_percentile(incomes, 10),
        "income_median": _get_percentile(incomes, 50),
        "income_p90": _get_percentile(incomes, 90),
        "income_gini": _compute_gini(incomes),
    }


def _divide_or_null(total: float, count: float) -> float | None:
    return round(float(total / count), 6) if count else None


def _get_percentile(values: np.ndarray, percent: int) -> float | None:
    return round(float(np.percentile(values, percent)), 2) if len(values) else None


def _compute_gini(incomes: np.ndarray) -> float | None:
    """Return half the mean difference over the mean absolute income, which stays below 1 despite losses."""
    weights = 2 * np.arange(len(incomes)) + 1 - len(incomes)
    return _divide_or_null(weights @ np.sort(incomes), len(incomes) * np.abs(incomes).sum())
