"""Analyses a simulated run as the analyst of its experiment would, and measures the true effect."""

from dataclasses import dataclass
from typing import Self

import pandas as pd

from fleet.core.directory import Directory
from fleet.core.errors import FleetError
from fleet.domain.clock import DAY_MINUTES, NEVER
from fleet.market.intervention_settings import InterventionSettings
from fleet.review.experiments.contrast import (
    EffectEstimate,
    estimate_contrast,
    estimate_switchback,
    remove_washout,
)
from fleet.review.experiments.options import Design, TrialOutcome

_MONEY_COLUMNS = {
    "driver_fares": "fare_yuan",
    "platform_revenue": "revenue_yuan",
    "shipper_payments": "payment_yuan",
    "subsidy_cost": "subsidy_yuan",
}


@dataclass(frozen=True)
class TrialAnalysis:
    """Measures one outcome over the listings that a full roll-out treats, in the runs of one seed."""

    outcome: TrialOutcome
    intervention: InterventionSettings
    washout_minutes: float
    cities: frozenset[str]

    @classmethod
    def from_rollout(
        cls, run: Directory, outcome: TrialOutcome, intervention: InterventionSettings, washout_minutes: float
    ) -> Self:
        """Raise FleetError if the full roll-out `run` treated no listing."""
        listings = run.read_table("market_listings", ["city", "treated"]).to_pandas()
        if not (cities := frozenset(listings["city"][listings["treated"]])):
            raise FleetError(f"the intervention treats no listing in {run}; check its days, hours and cities")
        return cls(outcome, intervention, washout_minutes, cities)

    def measure_mean(self, run: Directory) -> float:
        """Return the outcome's mean over the eligible listings of `run`."""
        return float(self._select_eligible(self._read_listings(run))["outcome"].mean())

    def estimate_effect(self, run: Directory, design: Design) -> EffectEstimate:
        """Estimate the effect per listing from `run` alone. Raise FleetError if it has too few units."""
        all_listings = self._read_listings(run)
        listings = self._select_eligible(all_listings)
        if design == "listing":
            return estimate_contrast(listings)
        if design == "driver":
            drivers = run.read_table("market_drivers").to_pandas()
            totals = listings.groupby("driver_id", observed=True)["outcome"].sum()
            # A driver's total, times the drivers per listing, is the outcome of a fleet of such drivers.
            outcomes = totals.reindex(drivers["driver_id"], fill_value=0).to_numpy()
            return estimate_contrast(drivers.assign(outcome=outcomes * len(drivers) / len(listings)))
        if design == "city":
            earlier = all_listings[all_listings["created"] < self._first_minute]
            earlier_means = earlier.groupby("city")["outcome"].mean()
            covariate = listings["city"].map(earlier_means).fillna(earlier["outcome"].mean())
            rows = listings.assign(cluster=listings["city"], earlier_outcome=covariate)
            return estimate_contrast(rows, ["earlier_outcome"] if covariate.nunique() > 2 else [])
        block_minutes, minutes = self.intervention.block_minutes, listings["created"]
        rows = listings.assign(unit=0, time=minutes, block=minutes // block_minutes)
        return estimate_switchback(remove_washout(rows, block_minutes, self.washout_minutes), block_minutes)

    @property
    def _first_minute(self) -> int:
        return (self.intervention.from_day[0] - 1) * DAY_MINUTES

    def _read_listings(self, run: Directory) -> pd.DataFrame:
        column = _MONEY_COLUMNS.get(self.outcome, "status")
        table = run.read_table("market_listings", ["created", "city", "treated", "driver_id", column])
        listings = table.to_pandas().astype({"city": str})
        outcomes = listings.pop(column)
        return listings.assign(outcome=(outcomes == "hauled" if column == "status" else outcomes) * 1.0)

    def _select_eligible(self, listings: pd.DataFrame) -> pd.DataFrame:
        minutes, settings = listings["created"], self.intervention
        is_eligible = listings["city"].isin(self.cities) & (minutes >= self._first_minute)
        is_eligible &= minutes // DAY_MINUTES < (settings.until_day or NEVER)
        if settings.hours:
            is_eligible &= (minutes % DAY_MINUTES // 60).isin(settings.hours)
        return listings[is_eligible]
