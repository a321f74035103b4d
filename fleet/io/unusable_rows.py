"""Finding all the unusable rows of a table, in order to report or to skip them."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from fleet.core.errors import FleetError
from fleet.io.columns import InputTable, InvalidRowsError

_MAX_LISTED_ROWS = 10
_MAX_LISTED_CAUSES = 5
Result = TypeVar("Result")


def convert_usable_rows(
    table: InputTable, convert: Callable[[InputTable], Result], should_skip: bool
) -> tuple[Result, list[str]]:
    """Call `convert` again without the rows that it rejects, until it accepts the rest.

    Returns:
        The result of `convert`, and printable lines about the skipped rows.

    Raises:
        FleetError: No row is usable, or some are unusable and `should_skip` is false.
    """
    rows, causes, remaining = np.arange(len(table)), list[str](), table
    while True:
        try:
            result = convert(remaining)
            break
        except InvalidRowsError as error:
            causes.append(str(error).removeprefix(f"{table.input_file.path}, "))
            if not len(rows := np.delete(rows, error.rows)):
                raise _build_error(table, causes, rows) from None
            remaining = table.select_rows(rows)
        except FleetError:
            if should_skip or not causes:
                raise
            raise _build_error(table, causes, rows) from None
    if not causes:
        return result, []
    if not should_skip:
        raise _build_error(table, causes, rows)
    return result, [f"skipped rows: {_format_rows(table, rows)}", *(f"skipped {cause}" for cause in causes)]


def _build_error(table: InputTable, causes: list[str], usable_rows: np.ndarray) -> FleetError:
    hint = f"correct them, or set {table.input_file.option_prefix}unusable=skip"
    summary = (
        f"unusable rows: {_format_rows(table, usable_rows)}; {hint}"
        if len(usable_rows)
        else "no row is usable"
    )
    return FleetError(f"{table.input_file.path}, {'; '.join(causes[:_MAX_LISTED_CAUSES])}; {summary}")


def _format_rows(table: InputTable, usable_rows: np.ndarray) -> str:
    """Return the count and the first locations of the rows that are not among `usable_rows`."""
    rows = np.delete(np.arange(len(table)), usable_rows)
    locations = [table.locate_row(int(row)) for row in rows[:_MAX_LISTED_ROWS]]
    return f"{len(rows):,} of {len(table):,} ({', '.join(locations)}{', ...' * (len(rows) > len(locations))})"
