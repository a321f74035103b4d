"""Approval gates: the points at which a review can wait for the user's decision."""

from collections.abc import Callable
from dataclasses import dataclass

from fleet.review.request import ApprovalGate
from fleet.review.stored_schema import stored_dataclass


@dataclass(frozen=True)
class ApprovalProposal:
    """A choice that the review proposes at one gate."""

    gate: ApprovalGate
    choice: str
    alternatives: tuple[str, ...]
    """The choices that the user may name instead of answering "yes"."""
    reason: str

    @property
    def valid_answers(self) -> tuple[str, ...]:
        return ("yes", *self.alternatives)

    def __str__(self) -> str:
        return f"{self.gate}: {self.choice} ({self.reason})"


@stored_dataclass("gate", "proposed", "choice", "by_person")
class ApprovalDecision:
    """The choice that was made at one gate."""

    gate: ApprovalGate
    proposed: str
    choice: str
    is_by_user: bool

    def format_summary(self) -> str:
        return f"{self.choice}, approved" if self.is_by_user else "not asked for"


Approver = Callable[[ApprovalProposal], str | None]
"""Returns one of the proposal's valid answers. Any other result stops the review."""


def defer_approval(proposal: ApprovalProposal) -> None:
    """Give no answer, so that the review stops and waits. This is the default approver."""


class ApprovalPending(Exception):
    """The review has stopped to wait for an answer to `proposal`, and can be resumed."""

    def __init__(self, proposal: ApprovalProposal) -> None:
        super().__init__(str(proposal))
        self.proposal = proposal


def request_approval(proposal: ApprovalProposal, required: bool, approver: Approver) -> ApprovalDecision:
    """Accept `proposal`, or ask `approver` if approval is `required`.

    Raises:
        ApprovalPending: Approval is required, and there is no valid answer.
    """
    answer = approver(proposal) if required else "yes"
    if answer is None or answer not in proposal.valid_answers:
        raise ApprovalPending(proposal)
    choice = proposal.choice if answer == "yes" else answer
    return ApprovalDecision(proposal.gate, proposal.choice, choice, is_by_user=required)
