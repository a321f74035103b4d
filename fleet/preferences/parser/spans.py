"""Merges a sentence's words into spans: single tokens for quantities, times, dates, places and lists."""

from datetime import date

from fleet.domain.records import Vocabulary
from fleet.geo.gazetteer.gazetteer import format_candidates
from fleet.preferences.parser.asides import remove_asides
from fleet.preferences.parser.dates import DATE_RANGE_REWRITES, DATE_REWRITES, resolve_dates
from fleet.preferences.parser.lexicon import Lexicon
from fleet.preferences.parser.phrases import load_phrase_rewrites
from fleet.preferences.parser.qualifiers import check_compound_categories
from fleet.preferences.parser.quantities import QUANTITY_REWRITES
from fleet.preferences.parser.rewriting import apply_rewrites
from fleet.preferences.parser.shares import SHARE_REWRITES
from fleet.preferences.parser.times import TIME_REWRITES
from fleet.preferences.parser.tokens import ParseError, Token
from fleet.preferences.parser.units import resolve_units
from fleet.preferences.parser.vocabulary import load_cues
from fleet.preferences.parser.weekdays import WEEKDAY_REWRITES, resolve_usual_days

_PHRASES = load_phrase_rewrites()
_EARLY_REWRITES = _PHRASES["early"] + WEEKDAY_REWRITES + DATE_REWRITES + TIME_REWRITES + QUANTITY_REWRITES
_LATE_REWRITES = SHARE_REWRITES + DATE_RANGE_REWRITES + _PHRASES["late"]


def parse_spans(sentence: str, lexicon: Lexicon, today: date, last_day: date) -> list[Token]:
    """Return the merged tokens of `sentence`, with its categories, places and dates resolved.

    Args:
        sentence: The text of one preference.
        lexicon: The vocabulary, with the market's names.
        today: The day on which the driver first sees the sentence.
        last_day: The last day of the run.

    Raises:
        ParseError: A name is ambiguous, or a date, time or coordinate is invalid.
    """
    tokens = lexicon.tokenize(sentence)
    resolve_units(tokens, lexicon.world.currency, lexicon.market)
    remove_asides(tokens)
    apply_rewrites(tokens, _PHRASES["names"])
    for token in tokens:
        if token.kind == "category":
            equipment = lexicon.equipment_by_word.get(token.label)
            token.value = (equipment,) if equipment else lexicon.get_market_categories(token.label)
            _reject_property_goods(token, lexicon.market)
        elif token.kind == "place":
            token.value = places = lexicon.gazetteer.select_likeliest_places(token.places)
            is_world = places[0].lineage[0].level == "country"
            if len(places) > 1 and (is_world or places[0] in lexicon.gazetteer.market_places):
                raise ParseError(f"{token.text} may be {format_candidates(places)}")
    check_compound_categories(tokens)
    apply_rewrites(tokens, _EARLY_REWRITES)
    resolve_dates(tokens, today, last_day)
    resolve_usual_days(tokens)
    apply_rewrites(tokens, _LATE_REWRITES)
    return tokens


def _reject_property_goods(goods: Token, market: Vocabulary) -> None:
    """Refuse "fragile goods" where only the listings' notes, and no category, show what is fragile."""
    is_property = not set(goods.categories).isdisjoint(load_cues("property goods"))
    if is_property and any(market.notes) and set(goods.categories).isdisjoint(market.categories):
        raise ParseError(f"the market has no category for {goods.text!r}, so it needs judgement of the notes")
