"""Order filters, which select the orders that a rule counts."""

from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from fleet.core.jit import Record, jitable
from fleet.core.validation import FrozenModel
from fleet.domain.notes import Property, encode_properties
from fleet.domain.records import WEIGHT_TOLERANCE_KG, Outcome, Vocabulary
from fleet.preferences.rules import region_grid

_RANGE_TEMPLATES = {
    "haul_km": "a haul {} km",
    "pickup_km": "a drive to the pickup {} km",
    "haul_minutes": "a haul {} minutes",
    "price_yuan": "a fare {} yuan",
    "yuan_per_km": "a fare {} yuan a km",
}
"""Each `Range` field of an `OrderFilter` that kernels compare, with the template that describes it."""
ORDER_FILTER = np.dtype(
    [
        *((name, [("over", "f8"), ("under", "f8")]) for name in _RANGE_TEMPLATES),
        ("filter_index", "i8"),  # the filter's row in the ledger's `name_flags`
        ("row", "i8"),  # the row of `cargo_id`, or ANY_ROW, or NO_ROW if the market lacks that id
        ("needs_both_ends", "i8"),
        ("negate", "i8"),
        ("properties", "i8"),  # a mask
        ("grid", [(name, "f8") for name in region_grid.Bounds._fields]),
        ("grid_offset", "i8"),  # the index of the grid's first cell in the filter's name flags
    ]
)
ANY_ROW, NO_ROW = -1, -2
CATEGORY, ORIGIN, DESTINATION, EXCEPTED, UNDECIDED, TRUCK = 1, 2, 4, 8, 16, 32
"""The bits of `name_flags`. A place whose name is UNDECIDED also has the bits of its grid cell."""


def is_default(value: object) -> bool:
    """Return whether a field is unset. Stored rules omit such a field if release 0.1.0 lacks it."""
    return value in (None, ())


class Range(FrozenModel):
    """An open interval: a value that equals a bound does not match."""

    over: float | None = None
    under: float | None = None

    def __str__(self) -> str:
        return " and ".join(f"{name} {bound:g}" for name, bound in self if bound is not None)


class OrderFilter(FrozenModel):
    """Matches an order that meets every condition that is set. With no condition, it matches all orders."""

    categories: tuple[str, ...] = ()
    """Category names, exactly as the market spells them."""
    regions: tuple[str, ...] = ()
    """Substrings of a listing's place names."""
    ends: Literal["either", "pickup", "drop", "both"] = "either"
    """The end of the haul that must be in one of `regions`."""
    to_regions: tuple[str, ...] = ()
    """For a route: the drop is in one of these, and the pickup is in one of `regions`."""
    except_regions: tuple[str, ...] = ()
    """A place in one of these does not count as being in `regions` or `to_regions`."""
    by_coordinates: tuple[str, ...] = Field((), exclude_if=is_default)
    """The regions that are the gazetteer's full names. Coordinates decide where a place name does not."""
    haul_km: Range | None = None
    pickup_km: Range | None = None
    haul_minutes: Range | None = None
    price_yuan: Range | None = None
    yuan_per_km: Range | None = None
    weight_kg: Range | None = Field(None, exclude_if=is_default)
    """A listing that states no weight does not match."""
    equipment: tuple[str, ...] = Field((), exclude_if=is_default)
    """Matches a listing that needs one of these trailer types, or with `negate`, that accepts one."""
    properties: tuple[Property, ...] = Field((), exclude_if=is_default)
    """Matches a load that has any of these. Before the haul, only the listing's note hints at them."""
    cargo_id: str | None = None
    negate: bool = False
    """Match the orders that do not meet the conditions, as the fine of an allowlist does."""

    @model_validator(mode="after")
    def _validate_regions(self) -> Self:
        if self.to_regions and not (self.regions and self.ends == "pickup"):
            raise ValueError("to_regions needs regions, with ends: pickup")
        if self.except_regions and not self.regions:
            raise ValueError("except_regions needs regions")
        return self

    def __str__(self) -> str:
        ends = {"either": "pickup or drop", "both": "pickup and drop"}.get(self.ends, self.ends)
        parts = [f"category {' or '.join(self.categories)}"] if self.categories else []
        parts += [f"{ends} in {' or '.join(self.regions)}"] if self.regions else []
        parts += [f"drop in {' or '.join(self.to_regions)}"] if self.to_regions else []
        if self.except_regions:
            parts[-1] += f" (but not {' or '.join(self.except_regions)})"
        templates = _RANGE_TEMPLATES | {"weight_kg": "a weight {} kg"}
        parts += [templates[name].format(value) for name, value in self if isinstance(value, Range)]
        parts += [f"equipment {' or '.join(self.equipment)}"] if self.equipment else []
        parts += [f"a {' or '.join(self.properties)} load"] if self.properties else []
        parts += [f"id {self.cargo_id}"] if self.cargo_id else []
        if not parts:
            return "orders"
        return f"orders {'other than those with' if self.negate else 'with'} {' and '.join(parts)}"

    def fill_record(
        self, record: np.void, filter_index: int, vocabulary: Vocabulary, rows_by_cargo_id: dict[str, int]
    ) -> None:
        """Write the filter to an ORDER_FILTER record. `filter_index` is the row of its name flags."""
        for name in _RANGE_TEMPLATES:
            over, under = (bounds.over, bounds.under) if (bounds := getattr(self, name)) else (None, None)
            record[name] = -np.inf if over is None else over, np.inf if under is None else under
        record["filter_index"], record["negate"] = filter_index, self.negate
        record["row"] = rows_by_cargo_id.get(self.cargo_id, NO_ROW) if self.cargo_id else ANY_ROW
        record["properties"] = encode_properties(self.properties)
        record["needs_both_ends"] = self.ends == "both" or bool(self.to_regions)
        if self.by_coordinates:
            record["grid"] = region_grid.get_grid_bounds(self.by_coordinates)
            record["grid_offset"] = _count_name_flags(vocabulary)

    def build_name_flags(self, vocabulary: Vocabulary) -> np.ndarray:
        """Return, for each vocabulary index, whether it matches as a CATEGORY, a place and a TRUCK.

        The names are compared once here, so that a kernel only tests bits. With `by_coordinates`, the flags
        of the grid's cells follow those of the names.
        """
        name_count, places = _count_name_flags(vocabulary), vocabulary.places
        flags = np.zeros(name_count + bool(self.by_coordinates) * region_grid.GRID_SIZE**2, np.uint8)
        place_flags, cell_flags = flags[: len(places)], flags[name_count:]
        if not self.categories:
            flags |= CATEGORY
        for index, category in enumerate(vocabulary.categories if self.categories else ()):
            flags[index] = CATEGORY * (category in self.categories)
        if self.weight_kg or self.equipment:
            flags[self._find_requirements(vocabulary)] |= TRUCK
        else:
            flags |= TRUCK
        if not self.regions:
            return flags | ORIGIN | DESTINATION
        end_bits = {"pickup": ORIGIN, "drop": DESTINATION}.get(self.ends, ORIGIN | DESTINATION)
        region_lists = (
            (self.regions, end_bits),
            (self.to_regions, DESTINATION),
            (self.except_regions, EXCEPTED),
        )
        for regions, bits in region_lists:
            for region in regions:
                place_flags[[index for index, name in enumerate(places) if region in name]] |= bits
                if region in self.by_coordinates:
                    is_inside, is_undecided = region_grid.classify_place_names(region, places)
                    place_flags[is_inside] |= bits
                    if is_undecided.any():
                        place_flags[is_undecided] |= UNDECIDED
                        bounds = region_grid.get_grid_bounds(self.by_coordinates)
                        cell_flags[region_grid.build_region_grid(region, bounds)] |= bits
        return flags

    def _find_requirements(self, vocabulary: Vocabulary) -> np.ndarray:
        """Return the indexes of the requirements on a truck that match `weight_kg` and `equipment`."""
        is_match = np.ones(len(vocabulary.trucks), bool)
        if bounds := self.weight_kg:
            weights_kg, over = np.array(vocabulary.weights_kg or 0.0), bounds.over or 0
            under = np.inf if bounds.under is None else bounds.under
            is_match &= (weights_kg > over + WEIGHT_TOLERANCE_KG) & (weights_kg < under - WEIGHT_TOLERANCE_KG)
        if types := set(self.equipment):
            is_match &= [
                bool(types.intersection(accepted)) and (self.negate or types.issuperset(accepted))
                for accepted in vocabulary.equipment or [()]
            ]
        return np.flatnonzero(is_match)


