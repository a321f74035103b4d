"""Values the options of claiming a listing of the cargo memory."""

import numpy as np

from fleet.core.jit import Record, inlined, jitable
from fleet.domain.hauls import get_late_charge, get_loaded_km
from fleet.domain.records import Outcome
from fleet.domain.regulation import schedule_take
from fleet.geo.travel import get_leg
from fleet.policies.planner.arrays import PlannerArrays
from fleet.policies.planner.competition import get_jitter
from fleet.policies.planner.driving_law import DrivingLaw, price_late_arrival, price_owed_rest
from fleet.policies.planner.offer_samples import DURATION_BUCKETS
from fleet.policies.planner.options import MAX_OPTIONS, TAKE
from fleet.policies.planner.penalty_costs import CANDIDATE, PRIOR_WAIT, set_step
from fleet.policies.planner.step_values import DecisionContext, evaluate_step, insert_candidate

CLAIM_NOW, CLAIM_AFTER_WAIT, CLAIM_JUST_IN_TIME = range(3)
"""A listing can be claimed now, after the best wait for a rule, or so as to arrive as its window opens."""


@inlined
def _adjust_for_delay(arrays: PlannerArrays, now: DecisionContext, timing: int, seen_minute: int) -> None:
    """Adjust the last option, a take that starts later, for what can happen while the driver waits.

    The delay can be spent searching, which is worth 20% of working time, up to a tenth of a spread. If
    another driver claims the listing first, this driver is left with the value of the wait alone.
    """
    state = arrays.states[0]
    option, yuan_per_minute = state.options[MAX_OPTIONS], state.forecast.yuan_per_minute
    loss_probability = 1 - np.exp(-state.claims.loss_per_minute * (option.starts - seen_minute))
    idle_yuan = (now.minute - option.starts) * yuan_per_minute
    wait_yuan = state.evaluation.rule_wait_yuan if timing == CLAIM_AFTER_WAIT else idle_yuan
    change_yuan = min(-0.2 * idle_yuan, 0.1 * state.forecast.spread_yuan)
    change_yuan -= loss_probability * max(option.value_yuan - wait_yuan + state.evaluation.damping_yuan, 0.0)
    option.value_yuan += change_yuan
    option.time_yuan -= change_yuan


@inlined
def _record_offer(arrays: PlannerArrays, listing: Record, gain_yuan: float, minutes: int) -> None:
    """Keep a take in the offer sample if its gain, less its time value, is the best of its duration."""
    state = arrays.states[0]
    hauls = minutes / state.forecast.haul_minutes
    bucket = int(np.log2(hauls / 0.4 + 1e-9) * 5)  # 5 buckets for each doubling, from 0.4 mean hauls
    offer = state.offer_sample.offers[min(max(bucket, 0), DURATION_BUCKETS - 1)]
    yuan_per_minute = state.forecast.yuan_per_minute
    if gain_yuan - minutes * yuan_per_minute > offer.gain_yuan - offer.minutes * yuan_per_minute:
        offer.gain_yuan, offer.minutes = gain_yuan, max(minutes, 1)
        offer.lat, offer.lng = listing.drop_lat, listing.drop_lng


@jitable
def _price_competition(state: Record, entry: Record, minute: int) -> float:
    """Return what rivals add to the cost of claiming the cached `entry` at `minute`."""
    forecast, claims = state.forecast, state.claims
    if not claims.claim_count:
        return 0.0
    # A listing from an earlier search is less likely to be free, and each failed claim takes a minute.
    extra_age_minutes = max(minute - entry.seen_minute - forecast.scan_minutes, 0)
    failed_minutes = np.expm1(min(claims.loss_per_minute * extra_age_minutes, 3.0))
    jitter_yuan = state.evaluation.jitter_yuan * get_jitter(claims, entry.listing.row)
    return failed_minutes * forecast.yuan_per_minute + jitter_yuan


@jitable
def _price_strategy(
    forecast: Record, entry: Record, step: Record, pickup_minutes: int, rest_yuan: float
) -> float:
    """Return what the strategy's factors add to the cost of `step`, which takes the cached `entry`.

    `rest_yuan` is the value of the legal rest that the step makes necessary.
    """
    strategy, listing, rate = forecast.strategy, entry.listing, forecast.yuan_per_minute
    deadhead_yuan = step.deadhead_km * forecast.cost_per_km + pickup_minutes * rate
    duration_yuan = (listing.haul_minutes - forecast.haul_minutes) * rate
    loading_minute = max(listing.opens, step.acted + pickup_minutes)
    window_wait_yuan = (loading_minute - step.acted - pickup_minutes) * rate
    surplus_yuan = entry.gain_yuan - (step.ended - loading_minute) * rate - rest_yuan
    # The bonus for a quota is part of the gain, and can be as large as its fine.
    surplus_yuan = min(max(surplus_yuan + forecast.spread_yuan, 0.0), max(listing.price_yuan, 0.0))
    remaining_minutes = min(listing.removed, listing.closes) - step.acted
    expiry_share = forecast.turnover_minutes / (forecast.turnover_minutes + remaining_minutes)
    return (
        (strategy.deadhead - 1) * deadhead_yuan
        + (strategy.duration - 1) * duration_yuan
        + (strategy.window_wait - 1) * window_wait_yuan
        - (strategy.urgency - 1) * surplus_yuan * (expiry_share - 0.5)
    )


