"""What a sentence's rules may depend on besides its own tokens."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import date

from fleet.geo.gazetteer import Gazetteer, Place
from fleet.preferences.parser.clauses import Clause
from fleet.preferences.parser.fines import StatedFines
from fleet.preferences.parser.region_names import RegionNames
from fleet.preferences.parser.tokens import Token, filter_tokens, find_token
from fleet.preferences.parser.values import Point
from fleet.preferences.rules import Rule


@dataclass
class ParseContext:
    """The market, the calendar and the driver for which one sentence is parsed."""

    gazetteer: Gazetteer
    region_names: RegionNames
    uses_km: bool
    """Whether a distance that has no unit is in km. Where miles are customary, it is refused."""
    fines: StatedFines
    today: date
    """The day on which the driver first sees the sentence."""
    _start_point: Point | None
    _iter_clauses: Callable[[], Iterator[Clause]]
    """Yields the clauses of this sentence, and then those of the others that the driver has seen."""
    _iter_rules: Callable[[], Iterator[Rule]]
    is_driver_specific: bool = False
    """Set once the driver's start or other sentences are read. Otherwise the result can be cached."""

    def list_market_names(self, places: Iterable[Place]) -> tuple[str, ...]:
        """Return the distinct names by which the market's listings refer to `places`."""
        names = (name for place in places for name in self.region_names.list_names(place))
        return tuple(dict.fromkeys(names))

    def find_point(self, location: Token) -> Point | None:
        """Return the point that any of the driver's clauses gives for a place, home or site."""
        self.is_driver_specific = True
        for clause in self._iter_clauses():
            values = [token.value for token in filter_tokens(clause.tokens, location.kind)]
            if location.value in values and (token := find_token(clause.tokens, "point")):
                return token.point
        return None

    def get_start_point(self) -> Point | None:
        """Return the position at which the driver starts the run, if it is known."""
        self.is_driver_specific = True
        return self._start_point

    def iter_other_rules(self) -> Iterator[Rule]:
        """Yield the rules of the driver's other sentences, each parsed on its own."""
        self.is_driver_specific = True
        return self._iter_rules()
