"""Validates a user's table: rejects what cannot be reviewed, and records what is dropped or unusual."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fleet.core.errors import FleetError
from fleet.io.columns import InputTable
from fleet.io.tables import open_table
from fleet.review.data.panel_index import PanelIndex
from fleet.review.data.totals import (
    drop_labelled_rows,
    find_total_labels,
    find_total_units,
    read_groupings,
    select_rows,
)
from fleet.review.data.treatment import read_treatment
from fleet.review.imputation import compute_outlier_excess
from fleet.review.panel import NEVER, Panel, to_log_scale
from fleet.review.request import Request
from fleet.review.stored_schema import stored_dataclass

_LATE_CONTROL_COUNT = 5
_MAX_EXAMPLES = 3


@stored_dataclass("kind", "count", "examples")
class DataNote:
    """Something that validation found in the data or did to it. The report must state each note."""

    kind: str
    """A key under `risks:` in the report's phrases."""
    count: int = 0
    examples: tuple[str, ...] = ()


@stored_dataclass("panel", "rows", "notes", "outliers", "candidates", "every_row")
class ValidatedPanel:
    """The comparable part of a user's table, before outliers are handled."""

    panel: Panel
    row_count: int
    notes: tuple[DataNote, ...]
    outliers: DataNote
    other_controls_panel: Panel | None
    """The treated units with the untreated units that are not in `controls=`."""
    unbalanced_panel: Panel | None
    """If there are two periods, the panel that includes the units that were observed in only one."""


def open_panel_table(request: Request) -> InputTable:
    return open_table(str(request.panel), request, expected_names=request.named_columns)


def validate_panel(request: Request) -> ValidatedPanel:
    """Read the table `request.panel`, and select the units and periods that can be compared.

    Raises:
        FleetError: The table or an option is invalid, or there is no treated unit or control to compare.
    """
    table = open_panel_table(request)
    index, total_units, total_periods = index_without_totals(table, request)
    request = request.model_copy(update={"exclude": tuple(set(request.exclude).difference(total_units))})
    panel, notes = _read_panel(index, request)
    notes += [_build_note("total_units", total_units), _build_note("total_periods", total_periods)]
    panel, other_controls = _apply_options(panel, index, request)
    _validate_treated_group(panel, request)
    notes.append(_build_note("always_treated", panel.get_unit_names(panel.starts == 0)))
    panel = panel.select_units(panel.starts != 0)
    if not panel.control_count:
        cutoff = _choose_control_cutoff(panel)
        cutoff_period = panel.periods[cutoff]
        panel = panel.select_periods(np.arange(len(panel.periods)) < cutoff)
        notes.append(DataNote("last_as_controls", panel.control_count, (cutoff_period,)))

    if (comparable := panel.drop_incomparable()) is None:
        raise FleetError(
            f"outcome={request.outcome} has too many gaps: a treated unit and a control must each have a "
            "value before and after the start, in the same periods"
        )
    dropped_units = panel.get_unit_names(~np.isin(panel.units, comparable.units))
    breaks = [index.periods[period] for period in index.period_format.find_calendar_breaks(index.period_keys)]
    notes += [
        _build_note("dropped_units", dropped_units),
        _build_note("dropped_periods", [name for name in panel.periods if name not in comparable.periods]),
        _build_cell_note("gaps", comparable, comparable.is_missing),
        _build_note("calendar_breaks", [period for period in breaks if period in comparable.periods[1:]]),
    ]
    outliers = _build_cell_note("outliers", comparable, compute_outlier_excess(comparable) != 0)
    unbalanced = panel if len(panel.periods) == 2 and dropped_units else None
    reported = tuple(note for note in notes if note.count)
    return ValidatedPanel(comparable, len(table), reported, outliers, other_controls, unbalanced)


def index_without_totals(table: InputTable, request: Request) -> tuple[PanelIndex, list[str], list[str]]:
    """Return the index of the rows that are not totals, and the unit and period labels of those that are.

    A unit that `treated_units=` or `controls=` names is never a total.
    """
    unit, time = table.require_column(str(request.unit)), table.require_column(str(request.time))
    real_units = [*request.treated_units, *request.controls]
    # Labelled totals are dropped before indexing, because their other cells are often empty.
    total_units = [label for label in find_total_labels(table, unit) if label not in real_units]
    table = drop_labelled_rows(table, unit, total_units)
    total_periods = find_total_labels(table, time)
    table = drop_labelled_rows(table, time, total_periods)
    if not len(table):
        raise table.input_file.build_error(f"every row is a total, by its {unit} or its {time}")
    index = PanelIndex(table, request)
    first_rows = np.sort(np.unique(index.row_units, return_index=True)[1])
    file_order, groupings = index.row_units[first_rows], read_groupings(table, unit, first_rows)
    names, outcome = np.array(index.units)[file_order], index.read_matrix(index.outcome_column)[file_order]
    is_total = find_total_units(names.tolist(), outcome, groupings) & ~np.isin(names, real_units)
    if is_total.any():
        index = PanelIndex(select_rows(table, ~np.isin(index.row_units, file_order[is_total])), request)
    return index, sorted([*total_units, *names[is_total].tolist()]), total_periods


