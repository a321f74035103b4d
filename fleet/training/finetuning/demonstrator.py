"""The policy that produces the expert's examples."""

from collections.abc import Sequence

from fleet.domain.actions import Action
from fleet.policies.planner import Option, Planner
from fleet.policies.team.candidates import build_candidates


class Demonstrator(Planner):
    """Chooses as the planner does, but records the options that the team's decision agent would be shown.

    The planner's own best three often include several waits, and so omit the heavily fined loads that a
    student must learn to refuse.
    """

    def execute_best_option(self, options: Sequence[Option]) -> Action:
        candidates = build_candidates(options, self.view.minute)
        return super().execute_best_option([candidate.option for candidate in candidates])
