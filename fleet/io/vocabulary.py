"""The field names, units and markers that users' files contain, loaded from vocabulary.toml."""

import re
import tomllib
import unicodedata
from functools import lru_cache
from pathlib import Path

_VOCABULARY = tomllib.loads(Path(__file__).with_name("vocabulary.toml").read_text("utf-8"))
NULL_MARKERS: list[str] = _VOCABULARY["null_markers"]
TOTAL_LABELS: list[str] = _VOCABULARY["total_labels"]
MONTH_PREFIXES: list[str] = _VOCABULARY["month_prefixes"]
ANY_TRUCK_MARKERS: list[str] = _VOCABULARY["any_truck_markers"]
UNKNOWN_MEASURE_PATTERN: str = _VOCABULARY["unknown_measure_pattern"]
DECIMAL_POINT_COUNTRIES: list[str] = _VOCABULARY["decimal_point_countries"]
CURRENCY_SYMBOLS: dict[str, list[str]] = _VOCABULARY["currency_symbols"]
UNITS: dict[str, dict[str, str]] = {
    dimension: {spelling: unit for unit, spellings in units.items() for spelling in spellings}
    for dimension, units in _VOCABULARY["units"].items()
}
"""For each dimension, the unit that each spelling means."""
UNIT_SPELLINGS: dict[str, list[str]] = _VOCABULARY["unit_spellings"]
SIMILAR_NAME_PATTERNS: dict[str, str] = _VOCABULARY["similar_name_patterns"]
EXPECTED_COLUMNS: dict[str, str] = _VOCABULARY["expected_columns"]
TRIGGER_EVENT_KEYS: list[str] = _VOCABULARY["trigger"]["event_keys"]
TRIGGER_EVENT_PATTERN: str = _VOCABULARY["trigger"]["event_pattern"]
TRIGGER_FIELDS_BY_ALIAS: dict[str, str] = _VOCABULARY["trigger"]["fields_by_alias"]


@lru_cache(4096)
def normalize_name(name: str) -> str:
    """Remove case, spaces and punctuation, so that `Start Lat`, `startLat` and `start.lat` are equal."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold())


def get_field_aliases(record_type: str) -> dict[str, list[str]]:
    """Return the accepted column names for each field of "cargo", "drivers" or "preferences" records.

    Each list starts with the field's own name, and includes names that end in its unit, such as `车长(米)`.
    """
    field_aliases = {}
    for field, aliases in _VOCABULARY["aliases"][record_type].items():
        units = UNIT_SPELLINGS.get(_VOCABULARY["field_units"].get(field), ())
        field_aliases[field] = [name + unit for unit in ("", *units) for name in (field, *aliases)]
    return field_aliases
