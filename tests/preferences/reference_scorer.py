"""A slow, obvious count of each rule kind's violations, from the complete log and minute by minute."""

from calendar import monthrange
from collections import Counter
from itertools import groupby, pairwise, takewhile

import numpy as np

from fleet.domain.clock import DAY_MINUTES
from fleet.domain.notes import decode_properties
from fleet.domain.records import Outcome
from fleet.geo.coordinates import get_haversine_km
from fleet.preferences.rules import Circle

WEEKDAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]


def to_minute_of_day(time):
    return int(time[:2]) * 60 + int(time[3:])


def to_minute_slice(day, start, end):
    """Return the minutes of the window from `start` to `end` that opens on `day`."""
    opens, closes = to_minute_of_day(start), to_minute_of_day(end)
    return slice(day * DAY_MINUTES + opens, day * DAY_MINUTES + closes + DAY_MINUTES * (closes <= opens))


def is_inside(shape, lat, lng):
    if isinstance(shape, Circle):
        return get_haversine_km(lat, lng, shape.lat, shape.lng) <= shape.radius_km
    return shape.south <= lat <= shape.north and shape.west <= lng <= shape.east


def get_longest_run(flags):
    """Return the greatest number of consecutive true `flags`."""
    return max((len(list(run)) for flag, run in groupby(flags) if flag), default=0)


