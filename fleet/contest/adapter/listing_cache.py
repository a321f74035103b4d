"""A packed agent's knowledge of the market: the packed vocabulary, and the listings from its searches."""

from datetime import datetime
from itertools import cycle

import numpy as np
import pyarrow as pa

from fleet.contest.adapter.manifest import PackedVocabulary
from fleet.domain.cargo import CARGO_SCHEMA, Cargo
from fleet.domain.clock import NEVER, Clock
from fleet.domain.records import LISTING, CargoRecord, Listing, Vocabulary
from fleet.geo.coordinates import get_haversine_km
from fleet.policies.contest.formats import decode_cargo
from fleet.policies.contest.host import ContestJson


class ListingCache:
    """Replaces the cargo table, which the kit hides. Rows and name codes are assigned on first use."""

    def __init__(self, vocabulary: PackedVocabulary, clock: Clock) -> None:
        self._clock, self._coordinates_by_place = clock, dict(vocabulary.places)
        self._category_codes = {name: code for code, name in enumerate(vocabulary.categories)}
        self._place_codes = {name: code for code, name in enumerate(vocabulary.places)}
        self.rows_by_cargo_id: dict[str, int] = {}
        self.cargo_ids: list[str] = []
        self.listings_by_row: dict[int, Listing] = {}
        self.records_by_row: dict[int, CargoRecord] = {}

    @property
    def vocabulary(self) -> Vocabulary:
        """The names so far. The contest checks no truck length, so the only set of lengths accepts any."""
        return Vocabulary(tuple(self._category_codes), tuple(self._place_codes), ((),))

    @property
    def name_count(self) -> int:
        return len(self._category_codes) + len(self._place_codes)

    def assign_row(self, cargo_id: str) -> int:
        """Return the row of `cargo_id`, which is the next unused one if the id is new."""
        if cargo_id not in self.rows_by_cargo_id:
            self.rows_by_cargo_id[cargo_id] = len(self.cargo_ids)
            self.cargo_ids.append(cargo_id)
        return self.rows_by_cargo_id[cargo_id]

    def add_search_results(self, items: list[ContestJson]) -> np.ndarray:
        """Store the `items` that `query_cargo` returned, and return them as LISTING records."""
        rows = [self.assign_row(str(item["cargo"]["cargo_id"])) for item in items]
        for row, item in zip(rows, items, strict=True):
            if row not in self.listings_by_row:
                self.records_by_row[row] = decode_cargo(item["cargo"])
                self.listings_by_row[row] = self._build_listing(row, self.records_by_row[row])
        return np.array([self.listings_by_row[row] for row in rows], LISTING)

    def build_placeholder_cargo(self) -> Cargo:
        """Return a table with an empty listing for each name, because the parser takes names from a table."""
        categories, places = cycle(self._category_codes), cycle(self._coordinates_by_place.items())
        midnight, records = self._clock.to_datetime(0), []
        for index in range(max(len(self._category_codes), len(self._place_codes))):
            place, (lat, lng) = next(places)
            records.append(
                {"cargo_id": f" {index}", "category": next(categories)}
                | {"origin": place, "pickup_lat": lat, "pickup_lng": lng}
                | {"destination": place, "drop_lat": lat, "drop_lng": lng}
                | {"created": midnight, "removed": midnight, "haul_minutes": 0, "price_yuan": 0, "trucks": ""}
            )
        return Cargo.from_table(pa.Table.from_pylist(records, CARGO_SCHEMA), self._clock.start)

    def _build_listing(self, row: int, record: CargoRecord) -> Listing:
        pickup, drop = (record["pickup_lat"], record["pickup_lng"]), (record["drop_lat"], record["drop_lng"])
        return Listing(
            *pickup,
            *drop,
            price_yuan=record["price_yuan"],
            haul_km=float(get_haversine_km(*pickup, *drop)),
            haul_minutes=record["haul_minutes"],
            row=row,
            created=self._to_minute(record["created"], default=0),
            removed=self._to_minute(record["removed"], default=NEVER),
            opens=self._to_minute(record["opens"], default=-NEVER),
            closes=self._to_minute(record["closes"], default=NEVER),
            category=self._category_codes.setdefault(record["category"], len(self._category_codes)),
            origin=self._assign_place_code(record["origin"], pickup),
            destination=self._assign_place_code(record["destination"], drop),
            trucks=0,
        )

    def _to_minute(self, local_time: datetime | None, default: int) -> int:
        return self._clock.to_minute(local_time) if local_time else default

    def _assign_place_code(self, place: str, coordinates: tuple[float, float]) -> int:
        self._coordinates_by_place.setdefault(place, coordinates)
        return self._place_codes.setdefault(place, len(self._place_codes))
