"""The table of places (points of interest), with integer codes for categories and brands."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from rapidfuzz import fuzz, process

from fleet.core.errors import FleetError, suggest_names
from fleet.siting.grid import get_cells, rank_descending, to_cartesian
from fleet.siting.vocabulary import get_synonyms, load_trade_words, normalize_text

TEXT_COLUMNS = ("name", "category", "brand", "district", "address")


@dataclass(frozen=True)
class PlaceTable:
    """Places in a canonical order. `lat`, `lng` and the code arrays have one element for each place."""

    table: pa.Table
    lat: np.ndarray
    lng: np.ndarray
    category_codes: np.ndarray
    """Indexes into `categories`."""
    categories: tuple[str, ...]
    brand_codes: np.ndarray
    """Indexes into `brands`, or -1 for a place without a brand."""
    brands: tuple[str, ...]

    @classmethod
    def from_table(cls, table: pa.Table) -> Self:
        """Encode a table that has `category`, `lat` and `lng`. Missing TEXT_COLUMNS are left empty."""
        columns = {"lat": table["lat"], "lng": table["lng"]}
        for name in TEXT_COLUMNS:
            column = table[name] if name in table.column_names else pa.nulls(len(table))
            columns[name] = pc.utf8_trim_whitespace(column.cast(pa.string()).fill_null(""))
        # Sorting makes the results independent of the order of the file's rows.
        sort_keys = [(name, "ascending") for name in ("lat", "lng", "category", "brand", "name")]
        table = pa.table(columns).sort_by(sort_keys)
        category_codes, categories = _encode_names(table["category"])
        brand_codes, brands = _encode_names(table["brand"])
        if brands[0] == "":
            brand_codes, brands = brand_codes - 1, brands[1:]
        lat, lng = table["lat"].to_numpy(), table["lng"].to_numpy()
        return cls(table, lat, lng, category_codes, categories, brand_codes, brands)

    def __len__(self) -> int:
        return len(self.lat)

    @cached_property
    def cells(self) -> np.ndarray:
        return get_cells(self.lat, self.lng)

    @cached_property
    def points(self) -> np.ndarray:
        """The Cartesian point of each place, in metres."""
        return to_cartesian(self.lat, self.lng)

    @cached_property
    def brand_site_counts(self) -> np.ndarray:
        return np.bincount(self.brand_codes[self.brand_codes >= 0], minlength=len(self.brands))

    @cached_property
    def brand_categories(self) -> np.ndarray:
        """The code of each brand's most frequent category."""
        pair_codes = self.brand_codes * len(self.categories) + self.category_codes
        pair_codes, counts = np.unique(pair_codes[self.brand_codes >= 0], return_counts=True)
        brand_codes, category_codes = np.divmod(pair_codes[rank_descending(counts)], len(self.categories))
        return category_codes[np.unique(brand_codes, return_index=True)[1]]

    @cached_property
    def is_informative(self) -> np.ndarray:
        """For each category, whether it is more specific than "other" or "unknown"."""
        uninformative = load_trade_words()["uninformative"]
        return np.array([normalize_text(name) not in uninformative for name in self.categories])

    def get_text(self, column: str, row: int) -> str:
        return self.table[column][int(row)].as_py()

    def get_label(self, row: int) -> str:
        """Return a place's name, or else its brand, or else its category."""
        return self.get_text("name", row) or self.get_text("brand", row) or self.get_text("category", row)

    def find_category(self, name: str | None) -> int:
        """Return the code of the category `name` or of its synonym, or raise FleetError with suggestions."""
        if not name:
            frequent_codes = np.argsort(-np.bincount(self.category_codes))[:8]
            examples = ", ".join(self.categories[code] for code in frequent_codes)
            raise FleetError(f"give category= or brand=; the commonest categories are {examples}")
        return _find_code("category", name, get_synonyms(name), self.categories)

    def find_brand(self, name: str) -> int:
        """Return the code of the brand `name`, or raise FleetError with suggestions."""
        if not self.brands:
            raise FleetError(f"brand={name} was given, but the table has no brands; give category= instead")
        return _find_code("brand", name, [normalize_text(name)], self.brands)


def _encode_names(column: pa.ChunkedArray) -> tuple[np.ndarray, tuple[str, ...]]:
    """Return a code for each row, and the most frequent spelling of each code.

    Spellings that differ only in case, accents, spacing or a final full stop have the same code.
    """
    encoded = column.combine_chunks().dictionary_encode()
    spelling_codes, spellings = encoded.indices.to_numpy(), encoded.dictionary.to_pylist()
    keys, spelling_by_key = [normalize_text(text).rstrip(".。") for text in spellings], dict[str, str]()
    for index in rank_descending(np.bincount(spelling_codes)).tolist():
        spelling_by_key.setdefault(keys[index], spellings[index] if keys[index] else "")
    code_by_key = {key: code for code, key in enumerate(sorted(spelling_by_key))}
    codes = np.array([code_by_key[key] for key in keys])[spelling_codes]
    return codes, tuple(spelling_by_key[key] for key in code_by_key)


def _find_code(option: str, query: str, normalized_forms: Sequence[str], names: Sequence[str]) -> int:
    """Return the index in `names` of the first of `normalized_forms` that occurs there."""
    code_by_name = {normalize_text(name): code for code, name in enumerate(names)}
    for form in normalized_forms:
        if form in code_by_name:
            return code_by_name[form]
    matches = process.extract(normalized_forms[0], [*code_by_name], scorer=fuzz.WRatio, score_cutoff=70)
    suggestions = " or ".join(names[code_by_name[name]] for name, _, _ in matches[:3])
    hint = f"did you mean {suggestions}?" if matches else suggest_names(query, names)
    raise FleetError(f"unknown {option} {query!r}; {hint}")
