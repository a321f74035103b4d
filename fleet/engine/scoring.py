"""The scorer: validates every step of a log against the cargo table, then sums fares, costs and fines."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from fleet.domain.hauls import get_late_charge, get_loaded_km
from fleet.domain.kit_rounding import MAX_ROUNDING_ERROR_KM, find_rounding_mismatches
from fleet.domain.records import STEP_EFFECT_NAMES, WON_OUTCOMES, Outcome
from fleet.domain.run_context import RunContext
from fleet.engine.required_stops import STOP, schedule_logged_drives
from fleet.geo.travel import get_leg
from fleet.preferences.drivers import Driver
from fleet.preferences.ledger import Ledger
from fleet.preferences.rule_sets import ParsedPreference

POSITION_TOLERANCE_DEGREES = 1e-6
DISTANCE_TOLERANCE_KM = 0.011  # a log may round kilometres to 0.01
ROUNDING_ERROR = (
    "takes other minutes once the kit has rounded a reposition's target to two decimals;"
    " round the target, or set world.round_positions=false for the 0529 and 0608 kits"
)

FareFunction = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""One driver's fares under a platform, given the rows of listings and the minutes of their claims."""

FINE = np.dtype(
    [
        ("step", "i4"),  # a fine that is due at the end of the run has the index after the last step
        ("minute", "i4"),
        ("preference", "i4"),
        ("rule", "i4"),
        ("violations", "f8"),
        ("fine_yuan", "f8"),
    ]
)
"""One rule's violations in one step, and a row of the `fines` table."""


@dataclass(frozen=True)
class DriverScore:
    """One driver's earnings, in yuan."""

    step_fares: np.ndarray
    step_costs: np.ndarray
    """Each step's running cost, lateness charge and cost from its listing's note."""
    distance_km: float
    preference_fines: np.ndarray
    fine_rows: np.ndarray
    """FINE records."""
    validation_error: str | None = None
    """The first step that breaks the rules of the world. If there is one, every amount is zero."""
    fixed_cost: float = 0.0
    late_charges: float = 0.0
    stops: np.ndarray = field(default_factory=lambda: np.zeros(0, STOP))
    """STOP records."""

    @property
    def gross(self) -> float:
        return float(self.step_fares.sum())

    @property
    def cost(self) -> float:
        return float(self.step_costs.sum()) + self.fixed_cost

    @property
    def fines(self) -> float:
        return float(self.preference_fines.sum())

    @property
    def net(self) -> float:
        return self.gross - self.cost - self.fines


def score_driver_log(
    steps: np.ndarray,
    driver: Driver,
    preferences: Sequence[ParsedPreference],
    listings: np.ndarray,
    context: RunContext,
    get_fares: FareFunction | None = None,
    effects: np.ndarray | None = None,
) -> DriverScore:
    """Score a driver's STEP records against the cargo table's `listings`, by its ground-truth rules.

    The effects of notes that the steps record always count. They are checked if `effects`, the result of
    `draw_haul_effects`, is given.
    """
    error, stops = validate_steps(steps, driver, listings, context, get_fares, effects)
    if error:
        zeros = np.zeros(len(steps))
        return DriverScore(zeros, zeros, 0.0, np.zeros(len(preferences)), np.zeros(0, FINE), error)
    is_paid = (steps["outcome"] == Outcome.HAULED) & (steps["ended"] <= context.clock.horizon)
    is_free = (steps["outcome"] == Outcome.MISSED) & context.world.is_lenient
    step_km = (steps["deadhead_km"].round(2) + steps["haul_km"].round(2)) * ~is_free

    rule_sets = [preference.ground_truth for preference in preferences]
    ledger = Ledger(rule_sets, context.clock, context.vocabulary, context.rows_by_cargo_id)
    start = 0, driver.current_lat, driver.current_lng
    end = steps[["ended", "to_lat", "to_lng"]][-1].item() if len(steps) else start
    step_results, final_results = ledger.record_steps(steps), ledger.close_history(*end)
    violations, fines = map(np.concatenate, zip(step_results, final_results, strict=True))
    step_indexes, rule_indexes = fined = violations.nonzero()
    fine_rows = np.zeros(len(step_indexes), FINE)
    fine_rows["step"], fine_rows["rule"] = step_indexes, rule_indexes
    fine_rows["preference"] = ledger.arrays.rules["preference"][rule_indexes]
    fine_rows["minute"] = np.append(steps["acted"], context.clock.horizon)[step_indexes]
    fine_rows["violations"], fine_rows["fine_yuan"] = violations[fined], fines[fined]
    step_fares, late_share = steps["listing"]["price_yuan"] * is_paid, context.world.late_share_per_hour
    late_charges = get_late_charge(late_share, step_fares, steps["listing"]["deadline"], steps["ended"])
    return DriverScore(
        step_fares,
        step_km * driver.cost_per_km + late_charges + steps["extra_cost_yuan"],
        float(step_km.sum()),
        ledger.fines,
        fine_rows,
        fixed_cost=driver.cost_per_day * context.clock.days,
        late_charges=float(late_charges.sum()),
        stops=stops,
    )


