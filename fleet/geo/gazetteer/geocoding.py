"""Finding the points of a file's place names, for a file that has no coordinates."""

from collections import Counter
from collections.abc import Sequence

from fleet.geo.gazetteer import world
from fleet.geo.gazetteer.gazetteer import Gazetteer
from fleet.geo.gazetteer.places import Place

_MIN_MAIN_COUNTRY_SHARE = 0.6
_MIN_POPULATION_TO_HIDE_AREA = 100_000
_MAX_DISTANCE_FROM_PARENT_KM = {"district": 120, "town": 60, "city": 800}


def geocode_names(names: Sequence[str]) -> list[tuple[Place, ...]]:
    """Return the candidates for each name, which is unknown if it has none and ambiguous if it has several.

    The country of most of the unambiguous names helps to resolve the others.
    """
    gazetteer = Gazetteer()
    candidates = [_find_candidates(gazetteer, name, None) for name in names]
    counts = Counter(places[0].lineage[0] for places in candidates if len(places) == 1)
    for country, count in counts.most_common(1):
        if country.level == "country" and count >= _MIN_MAIN_COUNTRY_SHARE * counts.total():
            return [_find_candidates(gazetteer, name, country) for name in names]
    return candidates


def locate_place(place: Place) -> tuple[float, float] | None:
    """Return the point of a city or of a smaller place, or None for a larger area.

    A Chinese division without a point gets that of its namesake in GeoNames, or else that of its city.
    """
    if place.level in ("country", "region") or (place.level == "province" and not _is_municipality(place)):
        return None
    if place.point or not place.parent:
        return place.point
    parent_point = next((area.point for area in reversed(place.lineage) if area.point), None)
    for name in (place.name, place.short_name, place.english_name):
        for city in world.find_cities(f"{name}, CN"):
            if city.get_distance_km(parent_point) < _MAX_DISTANCE_FROM_PARENT_KM[place.level]:
                return city.point
    return locate_place(place.parent)


def _is_municipality(place: Place) -> bool:
    return place.name.endswith(("市", "特别行政区"))


def _find_candidates(gazetteer: Gazetteer, name: str, country: Place | None) -> tuple[Place, ...]:
    """Return GeoNames' cities for a name in Latin letters, and China's divisions for any other."""
    divisions, unmatched_parts = gazetteer.parse_address(name)
    if unmatched_parts:
        # A street may follow a division's full name, but 中山路 is not in 中山市.
        divisions = tuple(place for place in divisions if place.name in name or _has_parent_name(place, name))
    divisions = gazetteer.select_likeliest_places(divisions)
    if divisions and not name.isascii():
        return divisions
    cities, areas = world.find_likeliest_cities(name, country), world.find_areas(name)
    # "Texas" is the state and not the village of that name, whereas "New York" is the city.
    large_cities = tuple(city for city in cities if city.population >= _MIN_POPULATION_TO_HIDE_AREA)
    if large_cities and len(world.split_address(name)) > 1:
        return cities
    if areas and not any(area in city.lineage for area in areas for city in large_cities):
        return (*large_cities, *areas)
    return cities or divisions


def _has_parent_name(place: Place, text: str) -> bool:
    return any(area.short_name in text for area in place.lineage[:-1])
