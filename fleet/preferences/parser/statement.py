"""A statement: consecutive clauses that may state one rule, with the queries that frames make on them."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from fleet.preferences.parser.clauses import Clause, Stance
from fleet.preferences.parser.context import ParseContext
from fleet.preferences.parser.token_kinds import AMOUNTS, COMPARISONS, EXCEPTIONS, FACTS, LIMITS
from fleet.preferences.parser.tokens import ParseError, Token, count_values, filter_tokens, find_token
from fleet.preferences.parser.vocabulary import load_cues

_WORK_KINDS = ("take", "work", "deadhead", "order", "go", "leave", "firstorder", "pickup", "haul")


@dataclass(frozen=True)
class Threshold:
    """The maximum or the minimum of the values that the driver accepts."""

    is_max: bool
    value: float
    is_strict: bool = False
    """`value` itself is not accepted."""

    def to_count(self) -> int:
        """Return the last accepted integer. Raise `ParseError` if `value` is a fraction."""
        if self.value % 1:
            raise ParseError(f"the count {self.value:g} is not an integer")
        return int(self.value) + self.is_strict * (-1 if self.is_max else 1)


class Statement:
    """Consecutive clauses, and the set of their tokens that the rule being built has consumed.

    A frame consumes each token that its rule accounts for. The rule is rejected if a fact remains.
    """

    def __init__(self, clauses: list[Clause], context: ParseContext) -> None:
        self.clauses, self.context = clauses, context
        self.refusals = [clause for clause in clauses if clause.is_refusal]
        self.clause_of = {token: clause for clause in clauses for token in clause.tokens}
        self.tokens = list(self.clause_of)
        self._tokens_by_kind: dict[str, list[Token]] = {}
        for token in self.tokens:
            self._tokens_by_kind.setdefault(token.kind, []).append(token)
        self.kinds = self._tokens_by_kind.keys()
        self.consumed: set[Token] = set()

    def has_kind(self, *kinds: str) -> bool:
        """Return whether any token, optional or not, has one of `kinds`."""
        return not self.kinds.isdisjoint(kinds)

    def states_kind(self, *kinds: str) -> bool:
        """Return whether a token that is not optional has one of `kinds`."""
        return self.has_kind(*kinds) and bool(self.get_tokens(*kinds))

    def has_value(self, kind: str, value: str) -> bool:
        """Return whether any token of `kind` has `value`."""
        return any(token.value == value for token in self._tokens_by_kind.get(kind, ()))

    def refuses_kind(self, *kinds: str) -> bool:
        """Return whether a refusing clause has a token of any of `kinds`."""
        return any(clause.has_kind(*kinds) for clause in self.refusals)

    def find_clauses(self, *kinds: str) -> list[Clause]:
        """Return the clauses that have a token of any of `kinds`."""
        return [clause for clause in self.clauses if clause.has_kind(*kinds)]

    def get_tokens(self, *kinds: str, with_optional: bool = False) -> list[Token]:
        """Return the tokens of `kinds`, ordered by kind and then by position."""
        tokens = [token for kind in kinds for token in self._tokens_by_kind.get(kind, ())]
        return tokens if with_optional else [token for token in tokens if not token.is_optional]

    def consume_tokens(self, tokens: Iterable[Token | None]) -> None:
        """Record that the rule accounts for `tokens`. None is ignored."""
        self.consumed.update(filter(None, tokens))

    def consume_kinds(self, *kinds: str) -> list[Token]:
        """Consume and return all the tokens of `kinds`."""
        tokens = self.get_tokens(*kinds)
        self.consumed.update(tokens)
        return tokens

    def consume_values(self, kind: str, *values: Hashable) -> None:
        """Consume the tokens of `kind` that have one of `values`."""
        self.consume_tokens(token for token in self.get_tokens(kind) if token.value in values)

    def consume_first(self, *kinds: str) -> Token | None:
        """Consume and return the first token of `kinds`. Any other must repeat it, or be consumed too."""
        tokens = self.get_tokens(*kinds)
        self.consumed.update(tokens[:1])
        return tokens[0] if tokens else None

    def consume_period(self) -> str | None:
        """Return the period over which an amount is counted. Dates alone make one period, `run`."""
        if periods := self.consume_kinds("per"):
            if count_values(periods) > 1 and not self.has_kind("different", "counts"):
                raise ParseError(f"it names several periods: {', '.join(token.text for token in periods)}")
            return max((token.label for token in periods), key=["day", "week", "month"].index)
        return "month" if self.has_kind("inmonth") else "run" if self.states_kind("dates") else None

    @property
    def rule_kinds(self) -> set[str]:
        """The kinds of the tokens outside remarks and clauses that only state a fine."""
        clauses = (clause for clause in self.clauses if clause.has_facts or not clause.has_kind("fine"))
        return {kind for clause in clauses if not clause.is_remark for kind in clause.kinds}

    @property
    def is_daily(self) -> bool:
        """Whether the statement can apply per day: it names no longer period, or it names its days."""
        has_longer_period = any(token.value != "day" for token in self.get_tokens("per"))
        return not has_longer_period or self.has_kind("weekdays", "dates")

    def get_rest_mode(self) -> Literal["parked", "no_work", "no_orders"] | None:
        """Return the way in which the driver stops working, or None if the statement does not say so."""
        refused_kinds: set[str] = set()
        rests: list[Token] = []
        has_ban = any(not (clause.is_remark or clause.is_complaint) for clause in self.refusals)
        for clause in self.clauses:
            is_comment = clause.stance == "permit" or (has_ban and (clause.is_remark or clause.is_complaint))
            if (is_comment and not clause.has_facts) or clause.has_kind("past", "because"):
                continue
            pairs = pairwise([Token(""), *clause.tokens])
            rests += [token for previous, token in pairs if token.kind == "rest" and previous.kind != "neg"]
            # A negation extends over a conjunction, as in "no driving or loading".
            if clause.is_refusal or (refused_kinds and clause.separator == "conj"):
                refused_kinds |= clause.kinds.intersection(_WORK_KINDS)
                if clause.has_kind("refuse") and not clause.has_kind("rest"):
                    refused_kinds.add("order" if clause.has_kind("order", "take") else "work")
        # Beside an explicit ban, a meal or sleep is only its reason.
        reasons = load_cues("meal") * bool(refused_kinds) + load_cues("sleep") * ("work" in refused_kinds)
        if refused_kinds and refused_kinds <= {"take", "order"}:
            rests = [token for token in rests if not self._explains_order_ban(token)]
        if rests := [token for token in rests if token.text not in reasons]:
            return "parked" if any(token.value == "parked" for token in rests) else "no_work"
        if refused_kinds:
            return "no_orders" if refused_kinds <= {"take", "order"} else "no_work"
        return None

    def _explains_order_ban(self, rest: Token) -> bool:
        """Return whether `rest` is the reason for a ban on orders in a window, and not a second demand."""
        clause = self.clause_of[rest]
        is_demand = clause.has_kind("must") and clause.has_facts
        if is_demand or any(refusal.has_cue("schedule") for refusal in self.refusals):
            return False
        is_activity = rest.text in load_cues("sleep") + load_cues("pause")
        return is_activity or not (rest.value or clause.has_facts or clause.follows_conjunction)

    def find_comparison(self, amount: Token) -> Token | None:
        """Return the comparison word of `amount`: a postfix one after it, or else the nearest before it."""
        before, after = self.clause_of[amount].split_at(amount)
        preceding = _list_comparisons(before[::-1], is_forward=False)
        following = _list_comparisons(after, is_forward=True)
        if limit := find_token(preceding, *LIMITS):
            return limit
        if following and _is_postfix(following[0]):
            return following[0]
        if preceding:
            return preceding[0]
        return following[0] if following and not any(map(_is_required_amount, after)) else None

    def rests_on_reaching(self, amount: Token) -> bool:
        """Return whether `amount` is a maximum because the driver then rests, as in 干满十小时就歇."""
        comparison = self.find_comparison(amount)
        return bool(comparison and comparison.kind == "full" and self.has_kind("rest"))

    def find_stance(self, token: Token) -> tuple[Stance | None, Clause]:
        """Return the stance on `token` and its source: the token's clause, or the nearest with a stance."""
        clause = self.clause_of[token]
        if clause.stance not in (None, "do"):
            return clause.stance, clause
        index = self.clauses.index(clause)
        earlier, later = self.clauses[:index][::-1], self.clauses[index + 1 :]
        is_continuation = clause.separator in ("conj", "also") or clause.has_kind("if", "unless", "except")
        neighbours = earlier + later if is_continuation else later + earlier
        for source in neighbours:
            is_unrelated = source.stance == "must" and not source.has_facts and source.has_kind("unknown")
            is_unrelated |= source.is_remark and source.is_complaint and clause.stance == "do"
            if source.stance not in (None, "do") and not (is_unrelated or source.has_kind("bargain", "past")):
                return source.stance, source
        for source in neighbours:
            if not clause.stance and source.has_kind("fine") and not source.has_kind("breach"):
                return "refuse", source
        return clause.stance, clause

    def find_threshold(
        self, amount: Token, is_about_amount: Callable[[Clause], bool] = lambda source: True
    ) -> Threshold | None:
        """Return which side of `amount` the driver accepts, or None if the statement does not say.

        Args:
            amount: A token with a number.
            is_about_amount: Decides whether the refusal in a source clause applies to `amount`.
        """
        comparison, (stance, source) = self.find_comparison(amount), self.find_stance(amount)
        if not comparison:
            # The comparison may have a clause of its own, as in "three a day, any more is too many".
            is_open = stance == "permit" and not self.refusals
            for clause in [] if is_open else self.find_clauses("over", "under"):
                if not (clause.has_facts or clause.stance == "permit" or clause.has_kind("unknown")):
                    return Threshold(clause.has_kind("over"), amount.number)
            is_only = stance == "only" and all(token.text != "才" for token in source.tokens)
            return Threshold(True, amount.number) if is_only else None
        if comparison.kind in LIMITS:
            return Threshold(comparison.kind == "atmost", amount.number)
        is_above = comparison.kind in ("over", "full")
        is_inclusive = comparison.kind in ("within", "full") or comparison.value in ("post", "interval")
        has_opposite = source.has_kind("under" if is_above else "over") and source.kinds.isdisjoint(AMOUNTS)
        names_opposite = has_opposite or source.has_kind("otherwise", "others", "other")
        is_about_opposite = names_opposite and source is not self.clause_of[amount]
        is_fined = bool(source.fine) and source is self.clause_of[amount]
        if stance == "refuse" and (is_fined or is_about_amount(source)) and not is_about_opposite:
            return Threshold(is_above, amount.number, is_inclusive and comparison.kind != "full")
        return Threshold(not is_above, amount.number, not is_inclusive)

    def find_unconsumed(self, with_incidental: bool = True) -> Token | None:
        """Return the first token that the rule must account for and has not, or None."""
        for token, clause in self.clause_of.items():
            if token.is_optional or token in self.consumed or (token.is_incidental and not with_incidental):
                continue
            if token.kind in FACTS:
                if all(token.kind != other.kind or token.value != other.value for other in self.consumed):
                    return token
            elif token.kind in ("daypart", "nextmonth", "delay", "advance"):
                if clause.has_facts or clause.is_refusal or not clause.has_kind("unknown", "permit"):
                    return token
            elif token.kind in EXCEPTIONS and clause.has_facts:
                return token
        return None


def _is_required_amount(token: Token) -> bool:
    return token.kind in AMOUNTS and not token.is_optional


def _is_postfix(comparison: Token) -> bool:
    """Return whether `comparison` is written after its amount, as 以上 and "or less" are."""
    is_postfix_within = comparison.kind == "within" and comparison.text not in ("within", "方圆", "")
    return is_postfix_within or comparison.value == "post"


def _list_comparisons(tokens: list[Token], is_forward: bool) -> list[Token]:
    """Return the comparison words that are in reach of an amount, given the tokens leading away from it.

    The reach ends at the next amount. A word that touches and faces that amount belongs to it.
    """
    end = next((index for index, token in enumerate(tokens) if _is_required_amount(token)), None)
    if end and _is_postfix(tokens[end - 1]) != is_forward:
        end -= 1
    return filter_tokens(tokens[:end], *COMPARISONS)
