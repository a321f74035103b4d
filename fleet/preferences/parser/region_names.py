"""Chooses the names by which an order filter refers to a place in one market."""

from itertools import compress

from fleet.geo.gazetteer import Gazetteer, Place
from fleet.preferences.parser.tokens import ParseError
from fleet.preferences.rules import OrderFilter
from fleet.preferences.rules.region_grid import classify_place_names, get_region_bounds


class RegionNames:
    """Names regions by the market's place names if those suffice, and otherwise for judging by coordinates.

    Args:
        gazetteer: The built-in places and those of the market.
        place_names: The market's place names. With none, no region is judged by coordinates.
    """

    def __init__(self, gazetteer: Gazetteer, place_names: tuple[str, ...]) -> None:
        self._gazetteer, self._place_names = gazetteer, place_names
        self._needs_coordinates: dict[str, bool] = {}

    def list_names(self, place: Place) -> tuple[str, ...]:
        """Return the `regions` that select `place`, or raise ParseError if nothing can locate it."""
        if place.members:
            return tuple(name for member in place.members for name in self.list_names(member))
        if self.needs_coordinates(place):
            return (place.full_name,)
        return self._gazetteer.get_market_names(place)

    def needs_coordinates(self, place: Place) -> bool:
        """Return whether substrings of the market's names cannot select `place`."""
        if place.full_name not in self._needs_coordinates:
            self._needs_coordinates[place.full_name] = self._has_undecided_names(place)
        return self._needs_coordinates[place.full_name]

    def _has_undecided_names(self, place: Place) -> bool:
        if place.level == "market" or place.members or not self._place_names:
            return False
        is_inside, is_undecided = classify_place_names(place.full_name, self._place_names)
        if not is_undecided.any():
            # The substring "Portland, ME" would also select "South Portland, ME".
            texts = self._gazetteer.get_market_names(place)
            outside_names = compress(self._place_names, ~is_inside)
            has_false_match = any(text in name for name in outside_names for text in texts)
            is_long_list = len(texts) > 1 and place.lineage[0].level == "country"
            return (has_false_match or is_long_list) and bool(get_region_bounds(place.full_name))
        if not (has_points := bool(get_region_bounds(place.full_name))) and not is_inside.any():
            raise ParseError(f"neither the cargo's place names nor the gazetteer's points locate {place}")
        return has_points

    def mark_coordinate_regions(self, orders: OrderFilter) -> OrderFilter:
        """Return `orders` with the `by_coordinates` that the results of `list_names` need."""
        if not orders.regions:
            return orders
        names = dict.fromkeys(orders.regions + orders.to_regions + orders.except_regions)
        by_coordinates = tuple(name for name in names if self._needs_coordinates.get(name))
        is_unchanged = by_coordinates == orders.by_coordinates
        return orders if is_unchanged else orders.model_copy(update={"by_coordinates": by_coordinates})
