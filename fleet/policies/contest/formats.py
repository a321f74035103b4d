"""Converts listings, preferences, actions and steps to the contest's JSON, and listings back again.

The contest defines every key and text here.
"""

from datetime import datetime
from typing import Any

import numpy as np

from fleet.domain.clock import Clock
from fleet.domain.records import CargoRecord, Outcome
from fleet.policies.contest.host import ContestJson
from fleet.policies.view import DriverPreference

PREFERENCE_KEYS = ("content", "penalty_amount", "penalty_cap")


def encode_cargo(record: CargoRecord) -> ContestJson:
    """Return a listing as `query_cargo` shows it to an agent, with the price in yuan."""
    return {
        "cargo_id": record["cargo_id"],
        "create_time": str(record["created"]),
        "remove_time": str(record["removed"]),
        "cargo_name": record["category"],
        "start": {"city": record["origin"], "lat": record["pickup_lat"], "lng": record["pickup_lng"]},
        "end": {"city": record["destination"], "lat": record["drop_lat"], "lng": record["drop_lng"]},
        "load_time": [str(record["opens"]), str(record["closes"])] if record["opens"] else None,
        "cost_time_minutes": record["haul_minutes"],
        "price": record["price_yuan"],
        "truck_length": [f"{length}米" for length in record["trucks"].split(",") if length],
    }


def decode_cargo(cargo: ContestJson) -> CargoRecord:
    """Reverse `encode_cargo`. Truck lengths are dropped, because the contest does not check them."""
    time_texts = cargo.get("create_time"), cargo.get("remove_time"), *(cargo.get("load_time") or (None, None))
    times: list[Any] = [text and datetime.fromisoformat(text) for text in time_texts]  # any may be absent
    created, removed, opens, closes = times
    return {
        "cargo_id": str(cargo["cargo_id"]),
        "created": created,
        "removed": removed,
        "category": cargo.get("cargo_name") or "",
        "origin": cargo["start"].get("city") or "",
        "pickup_lat": float(cargo["start"]["lat"]),
        "pickup_lng": float(cargo["start"]["lng"]),
        "destination": cargo["end"].get("city") or "",
        "drop_lat": float(cargo["end"]["lat"]),
        "drop_lng": float(cargo["end"]["lng"]),
        "opens": opens,
        "closes": closes,
        "haul_minutes": int(cargo["cost_time_minutes"]),
        "price_yuan": float(cargo["price"]),
        "trucks": "",
    }


def encode_preference(preference: DriverPreference, show_times: bool) -> ContestJson | str:
    """Return a preference as `get_driver_status` shows it: a bare sentence if it has no fine or trigger."""
    record = preference.stated
    if record.penalty_amount is None and not record.trigger:
        return preference.content
    entry = record.model_dump(include=set(PREFERENCE_KEYS))
    if record.trigger:
        entry["trigger"] = record.trigger.model_dump(mode="json", exclude_defaults=True)
    times = {"start_time": record.start_time, "end_time": record.end_time} if show_times else {}
    return entry | {key: str(local_time) for key, local_time in times.items() if local_time}


def encode_action(name: str, **params: object) -> ContestJson:
    """Return the action `wait`, `reposition` or `take_order`, as an agent's `decide` returns it."""
    return {"action": name, "params": params}


def encode_log_line(
    step: np.void | ContestJson,
    step_index: int,
    driver_id: str,
    cargo_id: str | None,
    clock: Clock,
    prompt_tokens: int = 0,
    completion_tokens: int = 0,
) -> ContestJson:
    """Return a step as a line of an action log.

    Args:
        step: A STEP record, or a dict with its fields other than `listing`.
        step_index: The step's index from 0. The line counts from 1.
        driver_id: The driver who took the step.
        cargo_id: The claimed listing. It is ignored for a wait or a reposition.
        clock: The run's calendar.
        prompt_tokens: The prompt tokens of the step's model calls.
        completion_tokens: The completion tokens of the step's model calls.
    """
    began, acted, ended = int(step["began"]), int(step["acted"]), int(step["ended"])
    lat, lng, wall_time = float(step["to_lat"]), float(step["to_lng"]), str(clock.to_datetime(ended))
    outcome, deadhead_km = Outcome(step["outcome"]), round(float(step["deadhead_km"]), 2)
    action = encode_action("take_order", cargo_id=cargo_id)
    result: ContestJson = {"simulation_progress_minutes": ended, "simulation_wall_time": wall_time}
    if outcome == Outcome.WAITED:
        action = encode_action("wait", duration_minutes=ended - acted)
    elif outcome == Outcome.REPOSITIONED:
        action = encode_action("reposition", latitude=lat, longitude=lng)
        result = {"current_lat": lat, "current_lng": lng, **result, "distance_km": deadhead_km}
    elif outcome == Outcome.GONE:
        result = {
            "action": "take_order",
            "accepted": False,
            "detail": f"cargo_id 已失效: {cargo_id}",
            **result,
        }
    else:
        is_hauled = outcome == Outcome.HAULED
        detail = "接单后已完成、推进时间并更新到卸货地" if is_hauled else "load_time_window_expired"
        detail = "cargo_cancelled" if outcome == Outcome.CANCELLED else detail
        result = {
            "accepted": is_hauled,
            "detail": detail,
            "driver_id": driver_id,
            "cargo_id": cargo_id,
            **result,
        }
        result |= {"pickup_deadhead_km": deadhead_km, "haul_distance_km": round(float(step["haul_km"]), 2)}
        result |= {"income_eligible": ended <= clock.horizon} if is_hauled else {}
    usage = {"prompt_tokens": prompt_tokens, "completion_tokens": completion_tokens, "reasoning_tokens": 0}
    return {
        "step": step_index + 1,
        "driver_id": driver_id,
        "step_elapsed_minutes": ended - began,
        "query_scan_cost_minutes": acted - began,
        "action_exec_cost_minutes": ended - acted,
        "position_before": {"lat": float(step["from_lat"]), "lng": float(step["from_lng"])},
        "position_after": {"lat": lat, "lng": lng},
        "simulation_end_time": wall_time[:16],
        "action": action,
        "token_usage": usage | {"total_tokens": prompt_tokens + completion_tokens},
        "result": result,
    }
