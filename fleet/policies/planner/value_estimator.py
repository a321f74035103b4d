"""Keeps a driver's scales, place values, forecast and rule weights current, and decides which caps to pay."""

import math

import numpy as np

from fleet.domain.clock import DAY_MINUTES
from fleet.domain.hauls import get_loaded_km
from fleet.policies.driver_memory import DriverMemory
from fleet.policies.offers import Offers
from fleet.policies.planner.array_packing import truncate_floats
from fleet.policies.planner.arrays import (
    RULE_WEIGHT,
    allocate_cache,
    allocate_notes,
    allocate_state,
    split_state_bytes,
)
from fleet.policies.planner.forecast import FORECAST, SLOT_MINUTES
from fleet.policies.planner.forecast_builder import ForecastBuilder
from fleet.policies.planner.market_memory import choose_level, position_grid
from fleet.policies.planner.market_scales import MarketScales, derive_scales, reset_statistics
from fleet.policies.planner.offer_samples import MAX_SAMPLES, select_samples_by_hour, set_prior_sample
from fleet.policies.planner.options import MAX_OPTIONS
from fleet.policies.planner.outcomes import record_offers
from fleet.policies.planner.place_values import update_place_values
from fleet.policies.planner.progress import EstimateProgress
from fleet.policies.planner.settings import EFFORT_LIMITS, PlannerSettings
from fleet.policies.planner.value_table import solve_mean_rate, solve_value_table
from fleet.policies.view import View

MIN_PRIOR_LISTINGS = 30
"""Until a driver has seen this many listings, each search revises its prior."""
PRIOR_QUANTILE, PRIOR_SAMPLE_COUNT = 0.93, 2
"""The quantile of the first listings' rates that the driver expects to earn, and the samples it counts as."""
MAX_NEW_SAMPLES = 24
"""The driver replans when its samples have doubled, or grown by this many."""
MIN_WAIVER_SAMPLES, WAIVER_MARGIN = 3, 1.15
"""With this many samples, a cap is paid if keeping its preference costs more than this multiple of it."""
RATE_DAYS = 4
"""The number of forecast days over which the daily value is averaged."""
GRID_GROWTH = 1.3
"""A replan recomputes the grid's estimates if it has moved, or the searches have grown by this factor."""
_FORECAST_SCALES = [name for name in MarketScales._fields if name in (FORECAST.names or ())]


