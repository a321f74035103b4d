"""Encodes each driver's timeline and explanations as packets, for as many drivers as fit in the page."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fleet.report.run.activity import get_haul_start_minutes, get_rest_mask
from fleet.report.run.decisions import (
    VALUE_COLUMNS,
    find_step_decisions,
    has_planner_options,
    list_explanation_tables,
    violates_constraint,
)
from fleet.report.run.freight import compute_lateness, describe_loads
from fleet.report.run.overview import PREFERENCE_KEYS
from fleet.report.run.packets import PacketTable, encode_packet
from fleet.report.run.stored_run import StoredRun
from fleet.report.run.violations import Violation, ViolationReader

TIMELINE_SHARE = 0.6
"""The share of the byte limit that timelines may use if the run also has explanations."""
MAX_OPTION_PLACES = 20_000
"""The number of place names that the page holds for the planner's options. The most frequent are kept."""

_STEP_COLUMNS = ("began", "to_lat", "to_lng", "fare_yuan", "cost_yuan", "searches")
_ORDER_COLUMNS = ("step", "category", "origin", "destination", "pickup_lat", "pickup_lng", "price_yuan")
_OMITTED_COLUMNS = ("driver_id", "row", "instructions", "request_hash", "messages", "tools")


class DriverPackets(NamedTuple):
    """Each list has one packet for each of the first few drivers that the page lists."""

    timelines: list[str]
    explanations: list[str]


def list_option_places(run: StoredRun) -> pa.Array:
    """Return the origins and destinations of the planner's options, to which packets refer by index."""
    if not (has_planner_options(run) and "origin" in run.read_table("decisions").column_names):
        return pa.array([], pa.string())
    options = run.read_table("decisions")
    chunks = [chunk for name in ("origin", "destination") for chunk in options[name].cast("string").chunks]
    counts = pa.chunked_array(chunks, pa.string()).drop_null().value_counts()
    ranks = np.argsort(-counts.field("counts").to_numpy(), kind="stable")
    return counts.field("values").take(ranks[:MAX_OPTION_PLACES])


def encode_driver_packets(
    run: StoredRun, driver_indexes: list[int], option_places: pa.Array, max_bytes: int
) -> DriverPackets:
    """Encode the drivers in the order of `driver_indexes`, until the packets would exceed `max_bytes`."""
    table_names = list_explanation_tables(run)
    max_timeline_bytes = max_bytes * (TIMELINE_SHARE if table_names else 1)
    timelines = list(_limit_total_size(_encode_timelines(run, driver_indexes), max_timeline_bytes))
    if not table_names:
        return DriverPackets(timelines, [])
    tables = {name: _build_explanation_table(run, name, option_places) for name in table_names}
    explanations = map(encode_packet, _slice_by_driver(run, tables, driver_indexes[: len(timelines)]))
    remaining_bytes = max_bytes - sum(map(len, timelines))
    return DriverPackets(timelines, list(_limit_total_size(explanations, remaining_bytes)))


def _encode_timelines(run: StoredRun, driver_indexes: list[int]) -> Iterator[str]:
    began, acted, arrived, ended = run.get_columns("steps", "began", "acted", "arrived", "ended")
    loaded, decisions = get_haul_start_minutes(run), find_step_decisions(run)
    violation_reader = ViolationReader(run, decisions)
    step_columns = {
        "outcome": run.outcomes,
        "is_rest": get_rest_mask(run),
        "searching_minutes": acted - began,
        "empty_minutes": arrived - acted,
        "waiting_minutes": loaded - arrived,
        "hauling_minutes": ended - loaded,
        "decision_offset": decisions.decision_offsets,
        "chosen_rank": decisions.chosen_ranks,
        "cargo_id": run.read_table("steps")["cargo_id"],
        "deadhead_distance": run.get_column("steps", "deadhead_km") / run.units.km_per_unit,
        "haul_distance": run.get_column("steps", "haul_km") / run.units.km_per_unit,
        **{name: run.get_column("steps", name) for name in _STEP_COLUMNS},
    }
    tables = {"steps": PacketTable.from_columns(step_columns, run.units), "orders": _build_order_table(run)}
    if run.has_table("stops"):
        tables["stops"] = PacketTable.from_arrow(run.read_table("stops").drop_columns("driver_id"), run.units)
    offsets, (lat, lng) = run.find_driver_offsets("steps"), run.get_columns("steps", "from_lat", "from_lng")
    tables_by_driver = _slice_by_driver(run, tables, driver_indexes)
    for index, driver_tables in zip(driver_indexes, tables_by_driver, strict=True):
        rows = slice(offsets[index], offsets[index + 1])
        start = PacketTable.from_columns({"lat": lat[rows][:1].tolist(), "lng": lng[rows][:1].tolist()})
        preferences = PacketTable.from_rows(run.drivers[index]["preferences"], PREFERENCE_KEYS)
        violations = [violation._asdict() for violation in violation_reader.list_violations(index)]
        fines = PacketTable.from_rows(violations, Violation._fields)
        yield encode_packet(driver_tables | {"start": start, "preferences": preferences, "fines": fines})


