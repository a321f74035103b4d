"""Replaces the categories and regions in a drivers file's typed rules with the market's names for them."""

from fleet.core.errors import FleetError, suggest_names
from fleet.preferences.parser.lexicon import Lexicon
from fleet.preferences.parser.tokens import ParseError
from fleet.preferences.rules import OrderFilter


class MarketNameResolver:
    """Resolves names against one market. Its methods raise `FleetError` for an unknown name."""

    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon = lexicon
        self._cache: dict[OrderFilter, OrderFilter] = {}

    def resolve_filter(self, orders: OrderFilter) -> OrderFilter:
        """Return `orders` with the market's names for its categories and regions."""
        if not (orders.categories or orders.regions):
            return orders
        if orders not in self._cache:
            update = {}
            for field in ("categories", "regions", "to_regions", "except_regions"):
                resolve = self._resolve_category if field == "categories" else self._resolve_region
                names = (market_name for name in getattr(orders, field) for market_name in resolve(name))
                update[field] = tuple(dict.fromkeys(names))
            self._cache[orders] = self.mark_coordinate_regions(orders.model_copy(update=update))
        return self._cache[orders]

    def mark_coordinate_regions(self, orders: OrderFilter) -> OrderFilter:
        """Return `orders`, whose names are resolved, with the `by_coordinates` that they need."""
        return self._lexicon.region_names.mark_coordinate_regions(orders)

    def _resolve_category(self, name: str) -> tuple[str, ...]:
        lexicon = self._lexicon
        if lexicon.market_categories and not lexicon.is_category(name):
            raise FleetError(f"unknown category {name!r}; {suggest_names(name, lexicon.market_categories)}")
        return lexicon.get_market_categories(name)

    def _resolve_region(self, name: str) -> tuple[str, ...]:
        """Return the market's names for a region. With no market, an unknown name is kept as it is."""
        gazetteer, region_names = self._lexicon.gazetteer, self._lexicon.region_names
        is_in_market = name and any(name in market_name for market_name in gazetteer.places_by_market_name)
        places = gazetteer.find_places(name)
        try:
            is_substring = is_in_market and not (
                len(places) == 1 and region_names.needs_coordinates(places[0])
            )
            if is_substring or not (gazetteer.places_by_market_name or places):
                return (name,)
            return region_names.list_names(gazetteer.get_place(name))
        except ParseError as error:
            raise FleetError(str(error)) from None
