"""Finds the places that a sentence names."""

import re
from itertools import permutations

from fleet.geo.gazetteer import Place
from fleet.siting.geocoder import COORDINATES_PATTERN, GEOHASH_PATTERN, Geocoder
from fleet.siting.vocabulary import contains_phrase, load_allowed_words, normalize_text


def find_place_mentions(sentence: str, geocoder: Geocoder) -> list[str]:
    """Return the coordinates, geohashes and known names in `sentence`, normalized and in order.

    Adjacent names that form one qualified name, such as 广州白云区, are one mention.
    """
    text = normalize_text(sentence)
    mentions = [match[0] for match in COORDINATES_PATTERN.finditer(text)]
    mentions += filter(GEOHASH_PATTERN.fullmatch, re.findall(r"\b[a-z]+\d\w*", text, re.ASCII))
    names = [name for name in geocoder.table_names if len(name) > 1 and contains_phrase(text, name)]
    for name, areas in geocoder.gazetteer.places_by_name.items():
        if contains_phrase(text, name) and _is_used_as_name(name, areas, sentence):
            names.append(name)
    names = [name for name in dict.fromkeys(names) if name not in load_allowed_words()]
    pairs = (separator.join(pair) for pair in permutations(names[:20], 2) for separator in ("", ", "))
    names += [pair for pair in pairs if pair in text and geocoder.gazetteer.find_places(pair)]
    mentions += [name for name in names if not any(name != other and name in other for other in names)]
    return sorted(mentions, key=text.index)


def _is_used_as_name(name: str, areas: tuple[Place, ...], sentence: str) -> bool:
    """Return whether `sentence` means one of `areas` by `name`, which is often also a common word.

    An English name must be capitalised. A district's short Chinese name must follow its city: 深圳宝安.
    """
    if name.isascii():
        return name.title() in sentence
    if len(name) > 2 or areas[0].level != "district":
        return True
    return any(area.parent and area.parent.short_name + name in normalize_text(sentence) for area in areas)