def _read_panel(index: PanelIndex, request: Request) -> tuple[Panel, list[DataNote]]:
    """Return the whole table as a panel, with notes on duplicate rows and on treatments that end."""
    table, column = index.table, index.outcome_column
    outcome = index.read_matrix(column)
    table.reject_rows(np.abs(table.read_numbers(column)) > 1e18, column, "is too large to analyse")
    starts, ends = read_treatment(index, request)
    parts = {name: index.read_matrix(name) for name in request.parts}
    predictors = {name: index.read_matrix(name) for name in request.predictors}
    segments = {name: index.read_unit_labels(table.require_column(name)) for name in request.segments}
    panel = Panel(index.units, index.periods, outcome, starts, parts, predictors, segments)
    is_repeated = np.bincount(index.row_cells, minlength=outcome.size).reshape(outcome.shape) > 1
    kind = "repeated_rows" if request.duplicates == "stop" else "combined_rows"
    notes = [_build_cell_note(kind, panel, is_repeated)]
    notes.append(_build_note("switched_off", panel.get_unit_names(ends < NEVER)))
    # A treatment's carry-over is unknown, so the periods after its end are neither treated nor untreated.
    return panel.drop_cells(np.arange(len(index.periods)) >= ends[:, None]), notes


def _apply_options(panel: Panel, index: PanelIndex, request: Request) -> tuple[Panel, Panel | None]:
    """Apply controls=, exclude=, since=, until= and scale=. Also return the panel of the other controls."""
    is_named = index.get_unit_mask(request.controls, "controls")
    if treated_controls := panel.get_unit_names(is_named & panel.is_treated):
        raise FleetError(f"controls: {treated_controls[0]!r} is treated")
    is_included = ~index.get_unit_mask(request.exclude, "exclude")
    is_other = is_included & ~panel.is_treated & ~is_named & is_named.any()
    first_key = index.parse_period(request.since, "since") if request.since else -np.inf
    last_key = index.parse_period(request.until, "until") if request.until else np.inf
    if not (window := (index.period_keys >= first_key) & (index.period_keys <= last_key)).any():
        raise FleetError(f"since= and until= leave no period of {index.periods[0]} to {index.periods[-1]}")
    if request.scale == "log":
        is_invalid = ((panel.outcome <= 0) & is_included[:, None] & window).ravel()[index.row_cells]
        index.table.reject_rows(is_invalid, index.outcome_column, "must be above zero for scale=log")
        panel = replace(panel, outcome=to_log_scale(panel.outcome))
    other_controls = panel.select_units(is_included & (is_other | panel.is_treated)).select_periods(window)
    panel = panel.select_units(is_included & ~is_other).select_periods(window)
    return panel, other_controls if is_other.any() else None


def _validate_treated_group(panel: Panel, request: Request) -> None:
    """Raise FleetError unless a treated unit has a value from before its start."""
    if not panel.treated_count:
        raise FleetError(f"no unit is treated by the last period, {panel.periods[-1]}")
    if panel.is_missing.all():
        raise FleetError(f"outcome={request.outcome} is empty in every row that is used")
    if panel.is_missing[panel.is_treated[:, None] & ~panel.is_post].all():
        message = "no period before treatment: no treated unit has a value from before its start"
        hint = f"; if {request.treated} marks the group, add start="
        raise FleetError(message + hint if request.treated and not request.start else message)


def _choose_control_cutoff(panel: Panel) -> int:
    """Return the period index at which to end `panel`, so that its last units to start become controls."""
    if len(panel.cohorts) == 1:
        raise FleetError(
            f"no control group: every unit is treated from {panel.periods[panel.first_start]} or earlier, so "
            "the effect cannot be separated from the trend; add untreated units"
        )
    late_start = np.sort(panel.starts)[-min(_LATE_CONTROL_COUNT, len(panel.units) // 2)]
    return int(max(late_start, panel.cohorts[1]))


def _build_note(kind: str, cases: Sequence[str]) -> DataNote:
    return DataNote(kind, len(cases), tuple(cases[:_MAX_EXAMPLES]))


def _build_cell_note(kind: str, panel: Panel, mask: np.ndarray) -> DataNote:
    cells = np.argwhere(mask)[:_MAX_EXAMPLES]
    return DataNote(kind, int(mask.sum()), tuple(f"{panel.units[i]} @ {panel.periods[j]}" for i, j in cells))
