"""Builds a run's Parquet tables. docs/reports.md describes their columns."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import fields, is_dataclass

import numpy as np
import pyarrow as pa

from fleet.domain.cargo import OPTIONAL_CARGO_SCHEMA, Cargo
from fleet.domain.records import Outcome, concatenate_records
from fleet.engine.driver_state import TableRows
from fleet.engine.scoring import FareFunction
from fleet.storage.summary import DriverResult

_POSITION_COLUMNS = ["from_lat", "from_lng", "to_lat", "to_lng"]
_TIME_COLUMNS = ["began", "acted", "arrived", "ended"]
_STEP_COLUMNS = [*_POSITION_COLUMNS, "deadhead_km", "haul_km", "outcome", *_TIME_COLUMNS, "searches"]
_ENDPOINT_COLUMNS = ["pickup_lat", "pickup_lng", "drop_lat", "drop_lng"]
_LISTING_COLUMNS = ["category", "origin", "destination", *_ENDPOINT_COLUMNS, "price_yuan"]
_OUTCOME_NAMES = ["waited", "repositioned", "hauled", "missed", "gone", "stopped", "cancelled"]
_MODEL_CALL_COLUMNS = {
    **{"minute": pa.int64(), "request_hash": pa.string(), "text": pa.string(), "error": pa.string()},
    **dict.fromkeys(["prompt_tokens", "cached_tokens", "completion_tokens"], pa.int64()),
    **{"seconds": pa.float64(), "resends": pa.int64()},
}
_OPTION_COLUMNS = {"rank", "row", "cargo_id", "starts", "value_yuan"}
_NO_ROWS = TableRows(np.empty(0, np.int32), [])


def build_tables(
    results: Sequence[DriverResult], cargo: Cargo, get_fare_function: Callable[[int], FareFunction | None]
) -> Iterator[tuple[str, pa.Table]]:
    """Yield the name and content of each of the engine's tables and of the policies' tables.

    `get_fare_function` returns the fares of the driver with a given index, or None if they are the cargo's.
    """
    driver_ids = pa.array([result.driver_id for result in results], pa.string())

    def repeat_driver_ids(row_counts: list[int]) -> pa.Array:
        driver_indexes = np.arange(len(results), dtype=np.int32).repeat(row_counts)
        return pa.DictionaryArray.from_arrays(driver_indexes, driver_ids)

    steps = concatenate_records([result.log.steps for result in results])
    step_counts = [len(result.log.steps) for result in results]
    rows = steps["listing"]["row"]
    has_no_listing = (steps["outcome"] < Outcome.HAULED) | (rows < 0) | (rows >= len(cargo.listings))
    steps_table = pa.table(
        {
            "driver_id": repeat_driver_ids(step_counts),
            "step": np.concatenate([np.arange(count, dtype=np.int32) for count in step_counts]),
            **{name: steps[name] for name in _STEP_COLUMNS},
            "outcome": pa.DictionaryArray.from_arrays(steps["outcome"], _OUTCOME_NAMES),
            "cargo_id": cargo.table["cargo_id"].take(pa.array(rows, mask=has_no_listing)),
            "fare_yuan": np.concatenate([result.score.step_fares for result in results]),
            "cost_yuan": np.concatenate([result.score.step_costs for result in results]),
        }
    )
    yield "steps", steps_table

    hauled = np.flatnonzero(steps["outcome"] == Outcome.HAULED)
    orders = steps_table.drop_columns(["outcome", *_POSITION_COLUMNS]).take(hauled)
    loaded = np.maximum(steps["arrived"][hauled], steps["listing"]["opens"][hauled])
    orders = orders.append_column("loaded", [loaded])
    orders = orders.append_column("created", [steps["listing"]["created"][hauled]])
    optional_columns = [name for name in OPTIONAL_CARGO_SCHEMA.names if name in cargo.table.column_names]
    for name in (*_LISTING_COLUMNS, *optional_columns):
        orders = orders.append_column(name, cargo.table[name].take(rows[hauled]))
    yield "orders", orders

    fine_rows = [result.score.fine_rows for result in results]
    fine_columns = _convert_records(concatenate_records(fine_rows), cargo)
    yield "fines", pa.table({"driver_id": repeat_driver_ids(list(map(len, fine_rows))), **fine_columns})

    stops = [result.score.stops for result in results]
    if any(stop_counts := list(map(len, stops))):
        stop_columns = _convert_records(concatenate_records(stops), cargo)
        yield "stops", pa.table({"driver_id": repeat_driver_ids(stop_counts), **stop_columns})

    for name in dict.fromkeys(["model_calls", *(name for result in results for name in result.log.tables)]):
        parts = [result.log.tables.get(name, _NO_ROWS) for result in results]
        key_columns = {
            "driver_id": repeat_driver_ids([len(part.step_indexes) for part in parts]),
            "step": np.concatenate([part.step_indexes for part in parts]),
        }
        columns = key_columns | _convert_noted_rows(name, parts, cargo)
        if name == "decisions" and columns.keys() >= _OPTION_COLUMNS:
            fare_functions = [get_fare_function(result.log.driver_index) for result in results]
            columns |= _describe_option_listings(columns, parts, cargo, fare_functions)
        yield name, pa.table(columns)


def _describe_option_listings(
    options: dict[str, pa.Array],
    parts: Sequence[TableRows],
    cargo: Cargo,
    fare_functions: Sequence[FareFunction | None],
) -> dict[str, pa.Array]:
    """Return the texts of each option's listing, and the fare for claiming it when the option starts."""
    rows, minutes = np.asarray(options["row"]), np.asarray(options["starts"])
    fares = cargo.listings["price_yuan"][rows.clip(0)] if len(cargo.listings) else np.zeros(len(rows))
    indexes_by_driver = np.split(
        np.arange(len(rows)), np.cumsum([len(part.step_indexes) for part in parts[:-1]])
    )
    for get_fares, indexes in zip(fare_functions, indexes_by_driver, strict=True):
        if get_fares:
            takes = indexes[rows[indexes] >= 0]
            fares[takes] = get_fares(rows[takes], minutes[takes])
    names = [
        name for name in ("origin", "destination", "category", "notes") if name in cargo.table.column_names
    ]
    texts = {name: cargo.table[name].take(pa.array(rows, mask=rows < 0)) for name in names}
    return texts | {"fare_yuan": pa.array(fares, mask=rows < 0)}


