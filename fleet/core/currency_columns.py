"""Converts the names of money columns: `fare_yuan` in the code is `fare_usd` in the files of a dollar run."""

import pyarrow as pa

_INTERNAL_UNIT = "yuan"


def to_stored_name(column_name: str, currency: str) -> str:
    """Return the name under which a run in `currency`, an ISO code, stores a column."""
    return _replace_word(column_name, _INTERNAL_UNIT, _get_stored_unit(currency))


def to_internal_name(column_name: str, currency: str) -> str:
    """Return the name that the code uses for a column that a run in `currency` stored."""
    return _replace_word(column_name, _get_stored_unit(currency), _INTERNAL_UNIT)


def rename_columns(table: pa.Table, new_names: list[str]) -> pa.Table:
    """Return `table` with `new_names`. A column keeps its name if another column already has the new one."""
    old_names = table.column_names
    pairs = zip(old_names, new_names, strict=True)
    return table.rename_columns([old if new in old_names else new for old, new in pairs])


def _get_stored_unit(currency: str) -> str:
    return _INTERNAL_UNIT if currency == "CNY" else currency.lower()


def _replace_word(column_name: str, old_word: str, new_word: str) -> str:
    return "_".join(new_word if word == old_word else word for word in column_name.split("_"))
