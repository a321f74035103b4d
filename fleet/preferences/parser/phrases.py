"""Loads the rewrites of vocabulary/phrases.txt, and implements the actions that a template cannot express.

An entry is `stage required_kind: pattern -> replacement ; condition ; ...`, with the fields of `Rewrite`.

The replacement is `DELETE`, a call such as `merge_corners()` of this module's `_merge_corners`, or a template
whose items are:
    `0`, `-1` or `2:-1`: The matched tokens at that index or in that slice.
    `kind` or `kind=value`: A new token with the text of the whole match. `kind@1` has the text of token 1.

A condition such as `0.text=regex` or `-1.value=regex` must match that field of that token in full.
"""

import re
from functools import partial

from fleet.preferences.parser.rewriting import Rewrite, merge_as
from fleet.preferences.parser.tokens import (
    ParseError,
    Token,
    filter_tokens,
    find_token,
    list_kinds,
    merge_tokens,
)
from fleet.preferences.parser.vocabulary import read_entries

_MACROS = {
    "START": "(^ | (?<= [stop comma]))",
    "END": "([stop comma] | $)",
    "ENGLISH": "[ -~]*",
    "CHINESE": ".*[^ -~].*",
    "ONE_DAY": r"\(\S+\)",
    "SEVERAL_DAYS": ".*, .*",
    "DELETE": "",
}


def load_phrase_rewrites() -> dict[str, list[Rewrite]]:
    """Return the rewrites of each stage, in order."""
    rewrites: dict[str, list[Rewrite]] = {}
    for key, entry in read_entries("phrases.txt"):
        rule, *conditions = re.sub("[A-Z][A-Z_]+", lambda name: _MACROS[name[0]], entry).split(" ; ")
        (stage, kind), (pattern, replacement) = key.split(), rule.split(" -> ")
        is_call = replacement.endswith("()")
        action = (
            globals()[f"_{replacement[:-2]}"] if is_call else partial(_fill_template, replacement.split())
        )
        rewrites.setdefault(stage, []).append(
            Rewrite(kind, pattern, action, partial(_meets_conditions, conditions))
        )
    return rewrites


def _meets_conditions(conditions: list[str], tokens: list[Token]) -> bool:
    parts = (re.split("[.=]", condition, maxsplit=2) for condition in conditions)
    return all(re.fullmatch(regex, str(getattr(tokens[int(index)], field))) for index, field, regex in parts)


def _fill_template(template: list[str], tokens: list[Token]) -> list[Token]:
    new_tokens = []
    for item in template:
        if item[0].isalpha():
            sense, _, index = item.partition("@")
            new_tokens += merge_as(*sense.split("="))([tokens[int(index)]] if index else tokens) or []
        elif ":" in item:
            new_tokens += tokens[slice(*(int(bound) if bound else None for bound in item.split(":")))]
        else:
            new_tokens.append(tokens[int(item)])
    return new_tokens


def _merge_nested_places(tokens: list[Token]) -> list[Token] | None:
    """Merge 广州增城 or "Zengcheng, Guangzhou" into the inner place, which the outer one disambiguates."""
    first, second = tokens[0].places, tokens[-1].places
    nestings = [] if find_token(tokens, "comma") else [(first, second)]
    nestings += [(second, first)] if tokens[0].text.isascii() else []
    for outer, inner in nestings:
        if places := tuple(place for place in inner if any(parent.contains_place(place) for parent in outer)):
            return [merge_tokens("place", places, tokens)]
    return None


def _merge_name_list(tokens: list[Token]) -> list[Token] | None:
    """Merge a list of categories, or a list of places, into one token."""
    first, second = tokens[:2]
    if first.kind == "place" and len(tokens) == 2 and first.value != second.value:
        is_nested = any(outer.contains_place(inner) for inner in first.places for outer in second.places)
        if is_nested or first.text.isascii():
            raise ParseError(f"it is unclear how the places {first.text} and {second.text} are related")
    if first.kind == second.kind == "category" and first.text.isascii() and first.value != second.value:
        raise ParseError(f"it is unclear how the goods {first.text} and {second.text} are related")
    if find_token(tokens, "comma") and not first.text.isascii() and tokens[-2].kind != "comma":
        return None
    names = (name for token in filter_tokens(tokens, first.kind) for name in token.members)
    return [merge_tokens(first.kind, tuple(dict.fromkeys(names)), tokens)]


def _merge_order_ends(tokens: list[Token]) -> list[Token]:
    """Merge "pickup and drop", "pickup or drop" or "pickup to drop"."""
    conjunction = find_token(tokens, "conj")
    return [merge_tokens("ends", conjunction.value if conjunction else "to", tokens)]


def _merge_corners(tokens: list[Token]) -> list[Token]:
    return [merge_tokens("corners", (tokens[0].point, tokens[-1].point), tokens)]


def _drop_known_speaker(tokens: list[Token]) -> list[Token]:
    """Drop "my doctor says", because whoever imposes a rule is not its subject.

    The person in "my wife requires" may be the subject, so that token is kept for a later check.
    """
    return [token for token in tokens if token.value == "person" and tokens[-1].value == "needs"]


def _drop_unknown_speaker(tokens: list[Token]) -> list[Token] | None:
    """Drop an unknown speaker whose verb demands or forbids, as in "the mill expects"."""
    verb, directive = tokens[-2:]
    may_be_subject = any(token.value in ("needs", "peer") for token in tokens)
    return [directive] if verb.text == directive.text and not may_be_subject else None


def _move_exception_to_end(tokens: list[Token]) -> list[Token]:
    """Rewrite 深圳的单除了龙岗的都不接 as 深圳的单不接，除了龙岗."""
    kinds = list_kinds(tokens)
    start, end = kinds.index("except"), kinds.index("neg" if "neg" in kinds else "refuse")
    exception = [token for token in tokens[start:end] if token.kind != "other"]
    return [*tokens[:start], *tokens[end:], *exception]


def _mark_loading_verb(tokens: list[Token]) -> list[Token] | None:
    """Give the verb of "I won't load" the value `pickup`. The noun of "no load" names no end."""
    *auxiliaries, word = tokens
    if word.text != "load" or any(token.text in ("no", "not one", "without") for token in auxiliaries):
        return None
    return [*auxiliaries, Token("order", "pickup", word.text)]


def _drop_allowed_return_route(tokens: list[Token]) -> list[Token] | None:
    """Drop the "but the other way is fine" that follows a route."""
    index = list_kinds(tokens).index("unknown")
    start = index - (tokens[index - 1].kind == "but")
    is_own_clause = start < index or tokens[start - 1].kind in ("comma", "stop")
    return tokens[:start] if tokens[index].value == "reverse" and is_own_clause else None


def _convert_ordinal_to_excess(tokens: list[Token]) -> list[Token] | None:
    """Rewrite the 第四单起 that follows a limit of 3 orders as "each extra one"."""
    is_first_excess = tokens[-2].number == tokens[0].number + 1
    return [*tokens[:-3], merge_tokens("each", "item", tokens[-3:])] if is_first_excess else None


def _reject_besides(tokens: list[Token]) -> list[Token] | None:
    """Mark 除了 as unsupported where it means "besides", as it does before 也."""
    return merge_as("unsupported")(tokens) if any(token.value == "also" for token in tokens) else None


def _merge_chinese_words(tokens: list[Token]) -> list[Token] | None:
    """Merge adjacent unknown words such as 容易坏, so that a cue in one of them covers the phrase."""
    is_plain = not any(token.value or token.text.isascii() for token in tokens)
    return merge_as("unknown")(tokens) if is_plain else None
