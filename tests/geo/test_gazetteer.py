"""Looking up places by name and by point."""

import numpy as np
import pytest

from fleet.core.errors import FleetError
from fleet.geo.coordinates import get_haversine_km
from fleet.geo.gazetteer import Gazetteer, find_district
from fleet.geo.gazetteer.extent import contains_points, get_bounds
from fleet.geo.gazetteer.geocoding import geocode_names, locate_place
from fleet.geo.gazetteer.reverse import reverse_geocode


@pytest.mark.parametrize(
    "name", ["增城", "增城区", "广州增城", "广东省广州市增城区", "Zengcheng", "Zengcheng District, Guangzhou"]
)
def test_get_place_finds_district_by_any_name(name):
    place = Gazetteer().get_place(name)
    assert place.full_name == "广东省广州市增城区"
    assert get_haversine_km(*place.point, 23.29, 113.82) < 25


def test_ambiguous_name_gives_every_candidate():
    assert [place.parent.short_name for place in Gazetteer().find_places("白云区")] == ["广州", "贵阳"]
    with pytest.raises(FleetError, match="广州市白云区 or 贵州省贵阳市白云区"):
        Gazetteer().get_place("白云区")


def test_get_place_rejects_unknown_name_with_suggestion():
    with pytest.raises(FleetError, match="unknown place 'Shenzen'; did you mean shenzhen"):
        Gazetteer().get_place("Shenzen")


def test_region_contains_districts_of_its_cities():
    gazetteer = Gazetteer()
    delta = gazetteer.get_place("Pearl River Delta")
    assert delta.contains_place(gazetteer.get_place("顺德"))
    assert not delta.contains_place(gazetteer.get_place("韶关"))
    assert gazetteer.get_place("广东").contains_place(delta)


def test_find_district_returns_nearest_district_or_none():
    assert find_district(30.27, 120.15).parent.english_name == "Hangzhou"
    assert find_district(48.85, 2.35) is None


@pytest.mark.parametrize(
    ("name", "expected_name"),
    [
        ("Tulsa, OK", "Tulsa, OK, US"),
        ("saint louis missouri", "St. Louis, MO, US"),
        ("40 Dock Road, Portland, Maine 04101, USA", "Portland, ME, US"),
        ("Wilmington, DE", "Wilmington, DE, US"),
        ("DE-90402 Nuernberg", "Nuremberg, BY, DE"),
        ("Lodz (Poland)", "Łódź, PL"),
        ("Dijon, Côte-d'Or, FR", "Dijon, FR"),
        ("Windsor, ON", "Windsor, ON, CA"),
        ("Ontario, CA", "Ontario, CA, US"),
        ("N. Las Vegas, NV", "North Las Vegas, NV, US"),
        ("New York", "New York City, NY, US"),
        ("Dallas", "Dallas, TX, US"),
        ("成都市", "四川省成都市"),
        ("深圳市宝安区某物流园", "广东省深圳市宝安区"),
    ],
)
def test_geocode_names_resolves_address(name, expected_name):
    assert [place.full_name for place in geocode_names([name])[0]] == [expected_name]


@pytest.mark.parametrize("name", ["Tulsa, XX", "Tulsa, FL", "Depot 4", "中山路", "Nosuch, Washington, US"])
def test_geocode_names_finds_nothing_for_unknown_name(name):
    assert geocode_names([name]) == [()]


def test_geocode_names_uses_main_country_only_where_it_is_decisive():
    names = [
        "Toledo",
        "Richmond, CA",
        "Toronto",
        "Paris",
        "Portland",
        "Tulsa, OK",
        "Reno, NV",
        "Waco, TX",
    ]
    toledo, richmond, toronto, paris, portland, *_ = geocode_names([*names, "Boise, ID", "Mesa, AZ"])
    assert repr(toledo + richmond + toronto) == "(Toledo, OH, US, Richmond, CA, US, Toronto, ON, CA)"
    assert repr(paris[:2]) == "(Paris, FR, Paris, TX, US)"
    assert repr(portland) == "(Portland, OR, US, Portland, ME, US)"


def test_locate_place_completes_missing_point_and_refuses_area():
    assert get_haversine_km(*locate_place(Gazetteer().get_place("济南")), 36.67, 117.0) < 15
    assert [locate_place(Gazetteer().get_place(name)) for name in ("广东", "Texas")] == [None, None]


@pytest.mark.parametrize(
    "name", ["Washington, US", "Washington, DC, US", "Georgia, US", "Lyon, FR", "France"]
)
def test_get_place_inverts_full_name(name):
    assert Gazetteer().get_place(name).full_name == name


class MarketStub:
    def __init__(self, points_by_name):
        self.place_names, self._points = tuple(points_by_name), list(points_by_name.values())

    def sum_place_coordinates(self):
        return np.array([(1, *point) for point in self._points]).T


def test_market_coordinates_select_city_and_its_state():
    points = {"Portland": (43.7, -70.3), "Yard 9, TX": (31.5, -97.1), "Waco, TX": (31.5, -97.1)}
    gazetteer = Gazetteer(MarketStub(points | {"Yuma": (32.7, -114.6), "Alpha": (31.0, -100.0)}))
    assert gazetteer.get_place("Portland").full_name == "Portland, ME, US"
    assert gazetteer.get_market_names(gazetteer.get_place("Texas")) == ("Yard 9, TX", "Waco, TX")
    assert gazetteer.get_market_names(gazetteer.get_place("Arizona")) == ("Yuma",)
    assert gazetteer.get_place("Alpha").level == "market"
    assert {"tx", "ohio"} <= gazetteer.places_by_name.keys()


def test_chinese_market_does_not_load_world_cities(monkeypatch):
    monkeypatch.setattr("fleet.geo.gazetteer.world.load_city_index", None)
    gazetteer = Gazetteer(MarketStub({"广东省深圳市宝安区某园": (22.7, 113.9), "Foshan": (23.0, 113.1)}))
    assert gazetteer.get_place("佛山") in gazetteer.market_places


def test_contains_points_and_reverse_geocode_agree():
    lat, lng = np.array([(31.55, -97.15), (35.47, -97.52), (23.29, 113.82), (25.0, -92.0)]).T
    masks = [
        contains_points(Gazetteer().get_place(name), lat, lng) for name in ("Texas", "USA", "广州", "Waco")
    ]
    assert [np.flatnonzero(mask).tolist() for mask in masks] == [[0], [0, 1], [2], [0]]
    places, indexes = reverse_geocode(lat[:3], lng[:3])
    expected_names = ["Waco, TX, US", "Oklahoma City, OK, US", "广东省广州市增城区"]
    assert [places[index].full_name for index in indexes] == expected_names
    south, north, west, east = get_bounds(Gazetteer().get_place("Texas"))
    assert 25 < south < 27 and 36 < north < 37 and -107 < west < -106 and -94 < east < -93