class ValueEstimator:
    """Owns a driver's `PlannerArrays`, and re-estimates the values in them as the driver learns.

    `cache`, `notes`, `weights` and `targets` are the fields of that tuple. The last two, and the attributes
    from `scales` on, are set by each replan.

    Attributes:
        limits: The limits of `settings.effort`.
        memory: The driver's ledger and waivers.
        states: An array of one PLANNER_STATE record, whose fields are `forecast`, `statistics` and so on.
        progress: The value of time, and the counters that trigger a replan.
        scales: The market's scales.
        packed_arrays: The argument of the kernels.
        builder: The builder of the current forecast, which holds its windows and errands.
        idle_search_minutes: The time at the end of a long wait that is reserved for searches.
    """

    def __init__(self, settings: PlannerSettings, view: View) -> None:
        self.settings, self._view, self.limits = settings, view, EFFORT_LIMITS[settings.effort]
        self.memory = DriverMemory(view, is_strict=settings.preferences == "strict")
        self.states, self.progress = allocate_state(), EstimateProgress()
        self._state = state = self.states[0]
        self.forecast, self.statistics = state["forecast"], state["statistics"]
        self.grid, self.samples = state["grid"], state["samples"]
        self.cache = allocate_cache(self.limits.cache_size)
        self.notes = allocate_notes(len(view.context.vocabulary.notes))
        self.weights, self._checked_fines = np.zeros(0, RULE_WEIGHT), b""
        state["claims"]["jitter_seed"] = view.rng("claims").integers(2**63)
        # Until the first listing is seen, any positive values make the driver search.
        self.set_prior(1.0, fare_yuan=30.0, net_yuan=30.0, haul_km=10.0, haul_minutes=30.0)

    def update_estimates(self) -> None:
        """Record the driver's new steps, and replan if the forecast is outdated. Call it before deciding."""
        memory, progress = self.memory, self.progress
        has_new_preference = memory.record_new_steps()
        has_new_fines = self._check_caps() or has_new_preference
        new_sample_count = progress.sample_count - progress.planned_sample_count
        has_new_samples = new_sample_count > min(progress.planned_sample_count + 1, MAX_NEW_SAMPLES)
        if has_new_fines or has_new_samples or self._view.minute >= progress.replan_minute:
            self.replan_forecast()
            return
        # Between replans, only the rules that depend on progress repeat their constraints.
        self.builder.minute, self.builder.targets = self._view.minute, []
        for index in sorted(self.builder.progress_rules):
            status = memory.get_rule_status(index, self.weights["remaining_cap_yuan"][index])
            memory.ledger.rules[index].add_constraints(self.builder, status)

    def record_errand_end(self, minute: int) -> None:
        """Replan at `minute` if an errand ends then, before its deadline, so that it leaves the forecast."""
        for errand in self.builder.errands:
            if errand.itinerary.stops[0].not_before <= minute <= errand.deadline:
                self.progress.replan_minute = min(self.progress.replan_minute, minute)

    def set_prior(
        self, yuan_per_minute: float, fare_yuan: float, net_yuan: float, haul_km: float, haul_minutes: float
    ) -> None:
        """Set the value of time, and start the market's statistics from one listing with these figures."""
        reset_statistics(self.statistics, fare_yuan, net_yuan, haul_km, haul_minutes)
        self._set_rate(yuan_per_minute)

    def update_prior(self, listings: np.ndarray) -> bool:
        """Assume that the driver can earn a high quantile of the rates of its first `listings`.

        Returns:
            Whether the evidence has grown enough for a replan: it has doubled, or the prior is complete.
        """
        progress, count = self.progress, len(listings)
        haul_km = get_loaded_km(self._view.context.travel, listings["road_km"], listings["haul_km"])
        nets_yuan = listings["price_yuan"] - haul_km * self._view.truck.cost_per_km
        rate = float(np.quantile(nets_yuan / listings["haul_minutes"].clip(1), PRIOR_QUANTILE))
        rate *= count / (count + 3)  # the fewer the listings, the longer the drives and the waits
        offers = Offers.of(self._view, listings)
        if (is_feasible := (offers.spare_minutes >= 0) & (offers.net_yuan > 0)).any():
            # It is no more than the best listing pays from here, or the driver would reject them all.
            rates = offers.net_yuan / np.maximum(offers.ended - self._view.minute, 1)
            rate = min(rate, float(rates[is_feasible].max()))
        previous_count = progress.prior_listing_count
        progress.prior_listing_count += count
        if not previous_count:
            columns = listings["price_yuan"], nets_yuan, listings["haul_km"], listings["haul_minutes"]
            self.set_prior(rate, *(float(column.mean()) for column in columns))
            self._update_scales()
        elif not progress.sample_count:
            self._set_rate(
                (previous_count * progress.yuan_per_minute + count * rate) / (previous_count + count)
            )
        has_doubled = progress.prior_listing_count.bit_length() > previous_count.bit_length()
        return has_doubled or progress.prior_listing_count >= MIN_PRIOR_LISTINGS

    def record_sample(self, idle_start: int, idle_end: int, extra_yuan: float) -> None:
        """Keep the latest evaluation's offers. `record_offers` documents the arguments."""
        self.progress.sample_count = record_offers(
            self.states, self.weights, self._view.minute, idle_start, idle_end, extra_yuan
        )

    def replan_forecast(self) -> None:
        """Recompute the value of time, the scales, the place values, the forecast and the waivers."""
        view, progress, forecast = self._view, self.progress, self.forecast
        self._update_rate()
        self._update_scales()
        self.update_search_limits()
        if progress.total_search_count >= GRID_GROWTH * progress.grid_search_count:
            self._update_grid_estimates()
        samples_by_hour = select_samples_by_hour(self.samples, self.limits.samples_per_hour)
        daily_yuan = self._solve_forecast(samples_by_hour)
        can_waive = not self.memory.is_strict and "waivers" not in self.settings.without
        if can_waive and progress.sample_count >= MIN_WAIVER_SAMPLES:
            self._choose_waivers(samples_by_hour, daily_yuan)
        if forecast["end_minute"] - forecast["start_minute"] > RATE_DAYS * DAY_MINUTES:
            progress.daily_yuan = max(daily_yuan, 0.5 * progress.daily_yuan)  # days off must not make it 0
        progress.planned_sample_count = progress.sample_count
        progress.replan_minute = view.minute + self.limits.replan_minutes

    def update_search_limits(self) -> None:
        """Give the kernels the limits that follow from the settings and the scales."""
        settings, limits = self.settings, self.limits
        idle_search_count = 0 if "idle_searches" in settings.without else limits.idle_searches
        self.idle_search_minutes = idle_search_count * self.scales.scan_minutes
        self._state["search_limits"] = (
            limits.max_searches,
            limits.idle_searches,
            self.idle_search_minutes,
            "scouting" not in settings.without,
            settings.curiosity * self.scales.strategy.curiosity,
        )

    def create_builder(self, weights: np.ndarray) -> ForecastBuilder:
        """Start a new forecast, whose constraints will adjust `weights`, and return its builder."""
        self.builder = ForecastBuilder(
            self._view, self.forecast, weights, self.scales, self.progress.daily_yuan
        )
        return self.builder

    def set_rule_arrays(self, weights: np.ndarray, targets: np.ndarray) -> None:
        """Replace the arrays whose size depends on the driver's rules."""
        self.weights, self.targets = weights, targets
        travel, ledger = tuple(self._view.context.travel), tuple(self.memory.ledger.arrays)
        self.packed_arrays = travel, ledger, weights, targets, self.cache, self.notes, self.states

    def _check_caps(self) -> bool:
        """Return whether a preference has reached its cap since the last call."""
        ledger, progress = self.memory.ledger, self.progress
        if (fines := ledger.fines.tobytes()) == self._checked_fines:
            return False
        rules, previous_count, self._checked_fines = ledger.arrays.rules, progress.capped_rule_count, fines
        progress.capped_rule_count = int((ledger.fines[rules["preference"]] >= rules["cap_yuan"]).sum())
        return progress.capped_rule_count != previous_count

    def _set_rate(self, yuan_per_minute: float) -> None:
        """Set the value of time, to at least 5% of a fare a day."""
        rate = max(yuan_per_minute, 0.05 * float(self.statistics["fare_yuan"]) / DAY_MINUTES, 1e-9)
        self.forecast["yuan_per_minute"] = self.progress.yuan_per_minute = rate
        if self.progress.sample_count < MIN_WAIVER_SAMPLES or self._view.context.clock.days <= RATE_DAYS:
            self.progress.daily_yuan = rate * DAY_MINUTES  # otherwise the forecast gives it

    def _update_rate(self) -> None:
        """Move the value of time towards the rate of the samples, the further the more of them there are."""
        if count := min(self.progress.sample_count, MAX_SAMPLES):
            rate = solve_mean_rate(self.states, np.arange(count))
            ratio = max(rate / self.progress.yuan_per_minute, 0.1)
            self._set_rate(self.progress.yuan_per_minute * ratio ** (count / (count + PRIOR_SAMPLE_COUNT)))

    def _update_grid_estimates(self) -> None:
        """Recompute the place values and the density of listings from the grid's observations."""
        place_weight = 0.0 if "place" in self.settings.without else self.settings.place_weight
        update_place_values(self.grid, self.scales, place_weight)
        truncate_floats(split_state_bytes(self.states)[1])  # a checkpoint then stores half of their bytes
        self.progress.grid_search_count = self.progress.total_search_count

    def _update_scales(self) -> None:
        """Recompute the scales, position the grid for them, and give the kernels their constants."""
        view, world, rate = self._view, self._view.context.world, self.progress.yuan_per_minute
        forecast, grid = self.forecast, self.grid
        self.scales = scales = derive_scales(self.statistics, rate, self.settings, view)
        for name in _FORECAST_SCALES:
            forecast[name] = getattr(scales, name)
        forecast["horizon"], forecast["cost_per_km"] = view.context.clock.horizon, view.truck.cost_per_km
        forecast["lng_scale"] = math.cos(math.radians(view.lat))
        forecast["late_share_per_hour"] = world.late_share_per_hour
        forecast["margin_minutes"] = MAX_OPTIONS - 1 if world.is_shared and view.known else 0
        forecast["rounds_targets"] = world.kind == "contest"
        forecast["can_claim_later"] = "later_claims" not in self.settings.without
        set_prior_sample(self.samples, rate / scales.strategy.gain, scales.haul_minutes, view.lat, view.lng)
        if position_grid(grid, choose_level(grid, scales.haul_km), view.lat, view.lng):
            self.progress.grid_search_count = 0
        grid["turnover_minutes"] = scales.turnover_minutes

    def _solve_forecast(self, samples_by_hour: np.ndarray, ignored_preference: int = -1) -> float:
        """Rebuild the rule weights and the forecast, optionally without one preference, and solve it.

        Returns:
            The mean value of a day, over up to RATE_DAYS days from tomorrow.
        """
        memory, ledger, forecast = self.memory, self.memory.ledger, self.forecast
        caps_yuan, weights = memory.get_remaining_caps_yuan(), np.zeros(len(ledger.rules), RULE_WEIGHT)
        weights["forgone_yuan"][: len(self.weights)] = self.weights["forgone_yuan"]
        builder = self.create_builder(weights)
        for index, rule in enumerate(ledger.rules):
            status, weight = memory.get_rule_status(index, caps_yuan[index]), weights[index]
            if status.fine_yuan > 0 and ledger.arrays.rules["preference"][index] != ignored_preference:
                weight["fine_yuan"], weight["remaining_cap_yuan"] = status.fine_yuan, caps_yuan[index]
                if status.state["is_active"] and "foresight" not in self.settings.without:
                    rule.add_constraints(builder, status)
        builder.finish_forecast()
        self.set_rule_arrays(weights, np.array(builder.targets).reshape(-1, 2))
        solve_value_table(self.packed_arrays, samples_by_hour)
        day_count = min(RATE_DAYS, (forecast["end_minute"] - forecast["start_minute"]) // DAY_MINUTES - 1)
        midnight_values = forecast["values"][:: DAY_MINUTES // SLOT_MINUTES, 0]
        return float(midnight_values[1] - midnight_values[day_count + 1]) / max(day_count, 1)

    def _choose_waivers(self, samples_by_hour: np.ndarray, daily_yuan: float) -> None:
        """Waive each preference whose remaining cap is less than the cost of keeping it until the horizon.

        For a time-independent rule, that cost is extrapolated from the value forgone so far. For a recurring
        rule, it is what solving the forecast without the preference adds to `daily_yuan`.
        """
        memory, minute = self.memory, self._view.minute
        rules, caps_yuan = memory.ledger.arrays.rules, memory.get_remaining_caps_yuan()
        remaining_days = (self._view.context.clock.horizon - minute) / DAY_MINUTES
        waived_count, is_forecast_outdated = len(memory.waived_preferences), False
        weights, recurring_rules = self.weights, self.builder.recurring_rules
        for index in np.flatnonzero((caps_yuan > 0) & (caps_yuan < np.inf)).tolist():
            preference, threshold_yuan = int(rules["preference"][index]), caps_yuan[index] * WAIVER_MARGIN
            daily_cost_yuan = 0.0
            if weights["is_time_independent"][index]:
                daily_cost_yuan = weights["forgone_yuan"][index] / (minute / DAY_MINUTES + 1)
            elif index in recurring_rules and rules["fine_yuan"][index] * remaining_days > threshold_yuan:
                daily_cost_yuan = self._solve_forecast(samples_by_hour, preference) - daily_yuan
                is_forecast_outdated = True
            if daily_cost_yuan * remaining_days > threshold_yuan:
                memory.waived_preferences.add(preference)
        if is_forecast_outdated or len(memory.waived_preferences) > waived_count:
            self._solve_forecast(samples_by_hour)