def _count_name_flags(vocabulary: Vocabulary) -> int:
    return max(len(vocabulary.categories), len(vocabulary.places), len(vocabulary.trucks))


@jitable
def _get_place_flags(orders: Record, name_flags: np.ndarray, name_index: int, lat: float, lng: float) -> int:
    flags = name_flags[orders.filter_index, name_index]
    cell_index = region_grid.get_cell_index(orders.grid, lat, lng) if flags & UNDECIDED else -1
    if cell_index >= 0:
        return flags | name_flags[orders.filter_index, orders.grid_offset + cell_index]
    return flags


@jitable
def is_matching_order(orders: Record, name_flags: np.ndarray, step: Record) -> bool:
    """Return whether `step` hauled an order that the ORDER_FILTER record `orders` matches."""
    if step.outcome != Outcome.HAULED:
        return False
    listing = step.listing
    pickup_flags = _get_place_flags(
        orders, name_flags, listing.origin, listing.pickup_lat, listing.pickup_lng
    )
    drop_flags = _get_place_flags(orders, name_flags, listing.destination, listing.drop_lat, listing.drop_lng)
    has_origin = pickup_flags & (ORIGIN | EXCEPTED) == ORIGIN
    has_destination = drop_flags & (DESTINATION | EXCEPTED) == DESTINATION
    meets_conditions = (
        name_flags[orders.filter_index, listing.category] & CATEGORY != 0
        and name_flags[orders.filter_index, listing.trucks] & TRUCK != 0
        and ((has_origin and has_destination) if orders.needs_both_ends else (has_origin or has_destination))
        and (orders.row == ANY_ROW or orders.row == listing.row)
        and (orders.properties == 0 or orders.properties & step.properties != 0)
        and orders.haul_km.over < step.haul_km < orders.haul_km.under
        and orders.pickup_km.over < step.deadhead_km < orders.pickup_km.under
        and orders.haul_minutes.over < listing.haul_minutes < orders.haul_minutes.under
        and orders.price_yuan.over < listing.price_yuan < orders.price_yuan.under
        and orders.yuan_per_km.over < listing.price_yuan / max(step.haul_km, 1e-6) < orders.yuan_per_km.under
    )
    return meets_conditions != (orders.negate != 0)