def _build_order_table(run: StoredRun) -> PacketTable:
    orders = run.read_table("orders")
    columns = {name: orders[name] for name in _ORDER_COLUMNS}
    columns |= {key: pa.array(texts, pa.string()) for key, texts in describe_loads(orders, run.units).items()}
    if lateness := compute_lateness(run):
        columns["deadline"] = pa.array(lateness.deadline_minutes, from_pandas=True)
        columns["late_charge_yuan"] = lateness.charges_yuan
    return PacketTable.from_arrow(pa.table(columns), run.units)


def _build_explanation_table(run: StoredRun, table_name: str, option_places: pa.Array) -> PacketTable:
    table = run.read_table(table_name)
    if table_name == "decisions" and has_planner_options(run):
        return _build_planner_option_table(run, option_places)
    shown_columns = [name for name in table.column_names if name not in _OMITTED_COLUMNS]
    return PacketTable.from_arrow(table.select(shown_columns), run.units)


def _build_planner_option_table(run: StoredRun, places: pa.Array) -> PacketTable:
    """Convert `decisions`. Values that the page does not show become zeros, which compress to nothing."""
    options = run.read_table("decisions")
    step_indexes, starts, ends = run.get_columns("decisions", "step", "starts", "ends")
    kinds = options["kind"].cast("string")
    is_wait, is_reposition = (pc.starts_with(kinds, kind).to_numpy() for kind in ("wait", "reposition"))
    # A terminated driver may have options for a step that it never took, whose row is -1.
    acted = np.append(run.get_column("steps", "acted"), 0)[run.find_step_rows("decisions")]
    is_constraint = violates_constraint(run.get_column("decisions", "fine_yuan"))
    listing_columns = {}
    if "origin" in options.column_names:  # release 0.1.0 did not store these columns
        for name in ("origin", "destination"):
            indexes = pc.index_in(options[name].cast("string"), places).fill_null(len(places))
            listing_columns[f"{name}_index"] = indexes.to_numpy()
        listing_columns["fare_yuan"] = options["fare_yuan"].fill_null(0).to_numpy()
    return PacketTable.from_columns(
        {"is_constraint": is_constraint, **listing_columns}
        | {"step": step_indexes, "kind": kinds, "cargo_id": options["cargo_id"]}
        | {"delay_minutes": starts - acted, "wait_minutes": (ends - starts) * is_wait}
        | {name: run.get_column("decisions", name) * is_reposition for name in ("lat", "lng")}
        | {name: run.get_column("decisions", name) for name in VALUE_COLUMNS},
        run.units,
    )


def _slice_by_driver(
    run: StoredRun, tables: dict[str, PacketTable], driver_indexes: list[int]
) -> Iterator[dict[str, PacketTable]]:
    """Yield each driver's rows of `tables`, whose names and row order are those of the run's tables."""
    offsets = {name: run.find_driver_offsets(name).tolist() for name in tables}
    for index in driver_indexes:
        yield {name: table.slice_rows(*offsets[name][index : index + 2]) for name, table in tables.items()}


def _limit_total_size(packets: Iterable[str], remaining_bytes: float) -> Iterator[str]:
    for packet in packets:
        if (remaining_bytes := remaining_bytes - len(packet)) < 0:
            return
        yield packet
