"""The main decision agent, which chooses the action, ranks its fallbacks and records a reason."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import permutations
from pathlib import Path
from statistics import fmean

from pydantic import Field

from fleet.core.validation import FrozenModel
from fleet.model.prompts import Prompt, quote_text, truncate_lines
from fleet.policies.agent_session import AgentSession, Query, QueryResult
from fleet.policies.team.candidates import Candidate, join_lines
from fleet.policies.team.decision_figures import FIGURES_PROMPT, OptionFigures, describe_figures
from fleet.policies.team.validator import SafetyValidator

_PROMPT = Prompt.from_file(Path(__file__).with_suffix(".txt"))
_REASON_PROMPT = Prompt.from_file(Path(__file__).with_name("reason.txt"))
_MAX_RULE_TOKENS = 120
_QUIZ_PROFITS_YUAN = (*permutations((310, 380, 450)), *permutations((160, 520, 880)))
"""The options of each question. Every order occurs, so a model that favours a position scores exactly 0."""


# The schema is hashed into the journal, so renaming this class or adding a docstring would break replays.
class Reason(FrozenModel):
    reason: str = Field(max_length=100)


@dataclass
class MainDecisionAgent:
    """Has the model rank the shortlist, and retries if the validator rejects its first choice."""

    session: AgentSession
    validator: SafetyValidator
    generates_reasons: bool
    """Whether a second call asks the model for the reason of each decision."""

    async def rank_shortlist(
        self, shortlist: list[Candidate], memory: str, rules: list[str]
    ) -> list[Candidate]:
        """Return the model's choice followed by its fallbacks, or an empty list if no answer was accepted.

        Args:
            shortlist: The candidates, in the planner's order.
            memory: The memory agent's line for the prompt.
            rules: The descriptions of the driver's rules. They are shown only if a candidate is fined.
        """
        has_fine = any(candidate.option.fine_yuan for candidate in shortlist)
        rule_lines = [f"Rule: {quote_text(rule, 80)}" for rule in rules if has_fine]
        rule_text = truncate_lines(rule_lines, _MAX_RULE_TOKENS)
        describe_candidate = partial(_describe_candidate, shortlist=shortlist)
        result = await self.session.rank_items(
            "decision",
            _PROMPT,
            shortlist,
            describe_candidate,
            self.validator.get_rejection_reason,
            memory=memory,
            duties=rule_text and f"\n{rule_text}",
        )
        if (ranking := self._record_ranking(result, shortlist)) and self.generates_reasons:
            choice, reason = ranking[0], _derive_reason(ranking[0], shortlist[0])
            options = join_lines(map(describe_candidate, shortlist))
            query = self.session.build_schema_query(
                "decision", _REASON_PROMPT, Reason, 120, options=options, chosen=describe_candidate(choice)
            )
            stated = await self.session.run_query(query)
            self.session.record_trace("reason", stated, stated.answer.reason if stated.answer else reason)
        return ranking

    async def rank_by_figures(self, shortlist: list[Candidate], current_minute: int) -> list[Candidate]:
        """Do as `rank_shortlist`, but show the model no planner value, not even in a retry's message."""

        def describe_candidate(candidate: Candidate) -> str:
            figures = OptionFigures._make(getattr(candidate.option, name) for name in OptionFigures._fields)
            return describe_figures(figures, current_minute)

        def get_rejection_reason(candidate: Candidate) -> str:
            return "" if self.validator.is_valid(candidate) else "is not allowed"

        result = await self.session.rank_items(
            "decision", FIGURES_PROMPT, shortlist, describe_candidate, get_rejection_reason
        )
        return self._record_ranking(result, shortlist)

    async def take_quiz(self, shows_values: bool) -> None:
        """Score the model on fixed questions with an obvious best answer, whose replies all drivers share."""

        def build_query(profits_yuan: tuple[int, ...]) -> Query[list[int]]:
            def describe_take(profit_yuan: int) -> str:
                if shows_values:
                    return f"take, worth {profit_yuan - min(profits_yuan)}, net {profit_yuan}, free 15:00"
                return describe_figures(OptionFigures("take", 0, 360, profit_yuan, 0), 0)

            prompt = _PROMPT if shows_values else FIGURES_PROMPT
            return self.session.build_ranking_query(
                "decision", prompt, profits_yuan, describe_take, memory="", duties=""
            )

        results = await self.session.run_shared_queries(list(map(build_query, _QUIZ_PROFITS_YUAN)))
        scores = []
        for profits_yuan, result in zip(_QUIZ_PROFITS_YUAN, results, strict=True):
            # The lowest, middle and highest profit score -1, 0 and 1.
            scores.append(sorted(profits_yuan).index(result.answer[0]) - 1 if result.answer else 0)
            self.session.record_trace("quiz", result, f"score {scores[-1]}")
        self.validator.record_quiz(fmean(scores))

    def _record_ranking(
        self, result: QueryResult[list[Candidate]], shortlist: list[Candidate]
    ) -> list[Candidate]:
        if not (ranking := result.answer):
            self.session.record_trace("decision", result, "left to the planner")
            return []
        self.validator.score_candidate(ranking[0], shortlist)
        output = f"{join_lines(ranking)}\nbecause {_derive_reason(ranking[0], shortlist[0])}"
        self.session.record_trace("decision", result, output, ranking[0].gap_yuan)
        return ranking


def _describe_candidate(candidate: Candidate, shortlist: Sequence[Candidate]) -> str:
    net = f", net {candidate.option.net_yuan:.0f}" if candidate.is_take else ""
    fine = f", fine {candidate.option.fine_yuan:.0f}" if candidate.option.fine_yuan else ""
    return f"{candidate.kind}, {candidate.format_value(shortlist)}{net}{fine}, free {candidate.end_time}"


def _derive_reason(choice: Candidate, best: Candidate) -> str:
    """Describe the advantages of `choice` over the planner's `best`, as a one-token answer has no reason."""
    if choice is best:
        return "it has the highest expected value on the shortlist"
    advantages = {
        "avoids a risk": best.is_risky and not choice.is_risky,
        "is fined less": choice.option.fine_yuan < best.option.fine_yuan,
        "nets more at once": choice.option.net_yuan > best.option.net_yuan,
        "frees the truck sooner": choice.option.ends < best.option.ends,
    }
    description = " and ".join(phrase for phrase, applies in advantages.items() if applies)
    return f"it {description}" if description else "the model preferred it, though no figure speaks for it"
