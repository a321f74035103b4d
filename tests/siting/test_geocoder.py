"""Name matching, regions, addresses and the look-up tools."""

import numpy as np
import pyarrow as pa
import pygeohash
import pytest

from fleet.core.errors import FleetError
from fleet.geo.coordinates import get_haversine_km
from fleet.siting.geocoder import AmbiguousPlaceError, Geocoder
from fleet.siting.places import PlaceTable


@pytest.mark.parametrize(
    ("query", "expected_name"),
    [
        ("amber  GATE", "Amber Gate"),
        ("Ambr Gate station", "Amber Gate"),
        ("Peacock", "Peacock Quay"),
        ("青橙湾附近", "青橙湾"),
        ("天河", "广东省广州市天河区"),
        ("Baiyun, Guangzhou", "广东省广州市白云区"),
        ("Guangzou", "广东省广州市"),
        ("２３.１， 113.3", "23.1,113.3"),
        ("WS0EGGW", "ws0eggw"),
    ],
)
def test_resolve_location_matches_inexact_names(geocoder, query, expected_name):
    assert geocoder.resolve_location(query).name == expected_name


def test_resolve_location_needs_context_for_ambiguous_name(geocoder):
    with pytest.raises(AmbiguousPlaceError, match=r"广州市白云区.*贵阳市白云区"):
        geocoder.resolve_location("白云区", context="白云区哪里好")
    assert geocoder.resolve_location("白云区", context="贵阳的白云区").name == "贵州省贵阳市白云区"
    with pytest.raises(AmbiguousPlaceError):
        geocoder.resolve_location("Night Owl")


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("Atlantis", "unknown place"),
        ("青澄湾", "did you mean 青橙湾"),
        ("113.3,23.1", "latitude,longitude"),
        (" ", "unknown place"),
    ],
)
def test_resolve_location_rejects_unknown_place(geocoder, query, message):
    with pytest.raises(FleetError, match=message):
        geocoder.resolve_location(query)


def test_geocoder_prefers_districts_and_addresses_of_table():
    columns = {
        "category": ["a", "b"],
        "lat": [35.69, 35.66],
        "lng": [139.7, 139.7],
        "district": ["新宿区", "渋谷区"],
        "name": ["Oak", "Elm"],
        "address": ["1-2 Oak Road", None],
    }
    geocoder = Geocoder(PlaceTable.from_table(pa.table(columns)))
    region = geocoder.build_region(geocoder.resolve_location("新宿"))
    assert region.contains(np.array([35.685, 35.665]), np.full(2, 139.7)).tolist() == [True, False]
    addresses = [geocoder.get_address(lat, 139.7) for lat in (35.69, 35.661, 10)]
    assert addresses == ["1-2 Oak Road", "渋谷区 · Elm", "10.00000,139.70000"]


def test_district_region_contains_points_whose_address_names_it(geocoder, city):
    lat, lng = city.lat[::100], city.lng[::100]
    expected = ["天河区" in geocoder.get_address(*point) for point in zip(lat, lng, strict=True)]
    region = geocoder.build_region(geocoder.resolve_location("天河区"))
    assert region.contains(lat, lng).tolist() == expected
    assert 0 < sum(expected) < len(expected)


def test_find_nearby_matches_linear_scan(tools, geocoder, city):
    location = geocoder.resolve_location("Amber Gate")
    is_cafe = city.category_codes == city.find_category("cafe")
    metres = np.sort(get_haversine_km(location.lat, location.lng, city.lat, city.lng)[is_cafe]) * 1000
    result = tools.find_nearby(location, "咖啡馆", radius_metres=900, max_count=4).data
    assert result.count == (metres <= 900).sum()
    assert [place.distance_metres for place in result.places] == metres[:4].round().tolist()


def test_geohash_tool_lists_eight_adjacent_cells(tools, geocoder):
    cell = tools.describe_location("geohash", geocoder.resolve_location("57.64911,10.40744")).data
    assert cell.geohash == "u4pruyd"
    assert cell.neighbours[1] == pygeohash.get_adjacent("u4pruyd", "top")
    assert len(set(cell.neighbours)) == 8


def test_geocoder_finds_cities_and_provinces_outside_china(geocoder):
    location = geocoder.resolve_location("Tulsa, OK")
    assert (location.name, round(location.lat), round(location.lng)) == ("Tulsa, OK, US", 36, -96)
    with pytest.raises(FleetError, match=r"Portland, OR, US .*Portland, ME, US"):
        geocoder.resolve_location("Portland")
    region = geocoder.build_region(geocoder.resolve_location("Oklahoma"))
    assert region.contains(np.array([36.1, 32.8]), np.array([-96.0, -96.8])).tolist() == [True, False]
    assert geocoder.get_address(36.15, -95.99) == "Tulsa, OK, US"
