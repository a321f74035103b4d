"""Splits a sentence into tokens, using the vocabulary files and one market's categories and places.

Text is first split into atoms: an English word, a number in digits, or any other single character. The
longest sequence of atoms that is a known word or place then becomes a token.
"""

import re
import unicodedata
from collections.abc import Iterator
from functools import cached_property
from string import ascii_lowercase
from typing import TYPE_CHECKING, NamedTuple

from fleet.domain.records import Vocabulary
from fleet.domain.world_settings import WorldSettings
from fleet.geo.gazetteer import Gazetteer
from fleet.preferences.parser.coordinates import split_at_coordinates
from fleet.preferences.parser.numerals import ENGLISH_NUMBERS, NUMERALS, continues_number, parse_number
from fleet.preferences.parser.place_spelling import correct_place_name, split_at_world_places
from fleet.preferences.parser.region_names import RegionNames
from fleet.preferences.parser.tokens import ParseError, Token, filter_tokens, find_token
from fleet.preferences.parser.units import build_currency_senses, list_equipment_words
from fleet.preferences.parser.values import DateParts
from fleet.preferences.parser.vocabulary import Sense, load_categories, load_cues, load_senses, normalize_text

if TYPE_CHECKING:  # Importing Cargo loads PyArrow.
    from fleet.domain.cargo import Cargo

_ATOM = re.compile(
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?:\d\d(?::\d\d)?|\d\d?/\d\d?(?!\d)|\d\d?h\d\d(?![\da-z])"
    r"|\d{1,3}(?:,\d\d(?=,))*(?:,\d{3})+(?:\.\d+)?(?!\d)|\d+(?:\.\d+)?|[a-zà-ɏ]+(?:'[a-z]+|(?<=s)')?|\S"
)
_HYPHEN = re.compile(r"(?<=[a-z\d])(?<!day)(?<!mon)-(?=[a-z])(?!noon|midnight|(mon|tue|wed|thu|fri|sat|sun))")
"""A hyphen within a compound word, as opposed to one in a range such as "mon-fri"."""
_DECIMAL_COMMA = re.compile(
    r"(?<=\d),(?=\d\d? ?(?:€|eur))|(?:(?<=€\d)|(?<=€\d\d)),(?=\d\d?(?!\d))", re.IGNORECASE
)
_VOWELS = re.compile("[aeiou]+")
_MIN_CORRECTED_LENGTH = 7
_FIRST_EMOJI = "\U0001f300"
_QUOTED_TEXT = re.compile(r"[「『“\"]([^「」『』“”\"]{1,20})[」』”\"]")
_LISTING_ID = re.compile(
    r"(?:编号|单号|货号|货源号|货源|订单|\b(?:id|listing|cargo|load|order|job|shipment|number)|#"
    r"|\bno\.(?= ?\d{5}))"
    r"[\s:#为是]*(?:id|number|no\.)?[\s:#]*((?:[a-z]+[-_]?)*\d[\da-z_-]*)(?!\d|[.:]\d|\s*(?:km|公里|元|块|yuan|[单个天点小次月]|h|d|t|k))",
    re.IGNORECASE,
)
_KINDS_BEFORE_PLACE = ("go", "at", "reach", "from", "place", "leave", "drop", "except", "but")
DEFAULT_WORLD = WorldSettings()


class _WordMatch(NamedTuple):
    atom_count: int
    """Zero if no word matched."""
    text: str
    sense: Sense


