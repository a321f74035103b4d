"""The text of `fleet explain`: one step of a finished run, with its fines and the options behind it."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

import numpy as np
import pyarrow.compute as pc

from fleet.core.errors import FleetError, suggest_names
from fleet.policies.agent_trace import format_trace
from fleet.report.run.decisions import (
    NOT_RECORDED,
    find_step_decisions,
    has_planner_options,
    violates_constraint,
)
from fleet.report.run.freight import compute_lateness, describe_loads
from fleet.report.run.omitted_fines import ROUNDING_YUAN
from fleet.report.run.stored_run import StoredRun
from fleet.report.run.violations import Violation, ViolationReader
from fleet.storage.run_directory import RunDirectory

_VALUE_TERM_SIGNS = {"value": 1, "net": 1, "fine": -1, "time": -1, "place": 1, "duty": 1}
"""The `decisions` table's `*_yuan` columns, each with the sign that it has in an option's value."""
_MAX_OPTION_NOTE_CHARACTERS = 100
_STAY_REASON = "The driver had to finish a stay first."
_TableRow = dict[str, Any]
"""A row of one of the run's tables, as PyArrow returns it. docs/reports.md lists the columns."""


def explain_step(
    directory: RunDirectory, driver_id: str, local_time: datetime | None = None, step_index: int | None = None
) -> str:
    """Describe a driver's step at `local_time`, or else at `step_index`, or else its first step.

    Raises:
        FleetError: The run has no such driver, or the driver has no such step.
    """
    run = StoredRun(directory)
    clock, drivers = run.clock, {driver["driver_id"]: driver for driver in run.drivers}
    if driver_id not in drivers:
        raise FleetError(f"{directory} has no driver {driver_id!r}; {suggest_names(driver_id, drivers)}")

    def read_driver_rows(table_name: str) -> list[_TableRow]:
        if not run.has_table(table_name):
            return []
        table = run.read_table(table_name)
        return table.filter(pc.equal(table["driver_id"], driver_id)).to_pylist()

    steps = read_driver_rows("steps")
    matches = [row for row in steps if row["step"] == (step_index or 0)]
    if local_time:
        minute = clock.to_minute(local_time.replace(tzinfo=None))
        matches = [row for row in steps if row["began"] <= minute < row["ended"]]
    if not matches:
        extent = f"{len(steps)} steps, up to {clock.to_datetime(steps[-1]['ended'] if steps else 0)}"
        raise FleetError(f"driver {driver_id} has {extent}, and none at {local_time or step_index}")
    driver, step = drivers[driver_id], matches[0]
    driver_index, step_index = run.driver_ids.index(driver_id), int(step["step"])
    lines = [f"{driver_id} ({driver['policy']}), step {step_index}: {_describe_step(step, run)}"]
    decisions, step_row = (
        find_step_decisions(run),
        run.find_driver_offsets("steps")[driver_index] + step_index,
    )
    if step["outcome"] == "hauled":
        order_row = int(np.searchsorted(run.find_step_rows("orders"), step_row))
        route = _format_route(run.read_table("orders").slice(order_row, 1).to_pylist()[0])
        lines = [f"{lines[0]} {route}".rstrip(), *_describe_order(run, order_row)]
    for stop in read_driver_rows("stops"):
        if stop["step"] == step_index:
            began, ended = clock.to_datetime(stop["began"]), clock.to_datetime(stop["ended"])
            lines.append(f"Required stop from {began:%m-%d %H:%M} to {ended:%m-%d %H:%M}.")
    violations = ViolationReader(run, decisions).list_violations(driver_index)
    violations = [violation for violation in violations if violation.step == step_index]
    for violation in violations:
        lines += _describe_violation(violation, driver["preferences"][violation.preference]["content"], run)

    options = read_driver_rows("decisions") if has_planner_options(run) else []
    nodes = read_driver_rows("agent_io")
    if not (options or nodes):
        return "\n".join([*lines, "This policy records no reasons."])
    decision_index = step_index - int(decisions.decision_offsets[step_row])
    if decision_index < step_index:
        decided_at = clock.to_datetime(steps[decision_index]["acted"])
        lines.append(f"It carries on what was decided in step {decision_index}, at {decided_at:%m-%d %H:%M}.")
    if options := [row for row in options if row["step"] == decision_index]:
        fine_yuan = sum(violation.fine_yuan for violation in violations)
        lines += _format_option_table(options, int(decisions.chosen_ranks[step_row]), step, fine_yuan, run)
    if trace := format_trace(row for row in nodes if row["step"] == decision_index):
        lines += ["", trace]
    return "\n".join(lines)


def _describe_step(step: _TableRow, run: StoredRun) -> str:
    clock, units = run.clock, run.units
    deadhead, haul = units.format_distance(step["deadhead_km"]), units.format_distance(step["haul_km"])
    destination = f"({step['to_lat']:.2f}, {step['to_lng']:.2f})"
    action = {
        "waited": f"waited at {destination}",
        "repositioned": f"drove {deadhead} empty to {destination}",
        "hauled": f"hauled listing {step['cargo_id']} {haul} to {destination} for"
        f" {units.format_amount(step['fare_yuan'])} {units.currency_name}, after {deadhead} empty",
        "missed": f"reached listing {step['cargo_id']} after its load window",
        "cancelled": f"drove {deadhead} empty to listing {step['cargo_id']}, which was then cancelled",
        "gone": f"claimed listing {step['cargo_id']}, which was gone",
    }[step["outcome"]]
    start_time, end_time = clock.to_datetime(step["began"]), clock.to_datetime(step["ended"])
    return f"{start_time:%Y-%m-%d %H:%M} to {end_time:%m-%d %H:%M}, {step['searches']} searches, {action}."


