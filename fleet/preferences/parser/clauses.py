"""A clause, and its stance: whether it refuses, requires or allows what it names."""

from dataclasses import dataclass, field
from itertools import takewhile
from typing import Literal, NamedTuple

from fleet.preferences.parser.token_kinds import ACTIONS, AMOUNTS, COMPARISONS, FACTS, LIMITS, SUBJECTS
from fleet.preferences.parser.tokens import Token, filter_tokens, find_token, list_kinds
from fleet.preferences.parser.vocabulary import has_pattern, load_cues

Stance = Literal["refuse", "only", "must", "permit", "like", "do"]
"""`do` is a plain description of what the driver does, as in "I work mornings"."""

_DIRECTIVES = ("neg", "refuse", "only", "must", "rest", *LIMITS)
_PREDICATES = frozenset(("take", "work", "deadhead", "go", "reach", "pickup", "drop", "stay", *AMOUNTS))


class StatedFine(NamedTuple):
    """The amount of one fine."""

    amount: float
    is_share: bool = False
    """`amount` is a multiple of the order's fare, and not a sum of money."""
    is_for_excess: bool = False
    """The sentence says that the fine is for what exceeds the limit, as in "for each extra km"."""


@dataclass(eq=False)
class Clause:
    """The tokens between two punctuation marks or conjunctions.

    Call `refresh_summary` after changing `tokens`.
    """

    tokens: list[Token]
    separator: str
    """What precedes the clause: `stop`, `comma`, `conj`, `also`, or "" if its own first word starts it."""
    follows_conjunction: bool = False
    follows_or: bool = False
    conjunction: str = ""
    """The text of the conjunction before the clause, if there is one."""
    has_question_mark: bool = False
    is_reason: bool = False
    """The clause gives the reason for the next one."""
    is_remark: bool = False
    """The clause cannot change a rule, so only its facts have to be accounted for."""
    fine: StatedFine | None = None
    fine_unit: str | None = None
    """What the clause's fine is charged for: `order`, `km`, `hour`, or a period. `run` means only once.

    `item` is "each one", which stands for whatever the rule counts.
    """
    kinds: set[str] = field(default_factory=set)
    stance: Stance | None = None
    has_facts: bool = False
    """The clause states a fact that some rule must account for."""

    def __post_init__(self) -> None:
        if self.tokens:
            self.refresh_summary()

    def refresh_summary(self) -> None:
        """Recompute `kinds`, `has_facts` and `stance` from `tokens`."""
        self.kinds = {token.kind for token in self.tokens}
        self.has_facts = any(token.kind in FACTS and not token.is_optional for token in self.tokens)
        self.stance = self._find_negated_stance() or self._find_affirmed_stance()

    def has_kind(self, *kinds: str) -> bool:
        """Return whether the clause has a token of any of `kinds`."""
        return not self.kinds.isdisjoint(kinds)

    def has_cue(self, cue_name: str) -> bool:
        """Return whether a token's text is listed under `cue_name` in cues.txt."""
        return any(token.text in load_cues(cue_name) for token in self.tokens)

    def split_at(self, token: Token) -> tuple[list[Token], list[Token]]:
        """Return the tokens before `token`, and those after it."""
        index = self.tokens.index(token)
        return self.tokens[:index], self.tokens[index + 1 :]

    @property
    def is_refusal(self) -> bool:
        """Whether the stance is `refuse`."""
        return self.stance == "refuse"

    @property
    def is_complaint(self) -> bool:
        """Whether the clause has no facts and only passes a judgement, as "deadhead is a waste" does."""
        refusals = filter_tokens(self.tokens, "refuse")
        return not self.has_facts and any(has_pattern(token.text, "evaluation") for token in refusals)

    @property
    def directive(self) -> Token | None:
        """The word that makes the facts a rule: the first that gives an order, or else that compares."""
        if not self.has_facts:
            return None
        return find_token(self.tokens, *_DIRECTIVES) or find_token(self.tokens, *COMPARISONS, "by", "before")

    @property
    def subject_tokens(self) -> list[Token]:
        """The tokens where a grammatical subject would be: before the directive, any verb and any amount."""
        if not (directive := self.directive):
            return []
        before, _ = self.split_at(directive)
        return list(takewhile(lambda token: token.kind not in _PREDICATES, before))

    @property
    def text(self) -> str:
        """The clause's words without its fillers, for error messages."""
        return " ".join(dict.fromkeys(token.text for token in self.tokens))

    def _find_negated_stance(self) -> Stance | None:
        """Return the stance that a negation or a refusal gives the clause, if it has one."""
        tokens = self.tokens
        for index, token in enumerate(tokens if "neg" in self.kinds else ()):
            if token.kind != "neg":
                continue
            is_strong, next_kinds = token.value == "strong", list_kinds(tokens[index + 1 : index + 4])
            next_kind = next_kinds[0] if next_kinds else None
            is_double_negation = next_kind in ("refuse", "neg") and tokens[index + 1].text != token.text
            if is_double_negation or (index and tokens[index - 1].text == "可以" and not is_strong):
                return "permit"
            is_emphatic = is_strong and (self.has_facts or not next_kinds or "that" in next_kinds)
            has_object = any(kind in ACTIONS or kind in SUBJECTS for kind in next_kinds[: 2 + is_strong])
            if is_emphatic or has_object or next_kind in ("permit", "like", "others", "any"):
                return "refuse"
        return "refuse" if "refuse" in self.kinds else None

    def _find_affirmed_stance(self) -> Stance | None:
        # A description (十小时以上的) or a condition ("if it is over 30 km") takes another clause's stance.
        last_kinds = list_kinds(self.tokens[-2:])
        is_description = last_kinds[-1:] == ["of"] or last_kinds == ["of", "order"]
        is_condition = "if" in self.kinds and self.has_kind("over", "under")
        is_dependent = is_condition or (is_description and not self.has_kind("like"))
        if is_dependent and not self.has_kind("only", "permit"):
            return None
        for stance in ("only", "like", "permit", "must"):
            if stance in self.kinds:
                return stance
        return "do" if self.has_kind("take", "work", "stay") and not self.has_kind("unknown", "neg") else None
