"""Looking up place names among China's divisions, a market's places and the world's places."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Protocol

import numpy as np

from fleet.core.errors import FleetError, suggest_names
from fleet.geo.gazetteer import world
from fleet.geo.gazetteer.places import Place, load_places_by_name, normalize_place_name
from fleet.geo.gazetteer.reverse import find_nearest_city, is_near_china

_ADDRESS_SEPARATOR = re.compile(r"\s*[,，/|·>]\s*|\s+-\s+|(?<=[^\x00-\x7f])[\s-]+")
_LEVEL_SUFFIX = re.compile(r"(?<=..)(街道|[省市区县镇乡村]| (?i:province|city|district|county|town))$")
_CHINA_AFFIX = re.compile(r"^中国|,\s*(?i:china|cn|prc)$")
_MAX_NAME_CHARACTERS = 16
_MAX_LISTED_CANDIDATES = 8
_MIN_FOREIGN_POPULATION = 100_000  # Nearly any word or misspelling is the name of some village.
_MAX_CITY_DISTANCE_KM = 100
"""A market's place is a city of that name only if its listings are this near to the city."""


class MarketPlaces(Protocol):
    """The place names of a market's listings. `Cargo` implements this protocol."""

    @property
    def place_names(self) -> tuple[str, ...]: ...

    def sum_place_coordinates(self) -> np.ndarray: ...


