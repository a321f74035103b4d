"""Reads the contest's action logs, and converts their lines to the STEP records that the scorer validates."""

import re
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from itertools import count
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import ConfigDict, Field, NaiveDatetime, ValidationError, field_validator

from fleet.core.errors import FleetError
from fleet.core.validation import FrozenModel, format_validation_error
from fleet.domain.cargo import Cargo
from fleet.domain.clock import NEVER
from fleet.domain.hauls import get_loaded_km
from fleet.domain.records import STEP, STEP_EFFECT_NAMES, Outcome
from fleet.geo.travel import TravelModel, get_distance_km, get_leg
from fleet.io.input_file import InputFile

_Minutes = Annotated[int, Field(ge=0, le=NEVER // 2)]


class _LogSchema(FrozenModel):
    """The base of the log's stored schema. Field names are the contest's keys, and must not be renamed."""

    model_config = ConfigDict(extra="ignore", coerce_numbers_to_str=True, str_strip_whitespace=True)


class _LogPosition(_LogSchema):
    lat: float
    lng: float


class _LogParams(_LogSchema):
    duration_minutes: float = Field(1, le=NEVER // 2, ge=0)
    cargo_id: str = ""


class _LogAction(_LogSchema):
    action: Literal["wait", "reposition", "take_order"]
    params: _LogParams = _LogParams()

    @field_validator("action", mode="before")
    @classmethod
    def _normalize_name(cls, name: object) -> str:
        """The kit logs the name as the agent spelt it."""
        return str(name).strip().lower()


class _LogResult(_LogSchema):
    simulation_progress_minutes: _Minutes
    simulation_wall_time: NaiveDatetime
    accepted: bool = False
    pickup_deadhead_km: float | None = None
    """This is absent if the claim failed, and present if the truck missed the load window."""
    distance_km: float | None = None
    """The length of a reposition."""

    @field_validator("simulation_wall_time", mode="before")
    @classmethod
    def _remove_extra_time_fields(cls, value: object) -> object:
        """Some kits append `:00` to a time that already has seconds, which the contest's scorer accepts."""
        return re.sub(r"(:\d\d:\d\d)(:\d+)+$", r"\1", value) if isinstance(value, str) else value

    @property
    def start_date(self) -> date:
        return (self.simulation_wall_time - timedelta(minutes=self.simulation_progress_minutes)).date()


class LogLine(_LogSchema):
    """The keys of an action log's line that scoring needs."""

    driver_id: str
    step_elapsed_minutes: _Minutes
    query_scan_cost_minutes: _Minutes
    position_before: _LogPosition
    position_after: _LogPosition
    action: _LogAction
    result: _LogResult


def read_logs(log_directory: Path) -> dict[str, list[LogLine]]:
    """Return the lines of all `actions_*.jsonl` files by driver id, which comes from a line and not its file.

    Raises:
        FleetError: There is no such file, a line is invalid, or two files have lines of the same driver.
    """
    if not (files := sorted(log_directory.glob("actions_*.jsonl*"))):
        raise FleetError(f"logs={log_directory} is not a directory with actions_*.jsonl files")
    logs: dict[str, list[LogLine]] = {}
    files_by_driver: dict[str, Path] = {}
    for file in files:
        for line in _parse_lines(InputFile(str(file))):
            if (first_file := files_by_driver.setdefault(line.driver_id, file)) != file:
                raise FleetError(f"{first_file} and {file.name} are both logs of {line.driver_id}; keep one")
            logs.setdefault(line.driver_id, []).append(line)
    return logs


def find_start_date(logs: dict[str, list[LogLine]]) -> date | None:
    """Return the date of the logs' minute 0, or None if there are no lines.

    Raises:
        FleetError: The logs start on different dates.
    """
    dates = {lines[0].result.start_date for lines in logs.values()}
    if len(dates) > 1:
        raise FleetError(f"the logs start on different dates, {min(dates)} and {max(dates)}")
    return min(dates, default=None)


def decode_logs(
    logs: Sequence[list[LogLine]], cargo: Cargo, travel: TravelModel, horizon: int
) -> list[np.ndarray]:
    """Return each log as an array of STEP records, without the steps that begin at or after `horizon`."""
    cargo_ids = sorted({line.action.params.cargo_id for lines in logs for line in lines})
    rows = zip(cargo_ids, cargo.find_rows(cargo_ids), strict=True)
    listings = {cargo_id: cargo.listings[row] for cargo_id, row in rows if row is not None}
    unused_rows, step_logs = count(len(cargo.listings)), []
    for lines in logs:
        records = [decode_step(line, listings.get(line.action.params.cargo_id), travel) for line in lines]
        steps = np.array(records, STEP)
        # Each unknown id gets its own invalid row, so that two of them do not look like a duplicate claim.
        for index in np.flatnonzero(steps["listing"]["row"] < 0):
            steps["listing"]["row"][index] = next(unused_rows)
        step_logs.append(steps[steps["began"] < horizon])
    return step_logs


def add_haul_effects(steps: np.ndarray, effects: np.ndarray) -> None:
    """Complete decoded STEP records from the cargo's HAUL_EFFECT records, which the log format lacks."""
    outcomes, listings = steps["outcome"], steps["listing"]
    effects = effects.take(listings["row"], mode="clip")
    for name in STEP_EFFECT_NAMES:
        steps[name] = effects[name] * (outcomes == Outcome.HAULED)
    is_in_time = steps["ended"] <= listings["closes"]
    outcomes[(outcomes == Outcome.MISSED) & is_in_time & effects["is_cancelled"]] = Outcome.CANCELLED


def decode_step(line: LogLine, listing: np.ndarray | None, travel: TravelModel) -> np.ndarray:
    """Return `line` as a STEP record.

    Args:
        line: One step of a log.
        listing: The LISTING record that a `take_order` names, or None if there is no such listing.
        travel: The world's travel model.
    """
    start, end, result = line.position_before, line.position_after, line.result
    began = result.simulation_progress_minutes - line.step_elapsed_minutes
    acted, step = began + line.query_scan_cost_minutes, np.zeros((), STEP)
    step["began"], step["acted"], step["arrived"] = began, acted, acted
    step["ended"], step["searches"] = result.simulation_progress_minutes, acted > began
    step["from_lat"], step["from_lng"] = start.lat, start.lng
    step["to_lat"], step["to_lng"] = end.lat, end.lng
    if line.action.action == "wait":
        step["outcome"], step["ended"] = Outcome.WAITED, acted + int(line.action.params.duration_minutes)
    elif line.action.action == "reposition":
        step["outcome"], step["arrived"] = Outcome.REPOSITIONED, step["ended"]
        km = get_distance_km(travel, start.lat, start.lng, end.lat, end.lng)
        step["deadhead_km"] = _select_distance_km(km, result.distance_km)
    elif listing is None:
        # As in the contest, a claim on an unknown id invalidates the log even if the claim failed.
        step["outcome"], step["listing"]["row"] = Outcome.MISSED, -1
    elif not result.accepted and result.pickup_deadhead_km is None:
        step["outcome"], step["listing"]["row"] = Outcome.GONE, listing["row"]
    else:
        pickup = listing["pickup_lat"], listing["pickup_lng"]
        km, minutes = get_leg(travel, start.lat, start.lng, *pickup, acted)
        step["outcome"], step["listing"] = Outcome.HAULED if result.accepted else Outcome.MISSED, listing
        step["deadhead_km"], step["arrived"] = (
            _select_distance_km(km, result.pickup_deadhead_km),
            acted + minutes,
        )
        step["haul_km"] = get_loaded_km(travel, listing["road_km"], listing["haul_km"]) * result.accepted
    return step


def _select_distance_km(computed_km: float, logged_km: float | None) -> float:
    """Prefer the unrounded `computed_km`, unless the log's rounded positions have made it wrong."""
    return computed_km if logged_km is None or logged_km == round(float(computed_km), 2) else logged_km


def _parse_lines(file: InputFile) -> Iterator[LogLine]:
    for line_number, text in enumerate(file.read_lines(), 1):
        try:
            if text.strip():
                yield LogLine.model_validate_json(text)
        except ValidationError as error:
            raise file.build_error(format_validation_error(error), f"line {line_number}") from None