class ReferenceScorer:
    """Counts the violations of `rule` in the log `steps`, with one `_count_KIND` method for each rule kind.

    The run must consist of complete weeks within one month.
    """

    def __init__(self, rule, steps, cargo, clock):
        self.rule, self.steps, self.cargo, self.clock = rule, steps, cargo, clock
        self.is_working, self.is_waiting = np.zeros((2, clock.horizon + 5 * DAY_MINUTES), bool)
        for step in steps:
            if step["outcome"] == Outcome.WAITED:
                self.is_waiting[step["began"] : step["ended"]] = True
            else:
                self.is_working[step["acted"] : step["ended"]] = True
        self.hauls = steps[steps["outcome"] == Outcome.HAULED]
        self.days = [day for day in range(clock.days) if self._is_applicable(day)]

    def count_violations(self):
        return getattr(self, f"_count_{self.rule.kind}")(self.rule)

    def _is_applicable(self, day):
        date, rule = self.clock.to_date(day), self.rule
        is_on_weekday = WEEKDAYS[date.weekday()] in (rule.weekdays or WEEKDAYS)
        return is_on_weekday and (rule.first_date or date) <= date <= (rule.last_date or date)

    def _list_periods(self):
        """Return, for each period, the days on which the rule applies."""
        period_days = {"day": 1, "week": 7}.get(self.rule.per, 1000)
        return [list(days) for _, days in groupby(self.days, lambda day: day // period_days)]

    def _get_action_day(self, step):
        return min(step["acted"] // DAY_MINUTES, self.clock.days - 1)

    def _get_work_minutes(self, day):
        return self.is_working[day * DAY_MINUTES : (day + 1) * DAY_MINUTES].sum() if day >= 0 else 0

    def _is_match(self, orders, step):
        [record] = self.cargo.get_records([step["listing"]["row"]])

        def is_in_regions(end, regions):
            is_excepted = any(region in record[end] for region in orders.except_regions)
            return any(region in record[end] for region in regions) and not is_excepted

        pickup, drop = (is_in_regions(end, orders.regions) for end in ("origin", "destination"))
        matches_by_ends = {"either": pickup or drop, "both": pickup and drop, "pickup": pickup, "drop": drop}
        conditions = [
            not orders.categories or record["category"] in orders.categories,
            not orders.regions or matches_by_ends[orders.ends],
            not orders.to_regions or is_in_regions("destination", orders.to_regions),
            orders.cargo_id in (None, record["cargo_id"]),
            not orders.properties or set(orders.properties) & set(decode_properties(step["properties"])),
        ]
        values = {**record, "haul_km": step["haul_km"], "pickup_km": step["deadhead_km"]}
        for name in ("haul_km", "pickup_km", "haul_minutes", "price_yuan"):
            if bounds := getattr(orders, name):
                conditions.append(bounds.over is None or values[name] > bounds.over)
                conditions.append(bounds.under is None or values[name] < bounds.under)
        return all(conditions) != orders.negate

    def _list_counted_hauls(self):
        """Return the hauls that the rule's filter matches, after the one that triggers the rule."""
        hauls = list(self.hauls)
        if self.rule.after:
            triggers = [index for index, step in enumerate(hauls) if self._is_match(self.rule.after, step)]
            hauls = hauls[triggers[0] + 1 :] if triggers else []
        return [step for step in hauls if self._is_match(self.rule.counted_orders, step)]

    def _sum_shortfalls(self, period_totals):
        violations = carried_over = 0
        month_days = monthrange(self.clock.start.year, self.clock.start.month)[1]
        coverage = self.clock.days / month_days if self.rule.per == "month" else 1
        due_count = int(self.rule.at_least * coverage + 0.5)
        for total in period_totals:
            shortfall = max(0, due_count + carried_over - total)
            violations += min(shortfall, 1) if self.rule.once else shortfall
            carried_over = shortfall * getattr(self.rule, "carry_over", 0)
        return violations

    def _sum_excess(self, excess_minutes):
        """Return the number of positive values, or their sum in hours if the rule is fined by the hour."""
        return sum(minutes / 60 if self.rule.fine_per else 1 for minutes in excess_minutes if minutes > 0)

    def _list_stays(self, place):
        """Return [arrival, departure] for each step that ends at `place`, with the waits that follow it."""
        stays = []
        for step in self.steps:
            is_wait = step["outcome"] == Outcome.WAITED
            if is_wait and stays and stays[-1][1] == step["began"]:
                stays[-1][1] = step["ended"]
            elif is_inside(place, step["to_lat"], step["to_lng"]):
                stays.append([step["began"] if is_wait else step["ended"], step["ended"]])
        return stays

    def _weigh_order(self, step):
        """Return a banned order's excess, or its fare if the fine is a share of that."""
        orders = self.rule.orders
        if self.rule.fare_share:
            return step["listing"]["price_yuan"]
        if self.rule.fine_per == "hour":
            return (step["listing"]["haul_minutes"] - orders.haul_minutes.over) / 60
        return (
            step["haul_km"] - orders.haul_km.over
            if orders.haul_km
            else step["deadhead_km"] - orders.pickup_km.over
        )

    def _count_rest(self, rule):
        is_waiting_by_day = self.is_waiting.reshape(-1, DAY_MINUTES)
        return self._sum_excess(rule.minutes - get_longest_run(is_waiting_by_day[day]) for day in self.days)

    def _count_window(self, rule):
        windows = [to_minute_slice(day, rule.start, rule.end) for day in self.days]
        if rule.mode == "no_orders":
            minutes = [step["acted"] for step in self._list_counted_hauls()]
            return sum(any(window.start <= minute < window.stop for minute in minutes) for window in windows)
        is_violating = self.is_working if rule.mode == "no_work" else ~self.is_waiting
        return self._sum_excess(is_violating[window].sum() for window in windows)

    def _count_curfew(self, rule):
        violations, start = 0, self.steps[0][["from_lat", "from_lng"]]
        for window in (to_minute_slice(day, rule.by, rule.until) for day in self.days):
            earlier_steps = self.steps[self.steps["ended"] <= window.start]
            position = earlier_steps[-1][["to_lat", "to_lng"]] if len(earlier_steps) else start
            violations += not is_inside(rule.home, *position) or self.is_working[window].any()
        return violations

    def _count_limit(self, rule):
        if rule.fine_per or rule.fare_share:
            hauls = [step for step in self._list_counted_hauls() if self._get_action_day(step) in self.days]
            return sum(map(self._weigh_order, hauls))
        order_days = [self._get_action_day(step) for step in self._list_counted_hauls()]
        totals = [sum(day in days for day in order_days) for days in self._list_periods()]
        return sum(total > rule.at_most if rule.once else max(0, total - rule.at_most) for total in totals)

    def _count_quota(self, rule):
        order_days = [step["acted"] // DAY_MINUTES for step in self._list_counted_hauls()]
        credits_by_day = Counter(set(order_days) if rule.by_days else order_days)
        return self._sum_shortfalls(sum(credits_by_day[day] for day in days) for days in self._list_periods())

    def _count_visits(self, rule):
        visits = [step for step in self.steps if is_inside(rule.place, step["to_lat"], step["to_lng"])]
        visit_days = {step["ended"] // DAY_MINUTES for step in visits}
        return self._sum_shortfalls(len(visit_days & set(days)) for days in self._list_periods())

    def _count_days_off(self, rule):
        def is_day_off(day):
            if rule.mode == "no_work":
                return not self._get_work_minutes(day)
            return day not in self.hauls["acted"] // DAY_MINUTES

        count_days = get_longest_run if rule.in_a_row else sum
        return self._sum_shortfalls(count_days(map(is_day_off, days)) for days in self._list_periods())

    def _count_streak(self, rule):
        spans = [range(day - rule.at_most, day + 1) for day in self.days]
        return sum(all(map(self._get_work_minutes, days)) for days in spans)

    def _count_hours(self, rule):
        totals = [sum(map(self._get_work_minutes, days)) for days in self._list_periods()]
        return self._sum_excess(minutes - rule.minutes for minutes in totals)

    def _count_breaks(self, rule):
        def is_break_due(minute):
            runs = [(is_work, len(list(run))) for is_work, run in groupby(self.is_working[:minute])]
            runs_since_break = takewhile(lambda run: run[0] or run[1] < rule.minutes, reversed(runs))
            return sum(length for is_work, length in runs_since_break if is_work) >= rule.after_minutes

        is_work_step = (self.steps["outcome"] != Outcome.WAITED) & (self.steps["ended"] > self.steps["acted"])
        return sum(map(is_break_due, self.steps["acted"][is_work_step]))

    def _count_first_order(self, rule):
        first_minutes = {self._get_action_day(step): step["acted"] for step in self.hauls[::-1]}
        deadline = to_minute_of_day(rule.by)
        return sum(first_minutes.get(day, 0) >= day * DAY_MINUTES + deadline for day in self.days)

    def _count_gap(self, rule):
        pairs = [pair for pair in pairwise(self.hauls) if self._is_match(rule.orders, pair[0])]
        gaps = [second["acted"] - first["ended"] for first, second in pairs]
        return sum(not rule.min_minutes <= gap <= (rule.max_minutes or gap) for gap in gaps)

    def _count_area(self, rule):
        def is_allowed(lat, lng):
            return is_inside(rule.shape, lat, lng) == (rule.stay == "inside")

        return sum(
            not (
                is_allowed(step["from_lat"], step["from_lng"]) and is_allowed(step["to_lat"], step["to_lng"])
            )
            for step in self.steps
        )

    def _count_distance(self, rule):
        km_by_day = Counter()
        for step in self.steps[np.isin(self.steps["outcome"], (Outcome.HAULED, Outcome.REPOSITIONED))]:
            km_by_day[self._get_action_day(step)] += step["deadhead_km"] + rule.loaded_too * step["haul_km"]
        totals_km = [sum(km_by_day[day] for day in days) for days in self._list_periods()]
        return sum(km > rule.at_most_km if rule.once else max(0, km - rule.at_most_km) for km in totals_km)

    def _count_promise(self, rule):
        return not self._list_counted_hauls()

    def _count_presence(self, rule):
        is_present = np.zeros_like(self.is_waiting)
        for arrival, departure in self._list_stays(rule.place):
            is_present[arrival:departure] = True
        return (~is_present[self.clock.to_minute(rule.start) : self.clock.to_minute(rule.end)]).sum()

    def _count_errand(self, rule):
        previous_end = 0
        for stop in rule.stops:
            until = self.clock.to_minute(stop.until) if stop.until else 0
            for arrival, departure in self._list_stays(stop.place):
                start = max(arrival, previous_end, self.clock.to_minute(stop.not_before))
                end = max(start + stop.stay_minutes, until)
                if start <= self.clock.to_minute(stop.by) and end <= departure:
                    previous_end = end
                    break
            else:
                return 1
        return 0


def compute_capped_fine(rule_set, steps, cargo, clock):
    """Return the fine of rules that can be judged day by day, after the caps per period and per run."""
    totals = Counter()
    for date in map(clock.to_date, range(clock.days)):
        fine = 0
        for rule in rule_set.rules:
            one_day_rule = rule.model_copy(update={"first_date": date, "last_date": date})
            violations = ReferenceScorer(one_day_rule, steps, cargo, clock).count_violations()
            fine += violations * (rule.fare_share or rule_set.fine_yuan)
        periods = date, ("week", date.isocalendar().week), ("month", date.month), "run"
        caps = zip(periods, (*rule_set.period_caps, rule_set.cap_yuan), strict=True)
        fine = min([fine, *(cap - totals[period] for period, cap in caps if cap is not None)])
        totals.update(dict.fromkeys(periods, fine))
    return totals["run"]
