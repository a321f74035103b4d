"""The cargo table: every listing of a run. Policies see it only through searches."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fleet.core.errors import FleetError
from fleet.domain.clock import DAY_MINUTES, NEVER
from fleet.domain.notes import NOTE_EFFECT, PROPERTIES, encode_properties
from fleet.domain.records import LISTING, CargoRecord, Listing, Vocabulary
from fleet.domain.world_settings import WorldSettings
from fleet.geo.coordinates import get_haversine_km

_DICTIONARY = pa.dictionary(pa.int32(), pa.string())
_UNIX_EPOCH = date(1970, 1, 1)
_MAX_OUTLIER_SHARE = 0.2  # of all listings, at either end of a table's dates
_MAX_TRAILING_DAYS = 7  # a listing that is created later than this after the last busy day is an outlier
_COPY_BLOCK_ROWS = 8192  # few enough to stay in the processor's cache while each field is written

CARGO_SCHEMA = pa.schema(
    [
        ("cargo_id", pa.string()),
        ("created", pa.timestamp("s")),
        ("removed", pa.timestamp("s")),
        ("category", _DICTIONARY),
        ("origin", _DICTIONARY),
        ("pickup_lat", pa.float64()),
        ("pickup_lng", pa.float64()),
        ("destination", _DICTIONARY),
        ("drop_lat", pa.float64()),
        ("drop_lng", pa.float64()),
        ("opens", pa.timestamp("s")),
        ("closes", pa.timestamp("s")),
        ("haul_minutes", pa.int32()),
        ("price_yuan", pa.float64()),
        ("trucks", _DICTIONARY),  # lengths in metres, such as "4.2,5"; "" accepts any truck
    ]
)
"""The table that every reader and generator produces. Only `opens` and `closes` may be null."""

OPTIONAL_CARGO_SCHEMA = pa.schema(
    [
        ("equipment", _DICTIONARY),  # accepted trailer types, such as "reefer,van"; "" accepts any
        ("weight_kg", pa.float64()),
        ("deadline", pa.timestamp("s")),
        ("road_km", pa.float64()),
        ("notes", _DICTIONARY),
        ("note_minutes", pa.int32()),
        ("note_cost", pa.float64()),
        ("note_cancellation", pa.float64()),  # a probability
        ("note_properties", _DICTIONARY),  # such as "fragile,dirty"
    ]
)
"""The columns that a cargo table may also have. Those that are not text may be null."""
NOTE_EFFECT_COLUMNS = ("note_minutes", "note_cost", "note_cancellation", "note_properties")
"""The true effect of each listing's note, in the order of NOTE_EFFECT's fields. No policy may see these."""


@dataclass(frozen=True)
class Cargo:
    """A cargo table, with the same rows as LISTING records whose minutes count from `start`."""

    table: pa.Table
    listings: np.ndarray
    vocabulary: Vocabulary
    start: date
    list_prices: np.ndarray | None = None
    """The prices before an intervention's subsidy or commission, if one has changed them."""

    @classmethod
    def from_table(cls, table: pa.Table, start: date | None = None) -> Self:
        """Convert a table in CARGO_SCHEMA. `start` defaults to the table's first busy day."""
        table = table.unify_dictionaries().combine_chunks()
        start = start or _find_start_date(table)
        coordinates = ("pickup_lat", "pickup_lng", "drop_lat", "drop_lng")
        columns = {name: table[name].to_numpy() for name in (*coordinates, "price_yuan", "haul_minutes")}
        columns["haul_km"] = get_haversine_km(*(columns[name] for name in coordinates))
        columns["row"] = np.arange(len(table))
        for name, null_minute in (("created", 0), ("removed", 0), ("opens", -NEVER), ("closes", NEVER)):
            columns[name] = _to_minutes(table[name], start, null_minute)
        categories, places = dict[str, int](), dict[str, int]()
        for name, codes in (("category", categories), ("origin", places), ("destination", places)):
            columns[name] = _encode_texts(table[name], codes)
        if "road_km" in table.column_names:
            columns["road_km"] = table["road_km"].fill_null(0).to_numpy()
        if "deadline" in table.column_names:
            columns["deadline"] = _to_minutes(table["deadline"], start, NEVER)
        notes = {"": 0}
        if "notes" in table.column_names:
            columns["notes"] = _encode_texts(table["notes"], notes)
        columns["trucks"], requirements = _encode_requirements(table)
        vocabulary = replace(
            requirements, categories=tuple(categories), places=tuple(places), notes=tuple(notes)
        )
        return cls(table, _pack_listings(columns), vocabulary, start)

    @property
    def place_names(self) -> tuple[str, ...]:
        return self.vocabulary.places

    @property
    def has_note_effects(self) -> bool:
        return not set(NOTE_EFFECT_COLUMNS).isdisjoint(self.table.column_names)

    def check_note_effects(self, world: WorldSettings) -> None:
        """Raise FleetError if the listings have note effects that `world` cannot apply."""
        if world.is_lenient and self.has_note_effects:
            raise FleetError("world=contest follows the kit, where notes have no effects; use world=private")

    def read_note_effects(self) -> np.ndarray:
        """Return each listing's NOTE_EFFECT record. An absent column or a null means no effect."""
        effects = np.zeros(len(self.table), NOTE_EFFECT)
        for field, name in zip(NOTE_EFFECT.names or (), NOTE_EFFECT_COLUMNS, strict=True):
            if name in self.table.column_names:
                column = self.table[name]
                effects[field] = _encode_masks(column) if field == "properties" else column.fill_null(0)
        return effects

    def count_days(self) -> int:
        """Return the number of days from `start` to the last day of listings, ignoring outliers.

        The result is at least 1. It includes the day on which the median listing can be loaded, because a
        snapshot of a load board lists on one day the loads of later ones.
        """
        created = self.listings["created"]
        days, counts = np.unique(created // DAY_MINUTES, return_counts=True)
        last_busy_day = -_find_first_busy_day(-days[::-1], counts[::-1])
        last_day = days[days <= last_busy_day + _MAX_TRAILING_DAYS][-1]
        median_load_day = np.median(np.maximum(created, self.listings["opens"])) // DAY_MINUTES
        return int(max(last_day, median_load_day, 0)) + 1

    def sum_place_coordinates(self) -> np.ndarray:
        """Return three rows by place: its count of pickups and drops, and their sums of `lat` and `lng`."""
        sums = np.zeros((3, len(self.place_names)))
        for field, end in (("origin", "pickup"), ("destination", "drop")):
            for index, weights in enumerate((None, self.listings[f"{end}_lat"], self.listings[f"{end}_lng"])):
                sums[index] += np.bincount(self.listings[field], weights, len(self.place_names))
        return sums

    def find_rows(self, cargo_ids: list[str]) -> list[int | None]:
        """Return the row of each id, or None for an id that the table does not have."""
        if not cargo_ids:
            return []
        rows = np.flatnonzero(pc.is_in(self.table["cargo_id"], pa.array(cargo_ids, pa.string())).to_numpy())
        rows_by_id = dict(zip(self.get_ids(rows), rows.tolist(), strict=True))
        return [rows_by_id.get(cargo_id) for cargo_id in cargo_ids]

    def get_ids(self, rows: Sequence[int] | np.ndarray) -> list[str]:
        return self.table["cargo_id"].take(np.asarray(rows, np.int64)).to_pylist()

    def get_records(self, rows: Sequence[int] | np.ndarray) -> list[CargoRecord]:
        """Return what a driver may know of each of `rows`, which excludes the effect of its note."""
        names = [name for name in self.table.column_names if name not in NOTE_EFFECT_COLUMNS]
        return self.table.select(names).take(np.asarray(rows, np.int64)).to_pylist()


def _find_start_date(table: pa.Table) -> date:
    days, counts = np.unique(_to_minutes(table["created"], _UNIX_EPOCH, 0) // DAY_MINUTES, return_counts=True)
    return _UNIX_EPOCH + timedelta(days=_find_first_busy_day(days, counts))


def _find_first_busy_day(days: np.ndarray, counts: np.ndarray) -> int:
    """Return the first of the ascending `days` that is no outlier, given their `counts` of listings.

    Leading days are outliers if, with the empty days after them, they average under a tenth of a typical
    day's listings. The typical day is a quantile over listings, as outliers may occupy most of the days.
    """
    max_outlier_count, sorted_counts = _MAX_OUTLIER_SHARE * counts.sum(), np.sort(counts)
    typical_count = sorted_counts[np.searchsorted(sorted_counts.cumsum(), max_outlier_count)]
    skipped_counts = counts.cumsum() - counts
    deficits = (days - days[0]) * (typical_count / 10) - skipped_counts
    return int(days[np.argmax(deficits[skipped_counts <= max_outlier_count])])


def _to_minutes(timestamps: pa.ChunkedArray, start: date, null_minute: int) -> np.ndarray:
    start_minute = (start - _UNIX_EPOCH).days * DAY_MINUTES
    seconds = timestamps.cast(pa.int64()).fill_null((start_minute + null_minute) * 60).to_numpy()
    return np.clip(seconds // 60 - start_minute, -NEVER, NEVER)


def _encode_texts(texts: pa.ChunkedArray, codes: dict[str, int]) -> np.ndarray:
    """Return the code of each text in a dictionary column, and add new texts to `codes`."""
    column = texts.combine_chunks()
    new_codes = [codes.setdefault(text, len(codes)) for text in column.dictionary.to_pylist()]
    return np.array(new_codes, np.int32)[column.indices.to_numpy()]


def _encode_masks(property_lists: pa.ChunkedArray) -> np.ndarray:
    """Return the mask of each comma-separated list of properties."""
    codes = dict[str, int]()
    indexes = _encode_texts(property_lists, codes)
    masks = [encode_properties(name for name in PROPERTIES if name in text.split(",")) for text in codes]
    return np.array(masks)[indexes]


def _encode_requirements(table: pa.Table) -> tuple[np.ndarray, Vocabulary]:
    """Number the distinct combinations of truck lengths, equipment and weight, and describe each."""
    length_codes, equipment_codes = dict[str, int](), dict[str, int]()
    codes = _encode_texts(table["trucks"], length_codes)
    lengths = [tuple(float(length) for length in text.split(",") if length) for text in length_codes]
    if not {"equipment", "weight_kg"}.intersection(table.column_names):
        return codes, Vocabulary(trucks=tuple(lengths))
    equipment_indexes, weights_kg = np.zeros(len(table), np.int32), np.zeros(len(table))
    if "equipment" in table.column_names:
        equipment_indexes = _encode_texts(table["equipment"], equipment_codes)
    if "weight_kg" in table.column_names:
        weights_kg = table["weight_kg"].fill_null(0).to_numpy()
    equipment = [tuple(filter(None, text.split(","))) for text in equipment_codes or [""]]
    weight_indexes = np.unique(weights_kg, return_inverse=True)[1]
    keys = (weight_indexes * len(equipment) + equipment_indexes) * len(lengths) + codes
    _, first_rows, requirement_codes = np.unique(keys, return_index=True, return_inverse=True)
    return requirement_codes, Vocabulary(
        trucks=tuple(lengths[index] for index in codes[first_rows]),
        equipment=tuple(equipment[index] for index in equipment_indexes[first_rows]),
        weights_kg=tuple(weights_kg[first_rows].tolist()),
    )


def _pack_listings(columns: dict[str, np.ndarray]) -> np.ndarray:
    listings = np.empty(len(columns["row"]), LISTING)
    for first_row in range(0, len(listings), _COPY_BLOCK_ROWS):
        block = slice(first_row, first_row + _COPY_BLOCK_ROWS)
        for name, default in Listing._field_defaults.items():
            listings[name][block] = default
        for name, column in columns.items():
            listings[name][block] = column[block]
    return listings
