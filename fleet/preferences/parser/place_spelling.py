"""Finds the places that the lexicon's exact, lower-case lookup misses: misspelt ones, and the world's."""

import re
from collections.abc import Collection, Container
from difflib import get_close_matches
from functools import cache

from fleet.geo.gazetteer import Gazetteer, Place
from fleet.geo.gazetteer.gazetteer import format_candidates
from fleet.geo.gazetteer.places import normalize_place_name
from fleet.geo.gazetteer.world import find_areas
from fleet.preferences.parser.tokens import ParseError, Token
from fleet.preferences.parser.vocabulary import Sense, load_cues, read_entries

_WORD = r"(?:St\.|Ft\.|[A-Z][\w']*)"
_CAPITALIZED_NAME = re.compile(rf"(?<![\w$'/]){_WORD}(?:[ -]{_WORD})*(?:, ?{_WORD}(?: {_WORD})*)?", re.ASCII)
_MIN_POPULATION = 50_000
_MIN_TYPO_LENGTH, _MIN_SIMILARITY = 6, 0.85


def split_at_world_places(text: str, gazetteer: Gazetteer, senses: dict[str, Sense]) -> list[str | Token]:
    """Return the parts of `text`, with a token in place of each capitalized place such as "Portland, ME".

    Raises:
        ParseError: An abbreviation is ambiguous, or the sentence means the surroundings of a city.
    """
    parts: list[str | Token] = []
    position = start = 0
    while match := _CAPITALIZED_NAME.search(text, position):
        ends = [match.start() + word.end() for word in re.finditer(r"[\w']+", match[0])]
        follows_place = start > 0 and text[start : match.start()].strip(" ,") in ("", "or", "and", "/", "&")
        is_expected = follows_place or _get_last_word(text[: match.start()]) in load_cues("before a place")
        position = ends[0]
        for end in reversed(ends):
            name = text[match.start() : end]
            if places := _find_world_places(name, gazetteer, senses, is_expected):
                if text.isupper() and name.lower() in senses:
                    raise ParseError(f"{name} may be a word or {places[0]}")
                if places[0].population and text[end:].lstrip().startswith(load_cues("surroundings")):
                    raise ParseError(f"no rule can name the surroundings of {name}")
                parts += [text[start : match.start()], Token("place", places, name)]
                position = start = end
                break
    return [*parts, text[start:]]


def _get_last_word(text: str) -> str:
    return "".join(text.lower().split()[-1:])


def _find_world_places(
    name: str, gazetteer: Gazetteer, known_words: Container[str], is_expected: bool
) -> tuple[Place, ...]:
    """Return the places that `name` may mean. A known word is a place only as a province's code."""
    head, _, area = name.partition(",")
    is_known_word = head.lower() in known_words
    if area and not find_areas(area.strip()):
        return ()
    if is_known_word and not area and not (is_expected and len(name) == 2 and name.isupper()):
        return ()
    named_places = gazetteer.places_by_name.get(normalize_place_name(name), ())
    market_places = tuple(place for place in named_places if place in gazetteer.market_places)
    places = gazetteer.select_likeliest_places(market_places) or gazetteer.find_world_places(name)
    if area and (gazetteer.find_world_places(head) or places) and not (places and places[0].population):
        return ()  # "Texas, Oklahoma" is a list.
    # Many small towns have everyday words as names.
    is_minor = any(0 < place.population < _MIN_POPULATION for place in places)
    if not (area or (is_expected and not is_minor) or gazetteer.market_places.intersection(places)):
        return ()
    if len(name) == 2 and places and places[0].population:  # LA is also Louisiana.
        provinces = [province for province in find_areas(name) if province.parent is places[0].lineage[0]]
        if provinces:
            raise ParseError(f"{name} may be {format_candidates([*places, *provinces])}")
    return places


@cache
def _load_lookalikes() -> dict[str, str]:
    """Return, for each character, the characters of place names for which it is commonly mistyped."""
    lookalikes: dict[str, str] = {}
    for correct, mistyped in read_entries("lookalikes.txt"):
        for character in mistyped.split():
            lookalikes[character] = lookalikes.get(character, "") + correct
    return lookalikes


def correct_place_name(text: str, names: Collection[str]) -> str | None:
    """Return the one of `names` from which `text` differs by a typing error, if there is exactly one."""
    if text.isascii():
        is_long = len(text) >= _MIN_TYPO_LENGTH
        matches = get_close_matches(text, names, 2, _MIN_SIMILARITY) if is_long else []
        matches = [name for name in matches if name[0] == text[0] and abs(len(name) - len(text)) < 2]
    else:
        variants = (
            text[:index] + correct + text[index + 1 :]
            for index, character in enumerate(text)
            for correct in _load_lookalikes().get(character, "")
        )
        matches = [variant for variant in variants if variant in names]
    return matches[0] if len(matches) == 1 else None
