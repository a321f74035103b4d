"""The categories, places and magnitudes that a generated driver's preferences can refer to."""

import math
from dataclasses import dataclass
from functools import cache, cached_property
from random import Random
from typing import NamedTuple

import numpy as np

from fleet.domain.cargo import Cargo
from fleet.domain.hauls import get_loaded_km
from fleet.domain.world_settings import WorldSettings
from fleet.geo.coordinates import KM_PER_MILE
from fleet.preferences.parser.lexicon import Lexicon
from fleet.preferences.parser.vocabulary import read_entries
from fleet.preferences.rules import Circle

_MAX_NAME_DRAWS = 8
_MAX_SAMPLE_SIZE = 2000
_REFERENCE_FARE, _REFERENCE_HAUL_KM = 500, 100
"""The typical haul of the Guangdong market, for which the samplers state their amounts and distances."""
_LONG_HAUL_MINUTES = 720
_UNIT_KM = {"km": 1.0, "mi": KM_PER_MILE}
_UNIT_NAMES = {("km", "zh"): "公里", ("mi", "zh"): "英里", ("km", "en"): " km", ("mi", "en"): " miles"}
_MONEY_FORMATS = {("CNY", "zh"): "{}元", ("CNY", "en"): "{} yuan", ("USD", "en"): "${}"}


@dataclass(frozen=True)
class MarketTerm:
    """A category or a city, as a sentence names it and as the market's listings spell it."""

    text: str
    market_names: tuple[str, ...]


class RoundDistance(NamedTuple):
    """A round number of the market's distance unit."""

    km: float
    text: str