def _describe_order(run: StoredRun, row_index: int) -> Iterator[str]:
    """Yield the lines about a row of `orders`: any equipment, weight, deadline, notes and their effect."""
    order, units = run.read_table("orders").slice(row_index, 1), run.units
    load = {key: texts[0] for key, texts in describe_loads(order, units).items()}
    if description := "; ".join(filter(None, map(load.get, ("equipment", "weight")))):
        yield f"Load: {description}"
    if (lateness := compute_lateness(run)) and not np.isnan(lateness.deadline_minutes[row_index]):
        deadline, late_minutes, charge = (values[row_index] for values in lateness)
        charge_text = f"charged {units.format_amount(charge)} {units.currency_name}"
        result = f"{late_minutes:,.0f} min late, {charge_text}" if late_minutes else "on time"
        yield f"Deadline {run.clock.to_datetime(int(deadline)):%m-%d %H:%M}: {result}."
    if notes := load.get("notes"):
        yield f"Notes: {' '.join(notes.split())}"
    if effect := load.get("note_effect"):
        yield f"Effect: {effect}"


def _format_route(row: _TableRow) -> str:
    origin, destination = row.get("origin"), row.get("destination")
    return f"{origin or '?'} -> {destination or '?'}" if origin or destination else ""


def _describe_violation(violation: Violation, preference_text: str, run: StoredRun) -> Iterator[str]:
    clock, fine = run.clock, f"{run.units.format_amount(violation.fine_yuan)} {run.units.currency_name}"
    label = f"Fined {fine}" if violation.fine_yuan else "Violated with no fine"
    yield f"{label} at {clock.to_datetime(violation.minute):%m-%d %H:%M}: {preference_text}"
    if violation.remark:
        yield f"  {violation.remark}"


def _format_option_table(
    options: list[_TableRow], chosen_rank: int, step: _TableRow, fine_yuan: float, run: StoredRun
) -> Iterator[str]:
    """Yield a header and a line for each option, with `>` before the one that `step` carried out.

    That line shows the step's `fine_yuan` if the planner's estimate is lower.
    """
    clock, units, footnote = run.clock, run.units, ""
    if chosen_rank == NOT_RECORDED:
        kind = {"waited": "wait", "repositioned": "reposition"}.get(step["outcome"], "take")
        action = {"kind": kind, "cargo_id": step["cargo_id"], "starts": step["acted"], "ends": step["ended"]}
        action |= {"net_yuan": step["fare_yuan"] - step["cost_yuan"], "fine_yuan": fine_yuan}
        options, chosen_rank = [*options, action], len(options)
        reason = f"The run stores only the best {chosen_rank} options." if step["cargo_id"] else _STAY_REASON
        footnote = f"{reason} The last line is what the step did."
    elif fine_yuan > (estimate_yuan := options[chosen_rank]["fine_yuan"]) + ROUNDING_YUAN:
        options[chosen_rank]["fine_yuan"] = fine_yuan
        estimate = units.format_amount(estimate_yuan)
        footnote = f"The chosen option shows the fine charged. Its value counts {estimate} of that."
    rows = [_format_value_terms(option, units.money_decimals) for option in options]
    width = max(8, *(len(term) + 1 for terms in rows for term in terms))
    term_headers = "".join(term.rjust(width) for term in _VALUE_TERM_SIGNS)
    yield f"\n  {'option, in ' + units.currency_name:<24}{'from':<13}{'until':<12}{term_headers}"
    for rank, option in enumerate(options):
        label = f"{option['kind']} {option['cargo_id'] or ''}"
        times = "  ".join(f"{clock.to_datetime(option[name]):%m-%d %H:%M}" for name in ("starts", "ends"))
        terms = "".join(term.rjust(width) for term in rows[rank])
        yield f"{'>' if rank == chosen_rank else ' '} {label:<24}{times} {terms}".rstrip()
        if option.get("fare_yuan") is not None:
            fare = f"fare {units.format_amount(option['fare_yuan'])}"
            notes = " ".join((option.get("notes") or "").split())[:_MAX_OPTION_NOTE_CHARACTERS]
            yield "    " + "; ".join(filter(None, [_format_route(option), fare, notes]))
    if footnote:
        yield footnote


def _format_value_terms(option: _TableRow, decimals: int) -> list[str]:
    """Return the signed terms of an option's value. An option that violates a constraint has no value."""
    terms = {
        term: f"{sign * option[f'{term}_yuan']:+z.{decimals}f}" if f"{term}_yuan" in option else ""
        for term, sign in _VALUE_TERM_SIGNS.items()
    }
    if violates_constraint(option["fine_yuan"]):
        terms |= {"value": "", "fine": "constraint"}
    return list(terms.values())
