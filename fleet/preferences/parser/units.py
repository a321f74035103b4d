"""The words for money, weight and equipment, which depend on the run's currency and its market."""

from fleet.domain.equipment_types import EQUIPMENT_TYPES
from fleet.domain.records import Vocabulary
from fleet.preferences.parser.tokens import ParseError, Token, filter_tokens, find_token
from fleet.preferences.parser.values import EquipmentType
from fleet.preferences.parser.vocabulary import Sense, load_cues, read_entries

MILE_CURRENCIES = ("USD", "GBP")
"""The currencies of the countries whose road distances are in miles."""
_SHORT_TON_KG = 907.18474
_CENT_CURRENCIES = ("USD", "CAD", "AUD", "NZD", "SGD", "EUR")


def build_currency_senses(currency: str) -> dict[str, Sense]:
    """Return the sense of each word for money: `yuan` for the run's `currency`, and otherwise `foreign`."""
    senses: dict[str, Sense] = {currency.lower(): (("yuan", None),)}
    for codes, words in read_entries("currencies.txt"):
        kind = "yuan" if currency in codes.split() else "foreign"
        senses |= dict.fromkeys(words.split(", "), ((kind, None),))
    return senses


def list_equipment_words(market: Vocabulary) -> dict[str, EquipmentType]:
    """Return the trailer type of each word for one, or nothing if the market's listings state none."""
    if not any(market.equipment):
        return {}
    types = {
        spelling: name
        for spelling, name in EQUIPMENT_TYPES.items()
        if len(spelling) > 2 or not spelling.isascii()
    }
    types |= {name.replace("_", " "): name for name in EQUIPMENT_TYPES.values()} | {"dry van": "van"}
    return {
        spelling + suffix: EquipmentType(name)
        for spelling, name in types.items()
        for suffix in ("", "s")
        if spelling not in load_cues("no equipment")
    }


def resolve_units(tokens: list[Token], currency: str, market: Vocabulary) -> None:
    """Give each unit its meaning in this run, in place.

    Raises:
        ParseError: An amount is in another currency, or "pounds" may be either money or weight.
    """
    for token in filter_tokens(tokens, "foreign", "cents", "kg"):
        if token.kind == "foreign" or (token.kind == "cents" and currency not in _CENT_CURRENCIES):
            raise ParseError(f"it has an amount in {token.text!r}, but world.currency is {currency}")
        if token.text in ("pound", "pounds") and currency == "GBP":
            if market.weights_kg and not find_token(tokens, "price", "perkm"):
                raise ParseError("'pounds' may be money or weight; write £ or lb")
            token.kind, token.value = "yuan", None
        elif token.kind == "kg" and (market.categories or market.places) and not market.weights_kg:
            token.kind, token.value = "unsupported", None
        elif token.text in ("ton", "tons") and currency == "USD":
            token.value = _SHORT_TON_KG
