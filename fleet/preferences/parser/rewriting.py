"""A rewriting engine that replaces sequences of tokens, matched by regular expressions over their kinds."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from fleet.preferences.parser.tokens import Token, merge_tokens

RewriteAction = Callable[[list[Token]], list[Token] | None]
"""Takes the matched tokens, and returns their replacement, or None to leave them unchanged."""
RewriteCondition = Callable[[list[Token]], bool]


@dataclass(frozen=True, slots=True)
class Rewrite:
    """One step of the grammar."""

    required_kind: str
    """The step is skipped unless the sentence has had a token of this kind, which saves most searches."""
    pattern: str
    """A regular expression in which each kind stands for one token, as in `num [km miles]?`."""
    action: RewriteAction
    condition: RewriteCondition | None = None
    """A further test that the matched tokens must pass."""


class _SymbolTable(dict[str, str]):
    """Assigns one character to each token kind, so that `re` can search a sequence of tokens."""

    def __missing__(self, kind: str) -> str:
        return self.setdefault(kind, chr(0x100 + len(self)))


_SYMBOLS = _SymbolTable()


@cache
def _compile_pattern(pattern: str) -> re.Pattern[str]:
    return re.compile(re.sub(r"[a-z_]+", lambda match: _SYMBOLS[match[0]], pattern).replace(" ", ""))


def has_match(pattern: str, kinds: list[str]) -> bool:
    """Return whether `pattern` matches anywhere in the sequence of token `kinds`."""
    return bool(_compile_pattern(pattern).search("".join([_SYMBOLS[kind] for kind in kinds])))


def apply_rewrites(tokens: list[Token], rewrites: list[Rewrite]) -> None:
    """Apply each rewrite in order, to all of its matches from left to right. `tokens` is changed in place."""
    kinds = {token.kind for token in tokens}
    symbols = "".join([_SYMBOLS[token.kind] for token in tokens])
    for rewrite in rewrites:
        if rewrite.required_kind not in kinds:
            continue
        search, position = _compile_pattern(rewrite.pattern).search, 0
        while match := search(symbols, position):
            start, end = match.span()
            is_applicable = not rewrite.condition or rewrite.condition(tokens[start:end])
            if not is_applicable or (new_tokens := rewrite.action(tokens[start:end])) is None:
                position = start + 1
                continue
            tokens[start:end] = new_tokens
            symbols = "".join([_SYMBOLS[token.kind] for token in tokens])
            kinds.update([token.kind for token in new_tokens])
            position = start + len(new_tokens)


def merge_as(kind: str, value: str | None = None) -> RewriteAction:
    """Return an action that merges the matched tokens into one token with `kind` and `value`."""
    # The tokens of one word all have its text, which must appear only once.
    return lambda tokens: [merge_tokens(kind, value, list({token.text: token for token in tokens}.values()))]


def keep_tokens(*indexes: int) -> RewriteAction:
    """Return an action that keeps only the matched tokens at `indexes`, in that order.

    With no indexes, the action deletes the match.
    """
    return lambda tokens: [tokens[index] for index in indexes]


def require_text(*texts: str, index: int = 0) -> RewriteCondition:
    """Return the condition that the matched token at `index` has one of `texts`."""
    return lambda tokens: tokens[index].text in texts


def require_value(value: str | float, index: int = 0) -> RewriteCondition:
    """Return the condition that the matched token at `index` has `value`."""
    return lambda tokens: tokens[index].value == value
