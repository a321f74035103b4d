"""Turns the constraints that rules add into a forecast and rule weights."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fleet.domain.clock import DAY_MINUTES
from fleet.policies.planner.errands import Itinerary, get_drive_minutes, round_stop
from fleet.policies.planner.forecast import FORECAST_DAYS, HAS_ACCEPTED, HAS_RESTED, SLOT_MINUTES, LatLng
from fleet.policies.planner.market_scales import MarketScales
from fleet.policies.view import View
from fleet.preferences.rules import Circle
from fleet.preferences.rules.planning_constraints import Appointment, RuleStatus

HAULING_SHARE = 0.55
"""The share of a day that a driver with preferences is assumed to spend on hauls."""


class NoWorkWindow(NamedTuple):
    """An interval in which any work is fined once. Its fields are those of a WINDOW record."""

    opens: int
    closes: int
    fine_yuan: float
    is_in_ledger: bool = True
    """Whether pricing a step with the ledger already charges this fine."""

    @classmethod
    def from_day(cls, day: int, fine_yuan: float, is_in_ledger: bool) -> "NoWorkWindow":
        return cls(day * DAY_MINUTES, (day + 1) * DAY_MINUTES, fine_yuan, is_in_ledger)


@dataclass
class ScheduledErrand:
    """An errand, with the minute by which to reach its first stop and the fine for missing it."""

    itinerary: Itinerary
    deadline: int
    fine_yuan: float


class ForecastBuilder:
    """The planner's implementation of `PlanningConstraints`, which documents the methods that rules call.

    Create one, pass it to each rule's `add_constraints`, and call `finish_forecast`.

    Args:
        view: The driver's view.
        forecast: A FORECAST record, whose constraints are cleared and then refilled.
        weights: The RULE_WEIGHT records to adjust.
        scales: The market's scales.
        daily_yuan: The expected net of a working day.

    Attributes:
        windows: The no-work windows, sorted once the forecast is finished.
        errands: The errands, in the order of the forecast's appointments once it is finished.
        targets: The locations that rules propose for a reposition.
        recurring_rules: The indexes of the rules that constrain the forecast repeatedly.
        progress_rules: The indexes of the rules whose constraints can change with each step.
    """

    def __init__(
        self, view: View, forecast: np.void, weights: np.ndarray, scales: MarketScales, daily_yuan: float
    ) -> None:
        self._view, self._forecast, self._weights = view, forecast, weights
        self._spread_yuan, self._daily_yuan = scales.spread_yuan, daily_yuan
        self._orders_per_day = HAULING_SHARE * DAY_MINUTES / scales.haul_minutes
        self.clock, self.minute, self._today = view.context.clock, view.minute, view.minute // DAY_MINUTES
        self._end_minute = min((self._today + FORECAST_DAYS) * DAY_MINUTES, self.clock.horizon)
        self.windows: list[NoWorkWindow] = []
        self.errands: list[ScheduledErrand] = []
        self.targets: list[LatLng] = []
        self.recurring_rules: set[int] = set()
        self.progress_rules: set[int] = set()
        self._days_off_quotas: list[tuple[RuleStatus, int, bool]] = []
        forecast["start_minute"], forecast["end_minute"] = self._today * DAY_MINUTES, self._end_minute
        forecast["pause_minutes"] = forecast["resume_minute"] = forecast["flag_mask"] = 0
        forecast["rest_minutes"] = forecast["rest_fines"] = forecast["order_fines"] = 0

    def finish_forecast(self) -> None:
        """Choose the days off, and write the windows and errands in its range to the forecast."""
        for status, quota, once in self._days_off_quotas:
            self._choose_days_off(status, quota, once)
        forecast, now, end = self._forecast, self.minute, self._end_minute
        self.windows = sorted(window for window in self.windows if window.opens < end and window.closes > now)
        self.errands = [errand for errand in self.errands if now <= errand.deadline <= end]
        self.errands.sort(key=lambda errand: errand.deadline)
        forecast["window_count"] = count = min(len(self.windows), len(forecast["windows"]))
        forecast["windows"][:count] = self.windows[:count]
        forecast["appointment_count"] = min(len(self.errands), len(forecast["appointments"]))
        for record, errand in zip(forecast["appointments"], self.errands, strict=False):
            first, last = errand.itinerary.stops[0].place, errand.itinerary.stops[-1].place
            record["lat"], record["lng"] = first.lat, first.lng
            record["end_lat"], record["end_lng"], record["fine_yuan"] = last.lat, last.lng, errand.fine_yuan
            record["deadline"], record["end_minute"] = errand.deadline, errand.itinerary.end_minute

    def require_daily_rest(self, status: RuleStatus, minutes: int) -> None:
        forecast = self._forecast
        applies = status.days["applies"][self._today : self._today + FORECAST_DAYS]
        rest_minutes = forecast["rest_minutes"][: len(applies)]
        np.maximum(rest_minutes, applies * minutes, out=rest_minutes)
        forecast["rest_fines"][: len(applies)] += applies * status.fine_yuan
        forecast["flag_mask"] |= HAS_RESTED
        self.recurring_rules.add(status.rule_index)

    def forbid_work(self, status: RuleStatus, opens: int, closes: int) -> None:
        for day in status.list_upcoming_days(self.minute)[: FORECAST_DAYS + 1]:
            midnight = day * DAY_MINUTES
            self.windows.append(NoWorkWindow(midnight + opens, midnight + closes, status.fine_yuan))
        self.recurring_rules.add(status.rule_index)

    def forbid_orders(
        self, status: RuleStatus, opens: int, closes: int, first: bool = True, later: bool = True
    ) -> None:
        forecast = self._forecast
        for day in status.list_upcoming_days(self.minute)[: FORECAST_DAYS + 1]:
            midnight = (day - self._today) * DAY_MINUTES
            slots = slice(*(max(math.ceil((midnight + edge) / SLOT_MINUTES), 0) for edge in (opens, closes)))
            forecast["order_fines"][slots] += first * status.fine_yuan, later * status.fine_yuan
        forecast["flag_mask"] |= HAS_ACCEPTED * (first != later)
        self.recurring_rules.add(status.rule_index)

    def require_periodic_day_off(self, status: RuleStatus, first_day: int, cycle_days: int) -> None:
        cap_yuan = self._weights["remaining_cap_yuan"][status.rule_index] - status.fine_yuan
        for day in range(first_day, min(self._today + FORECAST_DAYS, self.clock.days), cycle_days):
            # The ledger prices one fine, but a skipped day off is fined again on each later day of its cycle.
            later_fines_yuan = min(status.fine_yuan * (min(cycle_days, self.clock.days - day) - 1), cap_yuan)
            self.windows.append(NoWorkWindow.from_day(day, status.fine_yuan, is_in_ledger=True))
            self.windows.append(NoWorkWindow.from_day(day, later_fines_yuan, is_in_ledger=False))
        self.recurring_rules.add(status.rule_index)

    def require_days_off(self, status: RuleStatus, quota: int, once: bool) -> None:
        self._weights["fine_yuan"][status.rule_index] = 0
        self._days_off_quotas.append((status, quota, once))

    def require_appointments(self, status: RuleStatus, *stops: Appointment, violations: float = 1) -> None:
        view, weight = self._view, self._weights[status.rule_index]
        weight["fine_yuan"] = 0
        if stops[0].deadline - 2 * DAY_MINUTES > self._end_minute:
            return
        stops = tuple(round_stop(view.context.world, stop) for stop in stops)
        first, last = stops[0], stops[-1]
        fine_yuan = min(status.fine_yuan * violations, weight["remaining_cap_yuan"])
        for errand in self.errands:
            other_last = errand.itinerary.stops[-1]
            if other_last.stay_until == last.stay_until and other_last.place == first.place:
                errand.fine_yuan += fine_yuan  # two rules require the same stay
                return
        itinerary = Itinerary.from_stops(stops, view.context.travel)
        deadline = itinerary.latest_arrivals[0]
        # The margin of 3% and 2 minutes keeps this arrival feasible by the forecast's estimate.
        drive_minutes = get_drive_minutes(view.context.travel, view.lat, view.lng, first.place, self.minute)
        earliest_arrival = self.minute + int(drive_minutes * 1.03) + 2
        if earliest_arrival > deadline + 2 and not first.allows_late:
            return
        # An event that has begun and lasts for days, such as an emergency at home, is not postponed.
        is_urgent = first.not_before <= self.minute and last.stay_until > deadline + DAY_MINUTES
        if is_urgent or (earliest_arrival > deadline and first.allows_late):
            deadline = earliest_arrival
        if self.errands and self.errands[-1].itinerary.stops[0].place == first.place:
            self.recurring_rules.add(status.rule_index)
        self.errands.append(ScheduledErrand(itinerary, deadline, fine_yuan))

    def discourage_steps(self, status: RuleStatus, checks_end: bool = False) -> None:
        weight = self._weights[status.rule_index]
        weight["is_time_independent"], weight["checks_end"] = 1, checks_end

    def add_target_location(self, status: RuleStatus, place: Circle) -> None:
        self.targets.append((place.lat, place.lng))

    def require_progress(self, status: RuleStatus, shortfall: float, once: bool, by_days: bool) -> None:
        # The last two days are a reserve, and the bonus rises steeply as the opportunities run out.
        usable_days = max(status.count_remaining_days(self.minute) - 2, 0.1)
        odds = shortfall / max(usable_days * (1 if by_days else self._orders_per_day) - shortfall, 0.01)
        fine_per_unit = status.fine_yuan / (max(shortfall, 1) if once else 1)
        bonus_yuan = min(self._spread_yuan * (0.5 + 4 * odds + 10 * odds**2), fine_per_unit)
        self._set_progress_value(status, bonus_yuan if shortfall > 0 else 0.0, keeps_fine=False)

    def reward_progress(self, status: RuleStatus) -> None:
        self._set_progress_value(status, status.fine_yuan, keeps_fine=False)

    def limit_progress(self, status: RuleStatus, remaining: float, per_order: float) -> None:
        # A unit's price grows with the logarithm of the ratio of an order's usual use to its allowance.
        allowance = remaining / max(status.count_remaining_days(self.minute) * self._orders_per_day, 1)
        scarcity = max(math.log(per_order / allowance), 0.0) if remaining > 0 else 0.0
        price_yuan = min(1.5 * self._spread_yuan / max(per_order / 2, 1) * scarcity, status.fine_yuan)
        self._set_progress_value(status, -price_yuan, keeps_fine=True)

    def pause_after_orders(self, status: RuleStatus, minutes: int) -> None:
        forecast = self._forecast
        if status.fine_yuan > minutes * forecast["yuan_per_minute"]:
            forecast["pause_minutes"] = max(forecast["pause_minutes"], minutes)

    def propose_wait(self, status: RuleStatus, end_minute: int) -> None:
        forecast = self._forecast
        forecast["resume_minute"] = max(forecast["resume_minute"], end_minute)
        self.progress_rules.add(status.rule_index)

    def _set_progress_value(self, status: RuleStatus, progress_yuan: float, keeps_fine: bool) -> None:
        """Value a unit of the rule's `progress`, in addition to the rule's fine or instead of it."""
        weight = self._weights[status.rule_index]
        weight["progress_yuan"], weight["is_time_independent"] = progress_yuan, 1
        if not keeps_fine:
            weight["fine_yuan"] = 0
        self.progress_rules.add(status.rule_index)

    def _choose_days_off(self, status: RuleStatus, quota: int, once: bool) -> None:
        """Add a window for each day off that a period still lacks, unless paying the fine is cheaper.

        Days that other rules already block come first. Next come the latest days without an errand, since
        their cost is best known by then.
        """
        days, state, today = status.days, status.state, self._today
        blocked_intervals = [(window.opens, window.closes) for window in self.windows]
        errand_days = set()
        for errand in self.errands:
            first, deadline, end = errand.itinerary.stops[0], errand.deadline, errand.itinerary.end_minute
            blocked_intervals.append((deadline, end))
            if end - deadline > DAY_MINUTES or first.not_before <= deadline or first.cargo_id:
                errand_days.add(deadline // DAY_MINUTES)

        def is_blocked(day: int) -> bool:
            day_start = day * DAY_MINUTES
            return any(start <= day_start <= end - DAY_MINUTES for start, end in blocked_intervals)

        for period in np.unique(days["period"][today : today + FORECAST_DAYS]):
            period_days = np.flatnonzero((days["period"] == period) & days["applies"]).tolist()
            free_days = [day for day in period_days if day >= today + bool(state["work_today"])]
            taken_count = int(state["period_total"]) if period == days["period"][today] else 0
            shortfall = status.get_due_count(quota, free_days[0]) - taken_count if free_days else 0
            if shortfall <= 0 or (once and shortfall > len(free_days)):
                continue
            free_days.sort(key=lambda day: (is_blocked(day), day not in errand_days, day))
            days_off = free_days[-shortfall:]
            lost_day_count = sum(not is_blocked(day) for day in days_off) if once else 1
            if self._daily_yuan * lost_day_count < status.fine_yuan:
                self.windows += [NoWorkWindow.from_day(day, status.fine_yuan, False) for day in days_off]