class Gazetteer:
    """An index of places by name. A name in `cargo` that the data lacks becomes a new place.

    Attributes:
        places_by_name: The places with each normalized name. Of those outside China, it has only the
            market's places, their ancestors, and the other provinces of their countries.
        places_by_market_name: The place that each of the market's place names refers to.
        market_places: The places that the market names, and their ancestors.
    """

    def __init__(self, cargo: MarketPlaces | None = None) -> None:
        self._cargo = cargo
        self._market_names = cargo.place_names if cargo else ()
        self.places_by_name = dict(load_places_by_name())
        self.places_by_market_name = {
            name: self._add_address(name, code) for code, name in enumerate(self._market_names) if name
        }
        self.market_places = {
            ancestor for place in self.places_by_market_name.values() for ancestor in place.lineage
        }
        if countries := {place for place in self.market_places if place.level == "country"}:
            for area in world.load_areas_by_code().values():
                if area.lineage[0] in countries:
                    self._add_names(area, area.name, *area.aliases)

    def find_places(self, name: str) -> tuple[Place, ...]:
        """Return the places that a name such as 广州市白云区, "Baiyun" or "Memphis, TN" may refer to."""
        if places := self._look_up_name(name):
            return self.select_likeliest_places(places)
        places, unmatched_parts = self.parse_address(name)
        if places and not unmatched_parts:
            return self.select_likeliest_places(places)
        # A name that starts with a Chinese division, such as a street address, is no foreign place.
        return () if places and places[0].lineage[0].level != "country" else self.find_world_places(name)

    def find_world_places(self, name: str) -> tuple[Place, ...]:
        """Return the countries, provinces or cities in GeoNames that `name` may refer to.

        A place with this full name is preferred, then one in the market, then a country or a province, and
        then a far larger city. A small city outside the market's countries needs an area after its name.
        """
        areas, cities = world.find_areas(name), world.find_cities(name)
        countries = [place for place in self.market_places if place.level == "country"]
        likeliest = world.find_likeliest_cities(name, countries[0] if len(countries) == 1 else None)
        if likeliest and len(world.split_address(name)) == 1:
            country = likeliest[0].lineage[0]
            is_minor = likeliest[0].population < _MIN_FOREIGN_POPULATION or country.code == "CN"
            likeliest = () if is_minor and country not in countries else likeliest
        return (
            tuple(place for place in (*areas, *cities) if place.full_name == name and "," in name)[:1]
            or tuple(place for place in areas if place in self.market_places)
            or tuple(place for place in cities if place in self.market_places)
            or tuple(area for area in areas if area.lineage[0] in countries)
            or areas
            or likeliest
        )

    def find_enclosing_places(self, address: str) -> tuple[Place, ...]:
        """Return every candidate for the smallest known place in `address`, ignoring its unknown parts."""
        places, unmatched_parts = self.parse_address(address)
        if places and not address.isascii():
            return places
        cities = world.find_cities(address)
        areas = (world.find_areas(part) for part in world.split_address(address))
        return (*(() if cities and unmatched_parts else places), *cities) or next(filter(None, areas), ())

    def get_place(self, name: str) -> Place:
        """Return the one place that `name` refers to, or raise FleetError if it is unknown or ambiguous."""
        match self.find_places(name):
            case (place,):
                return place
            case ():
                raise FleetError(f"unknown place {name!r}; {suggest_names(name, self.places_by_name)}")
            case places:
                raise FleetError(f"{name!r} may be {format_candidates(places)}; give its full name")

    def select_likeliest_places(self, places: tuple[Place, ...]) -> tuple[Place, ...]:
        """Keep the `places` that are in the market, if any are, and of those the highest level."""
        places = tuple(place for place in places if place in self.market_places) or places
        return tuple(place for place in places if place.level == places[0].level)

    def get_point(self, place: Place) -> tuple[float, float] | None:
        """Return the place's own point, or else the mean of the market's pickups and drops within it."""
        if place.point or place not in self.market_places:
            return place.point
        names_within = set(self._find_names_within(place))
        codes = [code for code, name in enumerate(self._market_names) if name in names_within]
        count, lat_sum, lng_sum = self._coordinate_sums[:, codes].sum(axis=1)
        return (round(float(lat_sum / count), 4), round(float(lng_sum / count), 4)) if count else None

    def get_market_names(self, place: Place) -> tuple[str, ...]:
        """Return substrings that select exactly those of the market's place names that lie in `place`."""
        if place.members:
            return tuple(name for member in place.members for name in self.get_market_names(member))
        names_within = self._find_names_within(place)
        for text in (place.short_name, place.name, place.full_name, place.english_name):
            if text and [name for name in self.places_by_market_name if text in name] == names_within:
                return (text,)
        return tuple(names_within) or (place.full_name,)

    @cached_property
    def _coordinate_sums(self) -> np.ndarray:
        assert self._cargo
        return self._cargo.sum_place_coordinates()

    def _find_names_within(self, area: Place) -> list[str]:
        return [name for name, place in self.places_by_market_name.items() if area.contains_place(place)]

    def _look_up_name(self, name: str) -> tuple[Place, ...]:
        """Return the places with `name`, or else those with `name` less a suffix such as 区 or " City"."""
        places = self.places_by_name.get(normalize_place_name(name))
        return places or self.places_by_name.get(normalize_place_name(_LEVEL_SUFFIX.sub("", name)), ())

    def parse_address(self, address: str) -> tuple[tuple[Place, ...], list[str]]:
        """Return the candidates for the smallest known place in `address`, and the parts that follow it."""
        parts = [part for part in _ADDRESS_SEPARATOR.split(_CHINA_AFFIX.sub("", address.strip())) if part]
        if address.isascii() and "," in address:  # An English address starts with the smallest place.
            parts.reverse()
        places: tuple[Place, ...] = ()
        while parts and (match := self._match_prefix(parts[0], places)):
            places, parts[0] = match
            parts = [part for part in parts if part and part != "市辖区"]
        return places, parts

    def _match_prefix(self, text: str, areas: tuple[Place, ...]) -> tuple[tuple[Place, ...], str] | None:
        """Return the places within `areas` that the longest prefix of `text` names, and the rest of `text`.

        ASCII text must match in full. If `areas` is empty, a place may be anywhere.
        """
        for length in [len(text)] if text.isascii() else range(min(len(text), _MAX_NAME_CHARACTERS), 1, -1):
            prefix = text[:length]
            exact_places = self.places_by_name.get(normalize_place_name(prefix), ())
            places = self._look_up_name(prefix) if prefix.isascii() else exact_places
            if areas:
                places = tuple(place for place in places if any(area.contains_place(place) for area in areas))
            if places:
                return places, text[length:]
        return None

    def _add_names(self, place: Place, *names: str) -> None:
        for name in set(map(normalize_place_name, names)):
            if place not in (places := self.places_by_name.get(name, ())):
                self.places_by_name[name] = (*places, place)

    def _add_world_address(self, address: str, point: tuple[float, float]) -> Place | None:
        """Return the city near `point` that `address` names, or else a place in the area that it names."""
        parts = world.split_address(address)
        place = min(world.find_cities(address), key=lambda city: city.get_distance_km(point), default=None)
        if not place or place.get_distance_km(point) > _MAX_CITY_DISTANCE_KM:
            named_areas = {area for part in parts for area in world.find_areas(part)}
            lineage = find_nearest_city(*point).lineage if named_areas else ()
            if not (place := next((area for area in reversed(lineage) if area in named_areas), None)):
                return None
            if place not in world.find_areas(parts[0]):
                place = Place(parts[0], parts[0], "", "market", place)
        words = re.findall(r"\w+", address)
        for area in place.lineage:
            self._add_names(area, area.name, *({area.code} & set(words)))
        self._add_names(place, parts[0])
        return place

    def _add_address(self, address: str, code: int) -> Place:
        """Return the place at `address`, after adding a `market` place for each part that is unknown."""
        places, unmatched_parts = self.parse_address(address)
        place = places[0] if places else None
        if not place or address.isascii() or place.lineage[0].level in ("country", "market"):
            count, lat_sum, lng_sum = self._coordinate_sums[:, code]
            lat, lng = lat_sum / max(count, 1), lng_sum / max(count, 1)
            is_chinese = place and place.lineage[0].level == "province" and is_near_china(lat, lng)
            if not is_chinese and (world_place := self._add_world_address(address, (lat, lng))):
                return world_place
        for part in unmatched_parts or ([] if place else [address]):
            short_name = _LEVEL_SUFFIX.sub("", part)
            place = Place(part, short_name, "", "market", place)
            self._add_names(place, part, short_name)
        assert place
        return place


def format_candidates(places: Sequence[Place]) -> str:
    """Return the full names of the first few `places`, for the error about an ambiguous name."""
    other_count = len(places) - _MAX_LISTED_CANDIDATES
    names = " or ".join(place.full_name for place in places[:_MAX_LISTED_CANDIDATES])
    return f"{names} or {other_count} more" if other_count > 0 else names