class Lexicon:
    """The vocabulary, extended with the categories and places of `cargo` if it is not None."""

    def __init__(self, cargo: "Cargo | None", world: WorldSettings = DEFAULT_WORLD) -> None:
        self._cargo, self.world = cargo, world
        self.market = cargo.vocabulary if cargo else Vocabulary()
        self.market_categories = self.market.categories
        self._categories_by_key = {normalize_text(name).lower(): name for name in self.market_categories}
        category_words = (*load_categories(), *self._categories_by_key)
        self._senses: dict[str, Sense] = {word: (("category", word),) for word in category_words}
        self._senses |= build_currency_senses(world.currency) | load_senses()
        self.equipment_by_word = list_equipment_words(self.market)
        self._senses |= {word: (("category", word),) for word in self.equipment_by_word}
        self._max_atom_counts: dict[tuple[str, ...], int] = {}
        """The length in atoms of the longest word that starts with each pair of atoms."""
        for word in self._senses:
            atoms = tuple(_ATOM.findall(word) if word[:1].isascii() else word)
            if len(atoms) > self._max_atom_counts.get(atoms[:2], 1):
                self._max_atom_counts[atoms[:2]] = len(atoms)

    @cached_property
    def gazetteer(self) -> Gazetteer:
        """The built-in places, and those of the market."""
        return Gazetteer(self._cargo)

    @cached_property
    def region_names(self) -> RegionNames:
        """The contest's scorer judges a region by place names alone, so its world uses no coordinates."""
        uses_coordinates = self.world.kind != "contest"
        return RegionNames(
            self.gazetteer, self._cargo.place_names if self._cargo and uses_coordinates else ()
        )

    @cached_property
    def _is_world(self) -> bool:
        """Whether sentences may name places outside China. Loading those takes seconds."""
        return self.world.currency != "CNY" or any(
            place.level == "country" for place in self.gazetteer.market_places
        )

    @cached_property
    def _correctable_names(self) -> set[str]:
        """The names for which a typing error is corrected: the market's, or else all cities and provinces."""
        market_places = self.gazetteer.market_places
        return {
            name
            for name, (place, *_) in self.gazetteer.places_by_name.items()
            if (place in market_places and place.level != "market") or place.level in ("province", "city")
        }

    @cached_property
    def _place_prefixes(self) -> set[str]:
        return {name[:2] for name in self.gazetteer.places_by_name}

    def is_category(self, word: str) -> bool:
        """Return whether the vocabulary or the market has `word` as a name for goods."""
        key = normalize_text(word).lower()
        return key in load_categories() or key in self._categories_by_key

    def get_market_categories(self, word: str) -> tuple[str, ...]:
        """Return the market's categories for the goods `word`, or the vocabulary's if the market has none."""
        key, categories_by_word = normalize_text(word).lower(), load_categories()
        if key in self._categories_by_key:
            return (self._categories_by_key[key],)
        category = categories_by_word.get(key, word)
        if category in self.market_categories:
            return (category,)
        return tuple(
            market_category
            for market_key, market_category in self._categories_by_key.items()
            if category in map(categories_by_word.get, _split_category_name(market_key))
        ) or (category,)

    def tokenize(self, sentence: str) -> list[Token]:
        """Return the tokens of `sentence`, without filler words.

        Raises:
            ParseError: A time of day or a coordinate is out of range.
        """
        tokens: list[Token] = []
        text = _DECIMAL_COMMA.sub(".", normalize_text(sentence)).replace("->", "→")
        for index, segment in enumerate(_LISTING_ID.split(text)):
            if index % 2:
                tokens.append(Token("id", segment, segment))
                continue
            for part in self._split_at_places(segment):
                tokens += [part] if isinstance(part, Token) else self._tokenize_text(part)
        return tokens

    def _split_at_places(self, text: str) -> Iterator[str | Token]:
        """Yield a token for each point, box and place outside China, and the lower-case text between them."""
        for part in split_at_world_places(text, self.gazetteer, self._senses) if self._is_world else [text]:
            yield from (
                [part] if isinstance(part, Token) else split_at_coordinates(_HYPHEN.sub(" ", part.lower()))
            )

    def _tokenize_text(self, text: str) -> list[Token]:
        """Tokenize `text`. A quotation is one category if `text` or the market calls it a category."""
        tokens: list[Token] = []
        mentions_category = any(cue in text for cue in load_cues("category"))
        for index, segment in enumerate(_QUOTED_TEXT.split(text)):
            if index % 2 and (mentions_category or segment in self._categories_by_key):
                tokens.append(Token("category", segment, segment))
            else:
                tokens += self._tokenize_atoms(self._split_atoms(segment))
        return tokens

    def _split_atoms(self, text: str) -> list[str]:
        """Return the atoms of `text`. The "'s" of "steel's", which is no known word, is a separate filler."""
        atoms = []
        for atom in _ATOM.findall(text):
            stem = atom.removesuffix("'s")
            is_known = atom in self._senses or not atom.isascii() or atom in self._inner_atoms
            if stem != atom and not is_known:
                atoms += [stem, "is"]
            else:
                atoms.append(atom if is_known else self._correct_spelling(atom))
        return atoms

    def _correct_spelling(self, atom: str) -> str:
        """Return the long word of which `atom` lacks one letter, the goods with its consonants, or `atom`."""
        if len(atom) < _MIN_CORRECTED_LENGTH:
            return atom
        insertions = (
            atom[:end] + letter + atom[end:] for end in range(1, len(atom)) for letter in ascii_lowercase
        )
        word = next(filter(self._senses.__contains__, insertions), atom)
        return self._goods_by_consonants.get(_VOWELS.sub("", atom), word) if len(atom) >= 8 else word

    @cached_property
    def _goods_by_consonants(self) -> dict[str, str]:
        return {_VOWELS.sub("", word): word for word in load_categories() if len(word) >= 8}

    @cached_property
    def _inner_atoms(self) -> set[str]:
        """The words of the English phrases."""
        return {atom for phrase in self._senses for atom in phrase.split()}

    def _tokenize_atoms(self, atoms: list[str]) -> list[Token]:
        tokens: list[Token] = []
        index = unknown_end = 0
        while index < len(atoms):
            atom, previous_kind = atoms[index], tokens[-1].kind if tokens else None
            word = self._match_word(atoms, index)
            atom_count = word.atom_count
            if atom.isalpha() and (
                place_match := self._match_place(atoms, index, atom_count, tokens)
                or self._match_misspelt_place(atoms, index, atom_count, tokens)
            ):
                atom_count, place = place_match
                tokens.append(place)
            elif atom == "am" and previous_kind in ("num", "clock"):
                tokens.append(Token("meridiem", "morning", atom))
            elif atom == "may" and _is_beside_day_number(atoms, index) and atom_count == 1:
                tokens.append(Token("month", 5, atom))
            elif atom_count and not word.sense and previous_kind == "unknown" and atom.isascii():
                # Keep the filler, so that "wild about fruit" does not become "wild fruit".
                tokens.append(Token("link", None, word.text))
            elif atom_count and not (atom == "十" and previous_kind == "oclock"):
                tokens += [Token(kind, value, word.text) for kind, value in word.sense]
            elif atom in NUMERALS or atom[0].isdecimal():
                atom_count, number = _match_number(atoms, index)
                _check_date_order(number, self.world.currency)
                tokens.append(number)
            elif atom[0].isalpha():
                if not atom.isascii() and unknown_end == index and previous_kind == "unknown":
                    tokens[-1].text += atom
                else:
                    tokens.append(Token("unknown", None, atom))
                unknown_end = index + 1
            elif (unicodedata.category(atom[0])[0] == "S" or atom == "‰") and (
                atom < _FIRST_EMOJI or not tokens
            ):
                tokens.append(
                    Token("unknown", None, atom)
                )  # It may be a unit, or a leading emoji a condition.
            index += atom_count or 1
        return tokens

    def _match_word(self, atoms: list[str], index: int) -> _WordMatch:
        """Return the longest word at `index`, unless it overlaps a following date or category.

        For example, "to May" overlaps "May 4", and 接活 overlaps 活禽. Only the first atom is then matched.
        """
        word = self._match_longest_word(atoms, index)
        if word.atom_count != 2:
            return word
        overlaps = atoms[index + 1] == "may" and "".join(atoms[index + 2 : index + 3]).isdecimal()
        if word.sense in ((("take", None),), (("pickup", None),)) and not word.text.isascii():
            next_word = self._match_longest_word(atoms, index + 1)
            overlaps |= next_word.atom_count > 1 and [kind for kind, _ in next_word.sense[:1]] == ["category"]
        return self._match_longest_word(atoms[: index + 1], index) if overlaps else word

    def _match_longest_word(self, atoms: list[str], index: int) -> _WordMatch:
        separator = " " if atoms[index][0].isascii() and atoms[index][0].isalnum() else ""
        max_count = self._max_atom_counts.get(tuple(atoms[index : index + 2]), 1)
        for atom_count in range(min(max_count, len(atoms) - index), 0, -1):
            text = separator.join(atoms[index : index + atom_count]).replace(" . ", ".").replace(" .", ".")
            if (sense := self._senses.get(text)) is not None:
                return _WordMatch(atom_count, text, sense)
        return _WordMatch(0, "", ())

    def _match_place(
        self, atoms: list[str], index: int, word_atom_count: int, preceding: list[Token]
    ) -> tuple[int, Token] | None:
        """Return the atom count and token of the place at `index`, if it is longer than the word there."""
        is_latin, gazetteer = atoms[index].isascii(), self.gazetteer
        if not is_latin and "".join(atoms[index : index + 2]) not in self._place_prefixes:
            return None
        for atom_count in range(min(4 if is_latin else 12, len(atoms) - index), word_atom_count, -1):
            text = "".join(atoms[index : index + atom_count]).replace("'", "")
            places = gazetteer.places_by_name.get(text)
            if not places and is_latin:
                places = gazetteer.places_by_name.get(text.removesuffix("s"))
            if not places:
                continue
            if not preceding or preceding[-1].kind != "place":
                places = gazetteer.select_likeliest_places(places)
            # Many districts have everyday words as names, so one outside the market needs further evidence.
            place = places[0]
            is_certain = place.level not in ("district", "town") or place in gazetteer.market_places
            if not is_certain and (atom_count > 1 if is_latin else word_atom_count and text != place.name):
                continue
            if (
                not is_certain
                and is_latin
                and (city_name := correct_place_name(text, self._correctable_names))
            ):
                raise ParseError(f"{text} may be {place} or a misspelling of {city_name}")
            has_market = bool(gazetteer.places_by_market_name)
            outer_places = [token.places[0] for token in filter_tokens(preceding[-8:], "place")]
            is_expected = (
                (preceding[-1].kind in _KINDS_BEFORE_PLACE if preceding else not has_market)
                or "".join(atoms[index + atom_count :][:4]).startswith(load_cues("after a place"))
                or any(outer_place.contains_place(place) for outer_place in outer_places)
            )
            if is_certain or is_expected or text == place.name or (is_latin and len(text) > 5):
                return atom_count, Token("place", places, text)
        return None

    def _match_misspelt_place(
        self, atoms: list[str], index: int, word_atom_count: int, preceding: list[Token]
    ) -> tuple[int, Token] | None:
        """Return the atom count and token of a place with one typing error, where a place is expected."""
        atom_count = 1 if atoms[index].isascii() else 2
        if word_atom_count >= atom_count:
            return None
        text, following = "".join(atoms[index : index + atom_count]), "".join(atoms[index + atom_count :][:4])
        has_place_word = find_token(
            preceding[-1:], *_KINDS_BEFORE_PLACE, "neg", "refuse", "conj", "of", "take"
        )
        is_expected = has_place_word or following.startswith(load_cues("after a place"))
        if not (text.isalpha() and is_expected):
            return None
        if text in self.gazetteer.places_by_name or not (
            name := correct_place_name(text, self._correctable_names)
        ):
            return None
        return atom_count, Token("place", self.gazetteer.places_by_name[name], text)


