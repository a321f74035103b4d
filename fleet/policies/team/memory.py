"""The memory agent, which summarizes a driver's history in one line for each agent that needs it."""

from collections import Counter, deque
from dataclasses import dataclass

from fleet.domain.clock import DAY_MINUTES
from fleet.domain.records import WON_OUTCOMES, Outcome
from fleet.policies.agent_session import format_clock_time
from fleet.policies.view import View

_RECENT_CLAIM_COUNT = 10


@dataclass(frozen=True)
class HistorySummary:
    """The `{memory}` field of three agents' prompts. Each has a fixed form, so prompts do not grow."""

    search: str = ""
    analyst: str = ""
    decision: str = ""

    def __str__(self) -> str:
        return f"search: {self.search}\nanalyst: {self.analyst}\ndecision: {self.decision}"


class MemoryAgent:
    """Keeps running statistics of the driver's steps. It never queries the model."""

    def __init__(self, view: View) -> None:
        self._view, self._processed_step_count, self._last_haul_end_minute = view, 0, 0
        self._order_counts_by_day: Counter[int] = Counter()
        self._recent_claim_losses: deque[bool] = deque(maxlen=_RECENT_CLAIM_COUNT)

    def summarize_history(self) -> HistorySummary:
        """Return the summary as of the current minute."""
        self._process_new_steps()
        minute, losses = self._view.minute, self._recent_claim_losses
        day_index, idle_hours = minute // DAY_MINUTES, (minute - self._last_haul_end_minute) // 60
        status = f"Now {format_clock_time(minute, minute)}, idle {idle_hours} h."
        order_count = self._order_counts_by_day[day_index]
        remaining_days = self._view.context.clock.days - day_index
        return HistorySummary(
            search=status,
            analyst=f"Lost {sum(losses)} of the last {len(losses)} claims.",
            decision=f"{status} Orders today {order_count}, days left {remaining_days}.",
        )

    def _process_new_steps(self) -> None:
        for step in self._view.steps[self._processed_step_count :]:
            outcome = int(step["outcome"])
            if outcome == Outcome.HAULED:
                self._last_haul_end_minute = int(step["ended"])
                self._order_counts_by_day[int(step["acted"]) // DAY_MINUTES] += 1
            if outcome in (*WON_OUTCOMES, Outcome.GONE):
                self._recent_claim_losses.append(outcome != Outcome.HAULED)
        self._processed_step_count = len(self._view.steps)