@jitable
def _charge_note_risks(arrays: PlannerArrays, note: Record, cancelled_yuan: float) -> float:
    """Charge the last option, a take, for its `note`'s expected fine and cancellation, and return the sum.

    `cancelled_yuan` is the take's value if the load is cancelled. That is never counted as a benefit.
    """
    option = arrays.states[0].options[MAX_OPTIONS]
    loss_yuan = note.cancellation * max(option.value_yuan - note.fine_yuan - cancelled_yuan, 0.0)
    option.net_yuan -= loss_yuan
    option.fine_yuan += note.fine_yuan
    option.value_yuan -= loss_yuan + note.fine_yuan
    option.gain_yuan -= loss_yuan + note.fine_yuan
    return loss_yuan + note.fine_yuan


@inlined
def add_takes(arrays: PlannerArrays, now: DecisionContext, law: DrivingLaw, cache_index: int) -> None:
    """Add the options of claiming one cached listing, at each timing that is feasible."""
    state = arrays.states[0]
    evaluation, forecast, option = state.evaluation, state.forecast, state.options[MAX_OPTIONS]
    entry, steps, position = arrays.cache[cache_index], state.scratch_steps, now.position
    listing = entry.listing
    if listing.closes < now.minute:
        return
    note = arrays.notes[listing.notes]
    (lat, lng), pickup = position, (listing.pickup_lat, listing.pickup_lng)
    pickup_km, pickup_minutes = get_leg(arrays.travel, lat, lng, pickup[0], pickup[1], now.minute)
    haul_km = get_loaded_km(arrays.travel, listing.road_km, listing.haul_km)
    just_in_time = min(listing.removed, listing.opens - max(pickup_minutes, 1))
    for timing, start in enumerate((now.minute, evaluation.rule_wait_end, just_in_time)):
        if timing != CLAIM_NOW:
            min_delay = forecast.scan_minutes + 1 if timing == CLAIM_JUST_IN_TIME else 0
            if start <= now.minute + min_delay or start > listing.removed or not forecast.can_claim_later:
                continue
            pickup_km, pickup_minutes = get_leg(arrays.travel, lat, lng, pickup[0], pickup[1], start)
        is_on_time, arrival, end, duty = schedule_take(
            law.regulation,
            law.duty,
            start,
            pickup_minutes,
            listing.opens,
            listing.closes,
            listing.haul_minutes,
        )
        end += note.minutes
        if not is_on_time or end > forecast.horizon:
            continue
        net_yuan = listing.price_yuan - forecast.cost_per_km * (pickup_km + haul_km) - note.cost_yuan
        net_yuan -= get_late_charge(forecast.late_share_per_hour, listing.price_yuan, listing.deadline, end)
        began = now.step_start if timing == CLAIM_NOW else start
        set_step(steps[PRIOR_WAIT], Outcome.WAITED, now.step_start, now.minute, began, position, position)
        step, drop = steps[CANDIDATE], (listing.drop_lat, listing.drop_lng)
        set_step(step, Outcome.HAULED, began, start, end + forecast.margin_minutes, position, drop)
        step.listing, step.deadhead_km, step.haul_km = listing, pickup_km, haul_km
        step.properties = note.properties
        rest_yuan = price_owed_rest(forecast, law, duty)
        charge_yuan = rest_yuan + price_late_arrival(forecast, arrays.travel, law, duty, end, drop)
        charge_yuan += _price_competition(state, entry, now.minute)
        charge_yuan += _price_strategy(forecast, entry, step, pickup_minutes, rest_yuan)
        # The margin only guards against fines, so its time is refunded.
        charge_yuan -= forecast.margin_minutes * forecast.yuan_per_minute
        gain_yuan = evaluate_step(arrays, now, TAKE, net_yuan, charge_yuan)
        if note.cancellation or note.fine_yuan:
            lost_yuan = pickup_km * forecast.cost_per_km + (arrival - now.minute) * forecast.yuan_per_minute
            gain_yuan -= _charge_note_risks(arrays, note, -lost_yuan - evaluation.damping_yuan)
        option.row, option.source_index, option.ends = listing.row, cache_index, end
        option.spare_minutes = min(listing.closes - arrival, listing.removed - start, forecast.horizon - end)
        if timing == CLAIM_NOW:
            _record_offer(arrays, listing, gain_yuan - rest_yuan, end - now.minute)
        else:
            _adjust_for_delay(arrays, now, timing, entry.seen_minute)
        evaluation.best_take_yuan = max(evaluation.best_take_yuan, option.value_yuan)
        for index in range(len(arrays.weights)):
            weight = arrays.weights[index]
            weight.best_take_yuan = max(weight.best_take_yuan, option.value_yuan + weight.last_charge_yuan)
        insert_candidate(state.options)
