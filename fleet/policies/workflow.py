"""The `workflow` policy: code builds a shortlist, one model call decides, and the validator checks it."""

from fleet.policies.policy import PolicyState
from fleet.policies.team import Team
from fleet.policies.team.settings import WorkflowSettings


class Workflow(Team):
    """The team with its preference, search and analyst agents disabled."""

    Settings = WorkflowSettings

    def get_state(self) -> PolicyState:
        """Declare that the team's state is complete. A policy that only inherits this method is replayed."""
        return super().get_state()
