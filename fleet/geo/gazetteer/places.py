"""Loading the bundled tables of places and regions."""

import math
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from fleet.geo.coordinates import get_haversine_km

_LEVELS_BY_CODE_LENGTH = {2: "province", 4: "city", 6: "district", 9: "town"}


@dataclass(eq=False, slots=True, repr=False)
class Place:
    """An administrative division, a region of several divisions, or a name from a cargo file."""

    name: str
    short_name: str
    """The name without an administrative suffix such as 市."""
    english_name: str
    level: str
    """`country`, `region`, `province`, `city`, `district`, `town`, or `market` if only the cargo has it."""
    parent: "Place | None" = None
    point: tuple[float, float] | None = None
    """The latitude and longitude of its seat of government, or else the median of its towns."""
    members: tuple["Place", ...] = ()
    """The divisions that a region consists of."""
    code: str = ""
    """The abbreviation of a country or of a province outside China, such as US or TN."""
    aliases: tuple[str, ...] = ()
    """The other names of such a country or province."""
    population: int = 0
    """Positive for a city from GeoNames, and 0 for any other place."""

    @property
    def lineage(self) -> tuple["Place", ...]:
        """Its ancestors from the largest down, followed by the place itself."""
        return (*self.parent.lineage, self) if self.parent else (self,)

    @property
    def full_name(self) -> str:
        """A name such as 广东省广州市 or "Memphis, TN, US"."""
        *ancestors, _ = lineage = self.lineage
        if lineage[0].level != "country":
            return "".join(place.name for place in lineage)
        return ", ".join([self.name, *(place.code or place.name for place in reversed(ancestors))])

    def get_distance_km(self, point: tuple[float, float] | None) -> float:
        """Return the great-circle distance to `point`, which is infinite if either point is unknown."""
        return float(get_haversine_km(*self.point, *point)) if self.point and point else math.inf

    def contains_place(self, other: "Place") -> bool:
        """Return whether `other` is this place or lies entirely within it."""
        if other.members:
            return all(map(self.contains_place, other.members))
        return any(place in other.lineage for place in self.members or (self,))

    def __repr__(self) -> str:
        return self.full_name


def read_bundled_table(file_name: str) -> list[list[str]]:
    """Return the rows of a tab-separated file in this package."""
    return [line.split("\t") for line in Path(__file__).with_name(file_name).read_text("utf-8").splitlines()]


def normalize_place_name(name: str) -> str:
    """Return the form in which names are compared, so that Xi'an, Xi An and xian are equal."""
    return "".join(name.lower().replace("'", "").replace("-", "").split())


@cache
def load_places_by_code() -> dict[str, Place]:
    """Return the divisions by their official code, which starts with the code of their parent."""
    places: dict[str, Place] = {}
    for code, name, short_name, english_name, lat, lng in read_bundled_table("places.tsv"):
        parent = places.get(code[:4]) or places.get(code[:2])
        point = (float(lat), float(lng)) if lat else None
        places[code] = Place(name, short_name, english_name, _LEVELS_BY_CODE_LENGTH[len(code)], parent, point)
    return places


@cache
def load_places_by_name() -> dict[str, tuple[Place, ...]]:
    """Return the divisions and regions by normalized name. Places that share one come highest level first."""
    places: dict[str, tuple[Place, ...]] = {}
    for _, place in sorted(load_places_by_code().items(), key=lambda item: len(item[0])):
        for name in {place.name, place.short_name, place.english_name.lower().replace(" ", "")}:
            places[name] = (*places.get(name, ()), place)
    for aliases, member_names in read_bundled_table("regions.tsv"):
        names = aliases.split(",")
        members = tuple(places[name][0] for name in member_names.split(","))
        region = Place(names[0], names[0], next(filter(str.isascii, names), ""), "region", members=members)
        places.update(dict.fromkeys(map(normalize_place_name, names), (region,)))
    return places
