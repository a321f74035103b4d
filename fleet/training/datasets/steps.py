"""Builds the Parquet part of a dataset, which has a row for each step. docs/datasets.md has its columns."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fleet.domain.clock import DAY_MINUTES
from fleet.generators.notes import Split
from fleet.storage.run_directory import RunDirectory
from fleet.training.datasets.rewards import ScoredSteps
from fleet.training.datasets.splits import FamilyIndex, SourceRun

_LISTING_COLUMNS = {name: name for name in ("category", "origin", "destination")}
_OPTION_TEXT_COLUMNS = {"kind": "kind", "cargo_id": "cargo_id", **_LISTING_COLUMNS}
_OPTION_FLOAT_COLUMNS = {
    **{"lat": "lat", "lng": "lng", "fare": "fare_yuan", "net": "net_yuan", "fine": "fine_yuan"},
    **{
        "value": "value_yuan",
        "time_value": "time_yuan",
        "place_value": "place_yuan",
        "duty_value": "duty_yuan",
    },
}
"""The keys are the dataset's names, and the values are those of the `decisions` table."""
_PLANNER_COLUMNS = {"rank", "kind", "starts", "ends", "net_yuan", "fine_yuan", "value_yuan"}
_MONEY_DECIMALS = 8
_ACTIONS_BY_OUTCOME = {"waited": "wait", "repositioned": "reposition"}


def read_planner_decisions(run: RunDirectory) -> pa.Table | None:
    """Return the `decisions` table, or None if the run has none or a user's policy chose its columns."""
    if not run.contains_file("decisions.parquet"):
        return None
    decisions = run.read_table("decisions")
    return decisions if _PLANNER_COLUMNS.issubset(decisions.column_names) else None


def build_step_table(
    run: SourceRun, steps: ScoredSteps, decisions: pa.Table | None, families: FamilyIndex, split: Split
) -> pa.Table:
    """Return the rows of `run`. Its schema is the same for every run, policy and currency.

    Args:
        run: The run.
        steps: Its steps.
        decisions: The options of its steps, if it has any.
        families: Decides which notes the rows may contain.
        split: The split of the run's seed.
    """
    table, directory = steps.table, run.directory
    horizon = directory.read_summary()["days"] * DAY_MINUTES
    observation = {
        "minute": table["began"],
        "remaining_minutes": pa.array(np.maximum(horizon - table["began"].to_numpy(), 0), pa.int32()),
        "lat": table["from_lat"],
        "lng": table["from_lng"],
        "net": pa.array(steps.earlier_nets.round(_MONEY_DECIMALS)),
    }
    options, chosen_values, best_values = _build_options(steps, decisions, families, split)
    columns = {
        "run": pa.repeat(pa.scalar(str(directory)), len(table)),
        "seed": pa.repeat(pa.scalar(run.seed, pa.int64()), len(table)),
        "driver_id": table["driver_id"].cast(pa.string()),
        "policy": pa.array([driver["policy"] for driver in steps.drivers]).take(steps.driver_indexes),
        "step": table["step"],
        "observation": _build_struct(observation),
        "options": options,
        "action": _build_actions(directory, steps, families, split),
        "outcome": table["outcome"].cast(pa.string()),
        "chosen_value": chosen_values,
        "best_value": best_values,
        "currency": pa.repeat(pa.scalar(directory.read_currency()), len(table)),
        "fare": table["fare_yuan"],
        "cost": pa.array(steps.costs),
        "fine": pa.array(steps.fines, pa.float64()),
        "reward": pa.array(steps.rewards.round(_MONEY_DECIMALS)),
        "return": pa.array(steps.returns.round(_MONEY_DECIMALS)),
        "done": pa.array(steps.is_last),
    }
    return pa.table(columns)


def _build_actions(run: RunDirectory, steps: ScoredSteps, families: FamilyIndex, split: Split) -> pa.Array:
    table, orders = steps.table, run.read_table("orders")
    order_indexes = np.full(len(table), -1)
    order_indexes[steps.find_rows(orders)] = np.arange(len(orders))
    step_orders = orders.take(pa.array(order_indexes, mask=order_indexes < 0))
    outcome_indexes = pc.index_in(table["outcome"].cast(pa.string()), pa.array(list(_ACTIONS_BY_OUTCOME)))
    fields = {
        "kind": pa.array(list(_ACTIONS_BY_OUTCOME.values())).take(outcome_indexes).fill_null("take"),
        "cargo_id": table["cargo_id"].cast(pa.string()),
        **_select_columns(step_orders, _LISTING_COLUMNS, pa.string()),
        **_filter_notes(step_orders, families, split),
        "starts": table["acted"],
        "ends": table["ended"],
        "lat": table["to_lat"],
        "lng": table["to_lng"],
        **{name: table[name] for name in ("deadhead_km", "haul_km", "searches")},
    }
    return _build_struct(fields)


def _build_options(
    steps: ScoredSteps, decisions: pa.Table | None, families: FamilyIndex, split: Split
) -> tuple[pa.Array, pa.Array, pa.Array]:
    """Return each step's list of options, the value of the first, which was chosen, and the highest value."""
    rows = steps.find_rows(decisions) if decisions else np.empty(0, int)
    decisions, rows = (decisions.filter(rows >= 0), rows[rows >= 0]) if decisions else (pa.table({}), rows)
    fields = {
        **_select_columns(decisions, _OPTION_TEXT_COLUMNS, pa.string()),
        **_filter_notes(decisions, families, split),
        **_select_columns(decisions, {"starts": "starts", "ends": "ends"}, pa.int32()),
        **_select_columns(decisions, _OPTION_FLOAT_COLUMNS, pa.float32()),
    }
    offsets = np.searchsorted(rows, np.arange(len(steps.table) + 1))
    has_options, values = np.diff(offsets) > 0, np.asarray(fields["value"])
    chosen_values, best_values = np.zeros((2, len(steps.table)), np.float32)
    chosen_values[has_options] = values[offsets[:-1][has_options]]
    best_values[has_options] = np.maximum.reduceat(values, offsets[:-1][has_options])
    options = pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), _build_struct(fields))
    return options, pa.array(chosen_values, mask=~has_options), pa.array(best_values, mask=~has_options)


def _filter_notes(listings: pa.Table, families: FamilyIndex, split: Split) -> dict[str, pa.Array]:
    """Return the notes and their families. Both are null for a family of another split."""
    notes = _select_columns(listings, {"notes": "notes"}, pa.string())["notes"]
    family_names = {
        text: family.name
        for text in notes.unique().drop_null().to_pylist()
        if (family := families.find_family(text)) and family.split == split
    }
    texts = pa.array(list(family_names), pa.string())
    indexes = pc.index_in(notes, texts)
    return {
        "notes": texts.take(indexes),
        "family": pa.array(list(family_names.values()), pa.string()).take(indexes),
        "notes_withheld": pc.and_(pc.not_equal(notes.fill_null(""), ""), indexes.is_null()),
    }


def _select_columns(table: pa.Table, names: dict[str, str], type_: pa.DataType) -> dict[str, pa.Array]:
    """Return the columns that the values of `names` name, under its keys. An absent column is all null."""
    return {
        name: table[source].cast(type_) if source in table.column_names else pa.nulls(len(table), type_)
        for name, source in names.items()
    }


def _build_struct(fields: dict[str, pa.Array]) -> pa.Array:
    arrays = [
        array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array for array in fields.values()
    ]
    return pa.StructArray.from_arrays(arrays, list(fields))