class MarketProfile:
    """The statistics and the vocabulary of one market, cached for all its drivers.

    Attributes:
        language: "zh" if most place names are Chinese, and otherwise "en".
        money_scale: The size of a typical fare, relative to Guangdong's.
        distance_scale: The length of a typical haul in the market's distance unit, relative to Guangdong's.
    """

    def __init__(self, cargo: Cargo, world: WorldSettings, distance_unit: str) -> None:
        self.cargo, self._world = cargo, world
        self.sample = cargo.listings[:: len(cargo.listings) // _MAX_SAMPLE_SIZE + 1]
        chinese_count = sum(
            any("一" <= character <= "鿿" for character in name) for name in cargo.place_names
        )
        self.language = "zh" if chinese_count * 2 > len(cargo.place_names) else "en"
        self.unit_km, self._unit_name = _UNIT_KM[distance_unit], _UNIT_NAMES[distance_unit, self.language]
        self.money_scale = _round_scale(self.sample["price_yuan"].mean() / _REFERENCE_FARE)
        self.distance_scale = _round_scale(self.sample["haul_km"].mean() / self.unit_km / _REFERENCE_HAUL_KM)
        self._lexicon = Lexicon(cargo, world)
        self._english_categories = {
            category: next(filter(str.isascii, synonyms.split(", ")))
            for category, synonyms in read_entries("categories.txt")
        }
        self.get_quantile, self.find_term = cache(self._compute_quantile), cache(self._find_term)

    @cached_property
    def fare_per_km(self) -> float:
        road_km = get_loaded_km(self._world.travel, self.sample["road_km"], self.sample["haul_km"])
        return float(self.sample["price_yuan"].sum() / max(road_km.sum(), 1e-3))

    @cached_property
    def stated_equipment(self) -> list[tuple[str, ...]]:
        """The accepted trailer types of each sampled listing that states any."""
        accepted_sets = self.cargo.vocabulary.equipment
        return [
            accepted_sets[code] for code in self.sample["trucks"] if accepted_sets and accepted_sets[code]
        ]

    @cached_property
    def heavy_load_kg(self) -> float:
        """The weight that nine in ten listings stay under."""
        return float(np.quantile(np.array(self.cargo.vocabulary.weights_kg)[self.sample["trucks"]], 0.9))

    @property
    def currency(self) -> str:
        return self._world.currency

    def scale_money(self, reference_yuan: float) -> float:
        return round(reference_yuan * self.money_scale, 2)

    def format_money(self, amount: float) -> str:
        return _MONEY_FORMATS.get((self.currency, self.language), "{} " + self.currency).format(
            f"{amount:.12g}"
        )

    def scale_distance(self, reference_km: float) -> RoundDistance:
        return self.to_distance(reference_km * self.distance_scale)

    def get_haul_quantile(self, level: float, reference_margin_km: float = 0) -> RoundDistance:
        """Return the round haul length that the share `level` of listings stays under, plus a margin."""
        step = 10 * self.distance_scale
        step_count = round(self.get_quantile("haul_km", level, step * self.unit_km) / self.unit_km / step)
        return self.to_distance(step_count * step + reference_margin_km * self.distance_scale)

    def to_distance(self, unit_count: float) -> RoundDistance:
        unit_count = round(unit_count, 3)
        return RoundDistance(unit_count * self.unit_km, f"{unit_count:.12g}{self._unit_name}")

    def sample_listing(self, rng: Random) -> np.void:
        return self.cargo.listings[rng.randrange(len(self.cargo.listings))]

    def _compute_quantile(self, field: str, level: float, step: float) -> float:
        """Return the quantile `level` of a listing field, rounded to a positive multiple of `step`."""
        return round(max(round(float(np.quantile(self.sample[field], level)) / step), 1) * step, 6)

    def _find_term(self, field: str, code: int) -> MarketTerm | None:
        """Return the term for a "category" or "origin" code, or None if no text means exactly that."""
        return (self._find_category_term if field == "category" else self._find_city_term)(code)

    def _find_category_term(self, code: int) -> MarketTerm | None:
        category = self.cargo.vocabulary.categories[code]
        text = self._english_categories.get(category, category) if self.language == "en" else category
        if self._parse_token(text, "category") and self._lexicon.get_market_categories(text) == (category,):
            return MarketTerm(text, (category,))
        return None

    def _find_city_term(self, code: int) -> MarketTerm | None:
        gazetteer = self._lexicon.gazetteer
        if not (place := gazetteer.places_by_market_name.get(self.cargo.vocabulary.places[code])):
            return None
        city = next(
            (ancestor for ancestor in place.lineage if ancestor.level not in ("country", "province")), place
        )
        text = (self.language == "en" and city.english_name) or city.short_name
        if city.population and city.parent and city.parent.code:
            text = f"{text}, {city.parent.code}"  # a later day's listings may have a namesake
        is_unambiguous = self._parse_token(text, "place") == (city,)
        return MarketTerm(text, gazetteer.get_market_names(city)) if is_unambiguous else None

    def _parse_token(self, text: str, token_kind: str) -> object:
        """Return the value of `text` if the preference parser reads it as one token of `token_kind`."""
        tokens = self._lexicon.tokenize(text)
        return tokens[0].value if [token.kind for token in tokens] == [token_kind] else None


@dataclass(frozen=True)
class DriverProfile:
    """The random stream and the home of one generated driver."""

    rng: Random
    market: MarketProfile
    home_listing: np.void
    """A listing that is picked up where the driver lives."""

    @cached_property
    def home(self) -> Circle:
        return _to_rounded_point(self.home_listing["pickup_lat"], self.home_listing["pickup_lng"])

    def sample_nearby_point(self) -> Circle:
        """Return a point within a few kilometres of home."""
        degrees = max(0.03 * min(self.market.distance_scale, 1), 0.01)
        lat_offset, lng_offset = (self.rng.choice((-2, -1, 1, 2)) * degrees for _ in range(2))
        return _to_rounded_point(self.home.lat + lat_offset, self.home.lng + lng_offset)

    def sample_drop_point(self) -> Circle:
        listing = self.market.sample_listing(self.rng)
        return _to_rounded_point(listing["drop_lat"], listing["drop_lng"])

    def find_home_term(self, field: str) -> MarketTerm | None:
        """Return the term for the home listing's "category" or "origin". Quotas use this term."""
        return self.market.find_term(field, int(self.home_listing[field]))

    def sample_other_term(self, field: str) -> MarketTerm | None:
        """Return a random term other than the home listing's, so that a ban never contradicts a quota."""
        codes = (int(self.market.sample_listing(self.rng)[field]) for _ in range(_MAX_NAME_DRAWS))
        terms = (self.market.find_term(field, code) for code in codes)
        return next((term for term in terms if term and term != self.find_home_term(field)), None)


def is_long_haul(listings: np.ndarray) -> bool:
    """Return whether many hauls are too long for a driver to sleep between orders."""
    return bool(np.quantile(listings["haul_minutes"], 0.75) > _LONG_HAUL_MINUTES)


def _round_scale(ratio: float) -> float:
    """Return the number of the form 1, 2 or 5 times a power of ten that is nearest to `ratio`."""
    exponent, position = divmod(round(3 * math.log10(max(ratio, 1e-3))), 3)
    return (1, 2, 5)[position] * 10.0**exponent


def _to_rounded_point(lat: float, lng: float) -> Circle:
    return Circle(lat=round(float(lat), 2), lng=round(float(lng), 2))
