"""Tokens, which are the typed parts of a sentence, and the error that refuses a sentence."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

from fleet.geo.gazetteer import Place
from fleet.preferences.calendar import Weekday
from fleet.preferences.parser import values

Value = TypeVar("Value")


class ParseError(Exception):
    """A sentence, or a part of one, cannot be parsed in full. The message is shown to the user."""


class _ValueAs(Generic[Value]):
    """A read-only alias of `Token.value` that has a static type. It makes no check at run time."""

    def __get__(self, token: "Token", owner: type) -> Value:
        return token.value  # type: ignore[return-value]


@dataclass(eq=False, slots=True)
class Token:
    """One word, or several merged words. Tokens compare by identity.

    The type of `value` depends on `kind`, which `token_kinds` explains. Code that knows the kind reads the
    value through a typed alias, such as `number` or `places`.
    """

    kind: str
    value: Hashable = None
    text: str = ""
    is_optional: bool = False
    """No rule has to account for this token, as for a place in an anecdote."""
    is_incidental: bool = False
    """The token is a name in a side remark, which only a rule about orders has to account for."""
    is_complement: bool = False
    """The value holds the weekdays that were not named, as in "except weekends"."""
    unit_factor: float = 1.0
    """The factor by which a quantity was converted from its written unit, such as 60 for hours."""

    number = _ValueAs[float]()
    label = _ValueAs[str]()
    """The value of a word whose vocabulary entry is `kind=value`, or a listing's id."""
    categories = _ValueAs[tuple[str, ...]]()
    places = _ValueAs[tuple[Place, ...]]()
    weekdays = _ValueAs[tuple[Weekday, ...]]()
    members = _ValueAs[tuple[Hashable, ...]]()
    """The categories, places or weekdays, for code that treats them alike."""
    time = _ValueAs[values.ClockTime]()
    time_range = _ValueAs[values.TimeRange]()
    date_parts = _ValueAs[values.DateParts]()
    date_ranges = _ValueAs[tuple[values.DateRange | values.OpenDateRange, ...]]()
    closed_date_ranges = _ValueAs[tuple[values.DateRange, ...]]()
    point = _ValueAs[values.Point]()
    corners = _ValueAs[tuple[values.Point, values.Point]]()
    box_edges = _ValueAs[values.BoxEdges]()


def merge_tokens(kind: str, value: Hashable, tokens: list[Token]) -> Token:
    """Return one token with the joined text of `tokens`. Chinese text is joined without spaces."""
    separator = " " if tokens[0].text.isascii() and tokens[-1].text.isascii() else ""
    return Token(kind, value, separator.join([token.text for token in tokens]))


def filter_tokens(tokens: Iterable[Token], *kinds: str) -> list[Token]:
    """Return the tokens that have one of `kinds`, in their original order."""
    return [token for token in tokens if token.kind in kinds]


def find_token(tokens: Iterable[Token], *kinds: str) -> Token | None:
    """Return the first token that has one of `kinds`, or None."""
    for token in tokens:
        if token.kind in kinds:
            return token
    return None


def list_kinds(tokens: Iterable[Token]) -> list[str]:
    """Return the kind of each token, in order."""
    return [token.kind for token in tokens]


def count_values(tokens: Iterable[Token]) -> int:
    """Return the number of distinct values among `tokens`."""
    return len({token.value for token in tokens})