def _match_number(atoms: list[str], index: int) -> tuple[int, Token]:
    """Return the atom count and token of the number, time or date at `index`.

    The "and" of "two hundred and ten" is deleted from `atoms`.
    """
    atom = atoms[index]
    if re.fullmatch(r"[1-9]\d?\.\d{3}", atom):
        raise ParseError(f"{atom} may have a decimal point or a thousands separator")
    if atom[0].isdecimal() and (":" in atom or "h" in atom):
        hour, minute = map(int, re.split("[:h]", atom)[:2])
        if hour > 24 or minute > 59:
            raise ParseError(f"{atom} is not a time of day")
        return 1, Token("clock", hour * 60 + minute, atom)
    if "/" in atom or "-" in atom or atom.count(".") == 2:
        *year, month, day = map(int, re.split("[-/.]", atom))
        return 1, Token("day", DateParts(year[0] if year else None, month, day), atom)
    numerals = [atom]
    while (end := index + len(numerals)) < len(atoms):
        is_before_numeral = "".join(atoms[end + 1 : end + 2]) in ENGLISH_NUMBERS
        if numerals[-1] == "hundred" and atoms[end] == "and" and is_before_numeral:
            del atoms[end]
        is_idiom = "".join(atoms[end : end + 2]) in load_cues("no number")
        if is_idiom or not continues_number(numerals[-1], atoms[end]):
            break
        numerals.append(atoms[end])
    value = parse_number(numerals)
    return len(numerals), Token("unsupported" if value is None else "num", value, "".join(numerals))


def _check_date_order(token: Token, currency: str) -> None:
    """Refuse a date such as 3/4 where the day is customarily written first."""
    is_short_date = token.kind == "day" and not token.date_parts.year
    if is_short_date and token.date_parts.day <= 12 and currency not in ("CNY", "USD"):
        raise ParseError(f"{token.text} may have the day or the month first")


def _is_beside_day_number(atoms: list[str], index: int) -> bool:
    neighbours = atoms[max(index - 1, 0) : index + 2]
    return any(atom.isdecimal() or atom in ("st", "nd", "rd", "th") for atom in neighbours)


def _split_category_name(name: str) -> list[str]:
    """Return an English name and its listed items, or a Chinese name's substrings of 2 or more characters."""
    if name.isascii():
        return [name, *re.split(r"\s*(?:,|&|/|\band\b)\s*", name)]
    return [name[start:end] for start in range(len(name)) for end in range(start + 2, len(name) + 1)]