def _convert_noted_rows(table_name: str, parts: Sequence[TableRows], cargo: Cargo) -> dict[str, pa.Array]:
    if arrays := [part.rows for part in parts if isinstance(part.rows, np.ndarray)]:
        return _convert_records(concatenate_records(arrays), cargo)
    rows = [_to_mapping(row) for part in parts for row in part.rows]
    if table_name == "model_calls":
        columns = {
            name: pa.array([row[name] for row in rows], type_) for name, type_ in _MODEL_CALL_COLUMNS.items()
        }
        calls = [
            json.dumps(row["tool_calls"], ensure_ascii=False) if "tool_calls" in row else None for row in rows
        ]
        return columns | {"tool_calls": pa.array(calls, pa.string())}
    return {name: pa.array([row[name] for row in rows]) for name in rows[0]}


def _to_mapping(row: object) -> Mapping[str, object]:
    if is_dataclass(row):
        return {field.name: getattr(row, field.name) for field in fields(row)}
    if not isinstance(row, Mapping):
        raise TypeError(f"view.note takes a dataclass, a mapping or a structured array, not {row!r}")
    return row


def _convert_records(records: np.ndarray, cargo: Cargo) -> dict[str, pa.Array]:
    """Return a structured array's fields as columns. A `row` field adds a column with the listing's id."""
    columns = {name: _convert_field(records[name]) for name in records.dtype.names or ()}
    if "row" in columns:
        columns["cargo_id"] = cargo.table["cargo_id"].take(pa.array(records["row"], mask=records["row"] < 0))
    return columns


def _convert_field(values: np.ndarray) -> pa.Array:
    if values.dtype.kind not in "SU":
        return pa.array(values)
    return pa.array(values).cast(pa.string()).dictionary_encode()
