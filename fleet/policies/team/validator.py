"""The safety validator, which rejects infeasible choices and limits the value that the model gives up."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import takewhile
from statistics import fmean
from typing import Literal

from fleet.domain.clock import DAY_MINUTES
from fleet.policies.planner import Option
from fleet.policies.team.candidates import Candidate
from fleet.policies.view import View

_EXTRA_CANDIDATE_SHARE = 0.1
"""A candidate after the best two may cost only this share of the allowance, which later decisions need."""
MIN_TRUST = 0.1
"""The share of the allowance that a model keeps however badly it chooses, so that its score can recover."""
_TRUSTED_EXTRA_DAYS = 4
"""The allowance holds one day's refill, and this many more for a model with full trust."""
_QUIZ_WEIGHT_CHOICES = 4
"""The quiz counts as much as this many choices."""
_MIN_SCORED_GAP_YUAN = 1.0
"""A choice among options whose mean gap is smaller says nothing about skill."""


@dataclass
class ValidatorProgress:
    """All that a `SafetyValidator` remembers. It is stored in checkpoints."""

    used_yuan_at_last_charge: float = 0.0
    last_charge_minute: int = 0
    choice_score: float = 0.5
    """The mean score of the model's choices: 1 for the best option, and 0 on average for a random one."""
    choice_count: int = 2
    """The initial `choice_score` counts as this many choices."""
    has_quiz_score: bool = False


class SafetyValidator:
    """Charges each deviation from the planner's best option to an allowance, which is a leaky bucket.

    It refills at `autonomy_share` of the expected earnings, as `get_daily_yuan` returns them, times the trust
    that the model's choices have earned. The trust is MIN_TRUST for a model that is no better than chance,
    and always 1 if `trust` is "full".
    """

    def __init__(
        self,
        view: View,
        autonomy_share: float,
        get_daily_yuan: Callable[[], float],
        trust: Literal["earned", "full"],
    ) -> None:
        self._view, self._autonomy_share, self._get_daily_yuan = view, autonomy_share, get_daily_yuan
        self._is_trust_earned = trust == "earned"
        self.progress = ValidatorProgress()

    @property
    def allowance_yuan(self) -> float:
        """The expected value that the model may give up now."""
        trust = self._get_trust()
        daily_refill_yuan = self._get_daily_refill_yuan(trust)
        capacity_yuan = daily_refill_yuan * (1 + _TRUSTED_EXTRA_DAYS * trust)
        return max(capacity_yuan - self._get_used_yuan(daily_refill_yuan), 0.0)

    @property
    def needs_quiz(self) -> bool:
        """Whether the model's skill affects the allowance, and no quiz has measured it yet."""
        is_limited = 0 < self._autonomy_share < math.inf
        return is_limited and self._is_trust_earned and not self.progress.has_quiz_score

    def can_afford(self, gap_yuan: float) -> bool:
        """Return whether the allowance covers a choice that is worth `gap_yuan` less than the best."""
        return gap_yuan < self.allowance_yuan

    def get_rejection_reason(self, candidate: Candidate) -> str:
        """Return why `candidate` may not be chosen, as text for a retry prompt, or an empty string."""
        if candidate.is_take and candidate.option.spare_minutes < 0:
            return "can no longer be hauled"
        if self.can_afford(candidate.gap_yuan):
            return ""
        fine_clause = f"is fined {candidate.option.fine_yuan:.0f} and " * (candidate.option.fine_yuan > 0)
        return f"{fine_clause}is worth {candidate.gap_yuan:.0f} less than the best"

    def is_valid(self, candidate: Candidate) -> bool:
        """Return whether `candidate` is feasible and within the allowance."""
        return not self.get_rejection_reason(candidate)

    def filter_candidates(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """Return the best two valid `candidates`, and any others that are close to the best."""
        valid = list(filter(self.is_valid, candidates))
        extras = [extra for extra in valid[2:] if self.can_afford(extra.gap_yuan / _EXTRA_CANDIDATE_SHARE)]
        return valid[:2] + extras

    def record_quiz(self, score: float) -> None:
        """Replace the model's score with its mean `score` in a quiz."""
        self.progress.choice_score, self.progress.choice_count = score, _QUIZ_WEIGHT_CHOICES
        self.progress.has_quiz_score = True

    def score_choice(self, gap_yuan: float, offered_gaps_yuan: Sequence[float]) -> None:
        """Update the model's score with its choice of `gap_yuan` among options with `offered_gaps_yuan`."""
        mean_gap_yuan, progress = fmean(offered_gaps_yuan), self.progress
        if (chance_loss_yuan := mean_gap_yuan - min(offered_gaps_yuan)) >= _MIN_SCORED_GAP_YUAN:
            score = (mean_gap_yuan - gap_yuan) / chance_loss_yuan
            progress.choice_count += 1
            progress.choice_score += (score - progress.choice_score) / progress.choice_count

    def score_candidate(self, choice: Candidate, offered: Sequence[Candidate]) -> None:
        """Score `choice` among the valid `offered` candidates of equal risk, as gaps do not include risk."""
        peers = (other for other in offered if other.is_risky == choice.is_risky and self.is_valid(other))
        self.score_choice(choice.gap_yuan, [other.gap_yuan for other in peers] or [choice.gap_yuan])

    def charge_allowance(self, gap_yuan: float) -> None:
        """Deduct `gap_yuan` from the allowance, and add it to the run's counter."""
        used_yuan = self._get_used_yuan(self._get_daily_refill_yuan(self._get_trust()))
        self.progress.used_yuan_at_last_charge = used_yuan + gap_yuan
        self.progress.last_charge_minute = self._view.minute
        self._view.tally("yuan given up", float(gap_yuan))

    def approve_ranking(self, ranking: Sequence[Candidate], candidates: Sequence[Candidate]) -> list[Option]:
        """Charge for the first of `ranking`, and return it followed by its fallbacks.

        The fallbacks are the next valid takes of `ranking`, and then the planner's `candidates` that are not
        risky.
        """
        model_fallbacks = takewhile(lambda other: other.is_take and self.is_valid(other), ranking[1:])
        planner_fallbacks = (candidate for candidate in candidates if not candidate.is_risky)
        approved = dict.fromkeys([ranking[0], *model_fallbacks, *planner_fallbacks])
        self.charge_allowance(ranking[0].gap_yuan)
        return [candidate.option for candidate in approved]

    def _get_daily_refill_yuan(self, trust: float) -> float:
        return trust * self._autonomy_share * max(self._get_daily_yuan(), 1.0)

    def _get_trust(self) -> float:
        if not self._is_trust_earned:
            return 1.0
        # The square suppresses the small scores that a random model gets by luck.
        return max(max(self.progress.choice_score, 0.0) ** 2, MIN_TRUST)

    def _get_used_yuan(self, daily_refill_yuan: float) -> float:
        elapsed_days = (self._view.minute - self.progress.last_charge_minute) / DAY_MINUTES
        # The refill may be infinite, and infinity times zero days is NaN.
        refill_yuan = elapsed_days * daily_refill_yuan if elapsed_days else 0.0
        return max(self.progress.used_yuan_at_last_charge - refill_yuan, 0.0)
