"""The planner's options in the form in which the agents exchange them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from fleet.policies.agent_session import format_clock_time
from fleet.policies.planner import Option


@dataclass(eq=False)
class Candidate:
    """One of the planner's options, with the figures that prompts show. Its `str` is for the trace."""

    option: Option
    kind: str
    """The option's kind, except that a take that starts later is a `wait`."""
    gap_yuan: float
    """The value of the planner's best option, less that of this one."""
    end_time: str
    """The clock time at which the truck would be free again."""
    is_risky: bool = False
    """Whether the preference agent expects it to violate a preference that could not be parsed."""

    @property
    def is_take(self) -> bool:
        return self.kind == "take"

    def format_value(self, alternatives: Sequence["Candidate"]) -> str:
        """Format the value above the worst of `alternatives`. Small models compare small integers best."""
        relative_yuan = max(candidate.gap_yuan for candidate in alternatives) - self.gap_yuan
        return f"worth {relative_yuan:.0f}{', risky' * self.is_risky}"

    def __str__(self) -> str:
        net = f" for net {self.option.net_yuan:.0f}" * self.is_take
        risk = ", risky" * self.is_risky
        return f"{self.kind}{net} until {self.end_time}, {self.gap_yuan:.0f} behind{risk}"


def build_candidates(options: Sequence[Option], current_minute: int) -> list[Candidate]:
    """Convert `options`, which are sorted best first.

    Every take is kept, but only the best option of each other kind, as two ways to wait are no real choice.
    """
    candidates: list[Candidate] = []
    for option in options:
        is_deferred = option.kind == "take" and option.starts > current_minute
        kind, end_minute = ("wait", option.starts) if is_deferred else (option.kind, option.ends)
        if kind == "take" or all(kind != candidate.kind for candidate in candidates):
            end_time = format_clock_time(end_minute, current_minute)
            candidates.append(Candidate(option, kind, options[0].value_yuan - option.value_yuan, end_time))
    return candidates


def join_lines(items: Iterable[object]) -> str:
    """Return the `str` of each item on a line of its own."""
    return "\n".join(map(str, items))