def validate_steps(
    steps: np.ndarray,
    driver: Driver,
    listings: np.ndarray,
    context: RunContext,
    get_fares: FareFunction | None = None,
    effects: np.ndarray | None = None,
) -> tuple[str | None, np.ndarray]:
    """Recompute each step from the one before.

    Returns:
        A description of the first step that differs from the log, if any, and the law's STOP records.
    """
    outcomes, began, acted, ended = (steps[name] for name in ("outcome", "began", "acted", "ended"))
    waited, repositioned = outcomes == Outcome.WAITED, outcomes == Outcome.REPOSITIONED
    hauled, missed, gone = outcomes == Outcome.HAULED, outcomes == Outcome.MISSED, outcomes == Outcome.GONE
    cancelled = outcomes == Outcome.CANCELLED
    claimed, rows = hauled | missed | cancelled, steps["listing"]["row"]
    is_valid_row = (rows >= 0) & (rows < len(listings))
    listing = listings[rows * is_valid_row]
    if get_fares:
        listing["price_yuan"][claimed] = get_fares(listing["row"][claimed], acted[claimed])

    def is_elsewhere(end: str, lat: np.ndarray, lng: np.ndarray) -> np.ndarray:
        return ~(np.hypot(steps[f"{end}_lat"] - lat, steps[f"{end}_lng"] - lng) <= POSITION_TOLERANCE_DEGREES)

    previous_end = np.append(0, ended)[:-1]
    start_lat = np.append(driver.current_lat, steps["to_lat"])[:-1]
    start_lng = np.append(driver.current_lng, steps["to_lng"])[:-1]
    target_lat = np.where(repositioned, steps["to_lat"], listing["pickup_lat"])
    target_lng = np.where(repositioned, steps["to_lng"], listing["pickup_lng"])
    leg_km, leg_minutes = get_leg(context.travel, start_lat, start_lng, target_lat, target_lng, acted)
    deadhead_km = leg_km * (repositioned | claimed)
    haul_km = get_loaded_km(context.travel, listing["road_km"], listing["haul_km"]) * hauled
    deadhead_minutes = np.select([repositioned, claimed], [np.maximum(leg_minutes, 1), leg_minutes])
    arrived, unloaded, stops = schedule_logged_drives(
        context.regulation, acted, deadhead_minutes, listing["opens"], listing["haul_minutes"] * hauled
    )
    truck_fits = context.get_truck_mask(driver.vehicle)[listing["trucks"]]
    is_live = (listing["created"] <= acted) & (acted <= listing["removed"])
    is_live &= listing["opens"] <= listing["closes"]
    is_repeated = claimed.copy()
    is_repeated[np.flatnonzero(claimed)[np.unique(rows[claimed], return_index=True)[1]]] = False
    end_minute = np.select([hauled, gone], [unloaded + steps["extra_minutes"], acted + 1], arrived)
    drove_empty = missed | cancelled | repositioned
    end_lat = np.select([hauled, drove_empty], [listing["drop_lat"], target_lat], start_lat)
    end_lng = np.select([hauled, drove_empty], [listing["drop_lng"], target_lng], start_lng)
    distance_error_km = np.maximum(abs(steps["deadhead_km"] - deadhead_km), abs(steps["haul_km"] - haul_km))

    # The kit's scorer checks neither a missed load window nor kilometres, and its logs round positions.
    is_checked = ~(missed & context.world.is_lenient)
    tolerance_km = MAX_ROUNDING_ERROR_KM if context.world.is_lenient else DISTANCE_TOLERANCE_KM
    error_masks = {
        "does not begin when the last one ended": (began != previous_end) | (acted < began),
        "does not begin where the last one ended": is_elsewhere("from", start_lat, start_lng),
        "names a listing that is not in the cargo": claimed & ~(is_valid_row & (steps["listing"] == listing)),
        "claims a listing that is not on the board": claimed & (~is_live | is_repeated),
        "claims a listing that the truck does not fit": claimed & ~truck_fits,
        "is wrong about the load window": claimed & is_checked & (missed != (arrived > listing["closes"])),
        "ends at the wrong time": is_checked & np.where(waited, ended <= acted, ended != end_minute),
        "ends in the wrong place": is_elsewhere("to", end_lat, end_lng),
        "states the wrong distance": distance_error_km > tolerance_km,
    }
    if effects is not None:
        effect = effects[rows * is_valid_row]
        is_wrong = (hauled | cancelled) & (cancelled != effect["is_cancelled"])
        for name in STEP_EFFECT_NAMES:
            is_wrong |= steps[name] != effect[name] * hauled
        error_masks["is wrong about the effect of the listing's note"] = is_wrong
    if context.world.is_lenient and context.world.round_positions:
        error_masks[ROUNDING_ERROR] = find_rounding_mismatches(steps, context.world)
    first_indexes = {message: int(mask.argmax()) for message, mask in error_masks.items() if mask.any()}
    message = min(first_indexes, key=first_indexes.__getitem__, default=None)
    return message and f"step {first_indexes[message] + 1} {message}", stops


def find_duplicate_claims(step_logs: Sequence[np.ndarray]) -> np.ndarray:
    """Return the rows that more than one claim won. A shared market must have none."""
    rows = [steps["listing"]["row"][np.isin(steps["outcome"], WON_OUTCOMES)] for steps in step_logs]
    return np.flatnonzero(np.bincount(np.concatenate(rows)) > 1)
