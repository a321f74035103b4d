"""Rewrites that build a `share` of an order's fare, as in "10% of the fare" or 双倍运费."""

from fleet.preferences.parser.rewriting import Rewrite, keep_tokens, merge_as, require_text
from fleet.preferences.parser.tokens import Token, find_token, merge_tokens
from fleet.preferences.parser.vocabulary import load_cues


def _merge_ratio(tokens: list[Token]) -> list[Token]:
    number, scale = sorted(tokens, key=lambda token: token.kind != "num")
    return [merge_tokens("ratio", round(number.number * scale.number, 9), tokens)]


def _merge_share(tokens: list[Token]) -> list[Token] | None:
    fare, ratio = find_token(tokens, "price"), find_token(tokens, "ratio", "ntimes", "half", "whole")
    if not fare or not ratio or fare.text not in load_cues("fare"):
        return None
    return [merge_tokens("share", {"half": 0.5, "whole": 1.0}.get(ratio.kind, ratio.value), tokens)]


def _move_fare_before_ratio(tokens: list[Token]) -> list[Token]:
    """Rewrite 运费扣三成 as 扣运费三成."""
    return [tokens[-2], *tokens[:-2], tokens[-1]]


def _convert_to_deduction(tokens: list[Token]) -> list[Token]:
    """Rewrite "take 20% off the fare" as "fine 20% of the fare"."""
    return [Token("fine", None, tokens[0].text), tokens[1], *tokens[3:]]


_FARE = "(that? order? of? price)"

SHARE_REWRITES = [
    Rewrite("scale", "num scale", _merge_ratio),
    Rewrite("percentof", "percentof num", _merge_ratio),
    Rewrite("sameday", "sameday", merge_as("unsupported")),
    Rewrite("price", f"{_FARE} fine ratio", _move_fare_before_ratio),
    Rewrite("price", f"take ratio rest {_FARE}", _convert_to_deduction, require_text("off", index=2)),
    Rewrite("price", f"[ratio ntimes half whole] of? {_FARE}", _merge_share),
    Rewrite("price", f"{_FARE} of? ratio", _merge_share),
    Rewrite(
        "unknown",
        "unknown (?= [share nrate perhour perkm single])",
        keep_tokens(),
        require_text("按", "按照"),
    ),
    *(Rewrite(kind, kind, merge_as("unsupported")) for kind in ("ratio", "percentof")),
    Rewrite("scale", "scale", merge_as("unknown")),
]
"""These run after numbers are merged with their units."""
