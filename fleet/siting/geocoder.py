"""Converts between names and coordinates, using the table of places first and then the gazetteer."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pyarrow.compute as pc
import pygeohash
from rapidfuzz import fuzz, process
from scipy.spatial import KDTree

from fleet.core.errors import FleetError
from fleet.geo.gazetteer import Gazetteer, Place, find_district
from fleet.geo.gazetteer.extent import contains_points, get_bounds
from fleet.geo.gazetteer.reverse import find_nearest_city, load_district_samples
from fleet.geo.gazetteer.world import find_likeliest_cities
from fleet.siting.grid import encode_geohash, select_spaced, to_cartesian
from fleet.siting.places import PlaceTable
from fleet.siting.results import GeocodedLocation, LocationKind
from fleet.siting.vocabulary import contains_phrase, load_answer_words, normalize_text

COORDINATES_PATTERN = re.compile(r"(-?\d{1,3}(?:\.\d+)?) ?[,，] ?(-?\d{1,3}(?:\.\d+)?)")
GEOHASH_PATTERN = re.compile(r"[0-9b-hjkmnp-z]{5,12}")
MAX_CANDIDATES = 8
MIN_MATCH_SCORE, MIN_SUGGESTION_SCORE = 84, 60
"""The similarity, out of 100, at which a misspelt name is accepted, and at which it is suggested."""
MAX_LANDMARK_METRES = 1500
MAX_DISTRICT_METRES = 25_000
DEFAULT_RADIUS_KM = 2.0


@dataclass(frozen=True)
class CandidateRegion:
    """The region to which recommendations are restricted."""

    name: str
    contains: Callable[[np.ndarray, np.ndarray], np.ndarray]
    """Maps latitudes and longitudes to a mask of those that are inside the region."""
    radius_km: float | None = None
    """None unless the region is a circle."""


class AmbiguousPlaceError(FleetError):
    """A name matches several locations, which are in `candidates`."""

    def __init__(self, query: str, candidates: list[GeocodedLocation]) -> None:
        choices = "; ".join(f"{location.name} ({location.geohash})" for location in candidates)
        super().__init__(f"{query!r} is ambiguous; give a fuller name or the geohash of one of: {choices}")
        self.candidates = candidates


class Geocoder:
    """Finds locations by name and addresses by coordinates. Its indexes are built on first use."""

    def __init__(self, places: PlaceTable) -> None:
        self.places = places
        self._matched_areas: dict[str, Place] = {}

    def find_locations(self, query: str) -> list[GeocodedLocation]:
        """Return the exact matches of a name, a geohash or "lat,lng", or else the best inexact matches.

        Raises:
            FleetError: `query` is a coordinate pair that is out of range.
        """
        text = normalize_text(query)
        if coordinates := COORDINATES_PATTERN.fullmatch(text.strip("() ")):
            lat, lng = map(float, coordinates.groups())
            if abs(lat) > 90 or abs(lng) > 180:
                raise FleetError(f"{query!r} is not a point; write latitude,longitude")
            return [_build_location(f"{lat},{lng}", "point", lat, lng)]
        if locations := self._find_exact(text) or self._find_exact(_strip_affixes(text)):
            return locations
        if GEOHASH_PATTERN.fullmatch(text) and re.search(r"\d", text):
            return [_build_location(text, "cell", *pygeohash.decode_exactly(text)[:2])]
        names = [name for name in self._rows_by_name if len(text) > 1 and contains_phrase(name, text)]
        if not names:
            scores = self._score_similar_names(_strip_affixes(text), MIN_MATCH_SCORE)
            names = [name for name, score in scores if score == scores[0][1]]
        locations = [location for name in names[:MAX_CANDIDATES] for location in self._find_exact(name)]
        return list(dict.fromkeys(locations or self._find_world_locations(query)))[:MAX_CANDIDATES]

    def resolve_location(self, query: str, context: str = "") -> GeocodedLocation:
        """Return the single location that `query` means.

        Args:
            query: A name, a geohash or "lat,lng".
            context: The user's own text, which can select a match by naming its city or its geohash.

        Raises:
            AmbiguousPlaceError: Several locations match equally well.
            FleetError: No location matches.
        """
        locations = self.find_locations(query)
        if not locations:
            scores = self._score_similar_names(normalize_text(query), MIN_SUGGESTION_SCORE)[:3]
            names = dict.fromkeys(match.name for name, _ in scores for match in self._find_exact(name)[:1])
            hint = f"did you mean {' or '.join(names)}?" if names else "give a name, a geohash or lat,lng"
            raise FleetError(f"unknown place {query!r}; {hint}")
        context = normalize_text(context)
        qualifiers = [{*location.parent_names, location.geohash} for location in locations]
        counts = [sum(contains_phrase(context, name) for name in names) for names in qualifiers]
        candidates = [match for match, count in zip(locations, counts, strict=True) if count == max(counts)]
        if len(candidates) > 1:
            raise AmbiguousPlaceError(query, candidates)
        return candidates[0]

    def build_region(self, location: GeocodedLocation, radius_km: float | None = None) -> CandidateRegion:
        """Return the extent of an area or a geohash-5 cell, or else a circle around `location`.

        The region is always a circle if `radius_km` is given. A point belongs to an area if the nearest
        known point does, because the gazetteer has no boundaries.
        """
        name = location.name
        if radius_km or location.kind in ("place", "point") or (location.kind == "cell" and len(name) > 5):
            centre, circle_km = to_cartesian(location.lat, location.lng), radius_km or DEFAULT_RADIUS_KM

            def is_in_circle(lat: np.ndarray, lng: np.ndarray) -> np.ndarray:
                return np.linalg.norm(to_cartesian(lat, lng) - centre, axis=1) <= circle_km * 1000

            return CandidateRegion(name, is_in_circle, circle_km)
        if location.kind == "cell":
            _, _, half_height, half_width = pygeohash.decode_exactly(name)

            def is_in_cell(lat: np.ndarray, lng: np.ndarray) -> np.ndarray:
                return (abs(lat - location.lat) < half_height) & (abs(lng - location.lng) < half_width)

            return CandidateRegion(name, is_in_cell)
        if (area := self._matched_areas.get(name)) and area.lineage[0].level == "country":
            return CandidateRegion(name, partial(contains_points, area))
        if area:
            districts, coordinates = load_district_samples()
            is_inside = np.array([area.contains_place(district) for district in districts])
            tree = KDTree(to_cartesian(*coordinates))
        else:
            is_inside = np.isin(np.arange(len(self.places)), self._rows_by_district[normalize_text(name)])
            tree = self._tree

        def is_in_area(lat: np.ndarray, lng: np.ndarray) -> np.ndarray:
            _, nearest = tree.query(to_cartesian(lat, lng), distance_upper_bound=MAX_DISTRICT_METRES)
            return np.append(is_inside, False)[nearest]

        return CandidateRegion(name, is_in_area)

    def get_address(self, lat: float, lng: float) -> str:
        """Return the table's address within 150 m, or else the district and the nearest named place.

        Places with a rare name are preferred to outlets of a chain. The last resort is "lat,lng".
        """
        point = to_cartesian(lat, lng)[0]
        metres, rows = self._tree.query(point, k=200, distance_upper_bound=MAX_LANDMARK_METRES)
        rows = rows[np.isfinite(metres)]
        if len(rows) and metres[0] < 150 and (address := self.places.get_text("address", rows[0])):
            return address
        district = self.places.get_text("district", rows[0]) if len(rows) else ""
        names = (self.places.get_text("name", row) for row in (*rows[self._is_landmark[rows]], *rows))
        parts = district or get_district_name(lat, lng), next(filter(None, names), "")
        return " · ".join(filter(None, parts)) or f"{lat:.5f},{lng:.5f}"

    def find_rows_within(self, location: GeocodedLocation, radius_metres: float) -> np.ndarray:
        """Return the row indexes of the places within `radius_metres` of `location`."""
        centre = to_cartesian(location.lat, location.lng)[0]
        return np.array(self._tree.query_ball_point(centre, radius_metres), int)

    @cached_property
    def gazetteer(self) -> Gazetteer:
        return Gazetteer()

    @cached_property
    def table_names(self) -> list[str]:
        """The normalized names of the table's districts and places."""
        return [*self._rows_by_district, *self._rows_by_name]

    def _score_similar_names(self, text: str, min_score: int) -> list[tuple[str, float]]:
        """Return the five known names that are most similar to `text`, best first, with their scores."""
        names = [*self.table_names, *self.gazetteer.places_by_name]
        matches = process.extract(text, names, scorer=fuzz.ratio, limit=5, score_cutoff=min_score)
        return [(name, score) for name, score, _ in matches]

    def _find_exact(self, text: str) -> list[GeocodedLocation]:
        """Return the table's district named `text`, or else its places, or else China's areas."""
        places = self.places
        if rows := self._rows_by_district.get(text):
            centre = np.median(places.lat[rows]), np.median(places.lng[rows])
            return [_build_location(places.get_text("district", rows[0]), "area", *centre)]
        if rows := self._rows_by_name.get(text):
            distinct = select_spaced(places.points[rows], np.zeros(len(rows)), MAX_CANDIDATES, 300)
            return [self._locate_row(rows[index], with_address=len(distinct) > 1) for index in distinct]
        areas = (area for area in self.gazetteer.find_places(text) if area.lineage[0].level != "country")
        return list(filter(None, map(self._locate_area, areas)))

    def _find_world_locations(self, query: str) -> list[GeocodedLocation]:
        """Return the cities named `query` in the table's country, or else the likeliest places anywhere."""
        country = find_nearest_city(self.places.lat[0], self.places.lng[0]).lineage[0]
        cities = [city for city in find_likeliest_cities(query, country) if country.contains_place(city)]
        return list(filter(None, map(self._locate_area, cities or self.gazetteer.find_world_places(query))))

    def _locate_row(self, row: int, with_address: bool) -> GeocodedLocation:
        name, lat, lng = self.places.get_text("name", row), self.places.lat[row], self.places.lng[row]
        if not with_address:
            return _build_location(name, "place", lat, lng)
        address = self.get_address(lat, lng)
        location = _build_location(f"{name}, {address}", "place", lat, lng)
        return replace(location, parent_names=tuple(normalize_text(address).split(" · ")))

    def _locate_area(self, area: Place) -> GeocodedLocation | None:
        """Return an area's location. An area without coordinates uses an ancestor's, or else a member's."""
        points = [place.point for place in (*reversed(area.lineage), *area.members) if place.point]
        if not points and area.lineage[0].level == "country" and (bounds := get_bounds(area)):
            points = [((bounds[0] + bounds[1]) / 2, (bounds[2] + bounds[3]) / 2)]
        if not points:
            return None
        self._matched_areas[area.full_name] = area
        english_name = ", ".join(place.english_name for place in reversed(area.lineage) if place.english_name)
        names = (name for place in area.lineage[:-1] for name in (place.short_name, place.english_name))
        location = _build_location(area.full_name, "area", *points[0])
        return replace(location, english_name=english_name, parent_names=tuple(map(normalize_text, names)))

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.places.points)

    @cached_property
    def _rows_by_name(self) -> dict[str, list[int]]:
        return self._group_rows("name")

    @cached_property
    def _rows_by_district(self) -> dict[str, list[int]]:
        rows_by_district = self._group_rows("district")
        return {_strip_affixes(name): rows for name, rows in rows_by_district.items()} | rows_by_district

    @cached_property
    def _is_landmark(self) -> np.ndarray:
        """For each place, whether it has a name that at most one other place shares."""
        names = self.places.table["name"].combine_chunks().dictionary_encode()
        codes = names.indices.to_numpy()
        return ((np.bincount(codes) <= 2) & (pc.utf8_length(names.dictionary).to_numpy() > 0))[codes]

    def _group_rows(self, column: str) -> dict[str, list[int]]:
        rows_by_value = defaultdict(list)
        for row, value in enumerate(self.places.table[column].to_pylist()):
            if value:
                rows_by_value[normalize_text(value)].append(row)
        return dict(rows_by_value)


def get_district_name(lat: float, lng: float) -> str:
    """Return the full name of the gazetteer's nearest district or city, or "" if none is near."""
    max_distance_km = MAX_DISTRICT_METRES / 1000
    if district := find_district(lat, lng, max_distance_km):
        return district.full_name
    city = find_nearest_city(lat, lng)
    return city.full_name if city.get_distance_km((lat, lng)) <= max_distance_km else ""


def _strip_affixes(text: str) -> str:
    """Return `text` without words such as "near" and "district" at its start or end."""
    return re.sub(load_answer_words()["name_affix_pattern"], "", text)


def _build_location(name: str, kind: LocationKind, lat: float, lng: float) -> GeocodedLocation:
    return GeocodedLocation(name, kind, round(float(lat), 6), round(float(lng), 6), encode_geohash(lat, lng))
