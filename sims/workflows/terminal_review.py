"""Runs a review in a terminal, with live progress, approval prompts and a closing summary."""

import shlex
import sys
from contextlib import AbstractContextManager, nullcontext

from rich.console import Console
from rich.live import Live
from rich.table import Table
from rich.text import Text

from fleet.core.directory import Directory
from fleet.core.errors import FleetError
from fleet.model.blocking import open_model
from fleet.model.settings import ModelSettings
from fleet.review.approvals import ApprovalPending, ApprovalProposal
from fleet.review.checkpoints import CheckpointStore, NodeProgress
from fleet.review.question import format_options
from fleet.review.request import Request
from fleet.review.workflow import ReviewResult, resume_review, review

_WAITING_EXIT_STATUS = 3
_STATUS_STYLES = {"pending": "dim", "running": "cyan", "done": "green", "waiting": "yellow", "failed": "red"}


class ReviewTerminal:
    """Shows a review's progress on standard error, and asks the user for approvals."""

    def __init__(self, answers: dict[str, str]) -> None:
        """`answers` are by node name, so that an answer applies only to the proposal that the user saw."""
        self._answers, self._console = answers, Console(stderr=True)
        self._live = Live(console=self._console, auto_refresh=False)
        self._printed_nodes: set[str] = set()

    def open_display(self) -> AbstractContextManager[object]:
        return self._live if self._console.is_terminal else nullcontext()

    def show_progress(self, nodes: dict[str, NodeProgress]) -> None:
        """Redraw the table of nodes, or without a terminal print a line for each newly finished node."""
        if self._console.is_terminal:
            table = Table.grid(padding=(0, 2))
            for name, node in nodes.items():
                seconds = f"{node.seconds:5.2f} s" if node.seconds else ""
                summary = Text(node.summary, no_wrap=True, overflow="ellipsis")
                table.add_row(name, Text(node.status, _STATUS_STYLES[node.status]), seconds, summary)
            self._live.update(table, refresh=True)
            return
        for name, node in nodes.items():
            if node.status == "done" and name not in self._printed_nodes:
                self._printed_nodes.add(name)
                print(f"{name:<19}{node.seconds:6.2f} s  {node.summary}", file=sys.stderr)

    def ask_approval(self, proposal: ApprovalProposal) -> str | None:
        """Return the answer from `accept=` or from a prompt, or None if the review should wait."""
        valid_answers = proposal.valid_answers
        if answer := self._answers.get(f"approve_{proposal.gate}"):
            if answer not in valid_answers:
                print(f"accept={answer} is not a choice for the {proposal.gate}", file=sys.stderr)
            return answer
        if not (sys.stdin.isatty() and self._console.is_terminal):
            return None
        self._live.stop()
        while answer not in ("later", "no", *valid_answers):
            try:
                answer = input(f"\nApprove the {proposal}?\n[{', '.join(valid_answers)}, later] ").strip()
            except EOFError:
                return None
        self._live.start()
        return answer if answer in valid_answers else None


def review_in_terminal(
    request: Request | None, directory: str, settings: ModelSettings, answers: dict[str, str] | None = None
) -> int:
    """Review `request` into `directory`, or resume the review there if `request` is None.

    Returns:
        The exit status: 0 for a verified report, 1 for one that failed, and 3 while waiting for approval.
    """
    terminal = ReviewTerminal(answers or {})
    model_context = nullcontext() if settings.kind == "none" else open_model(settings)
    try:
        with model_context as model, terminal.open_display():
            arguments = (directory, model, terminal.ask_approval, terminal.show_progress)
            result = review(request, *arguments) if request else resume_review(*arguments)
    except ApprovalPending as pending:
        alternatives = "|".join(pending.proposal.alternatives)
        hint = f"   (or accept={alternatives})" if alternatives else ""
        print(f"Waiting for approval of the {pending.proposal}")
        print(f"To go on: fleet review {shlex.quote(f'resume={directory}')} accept=yes{hint}")
        return _WAITING_EXIT_STATUS
    _print_summary(result, directory)
    return 0 if result.report.passed else 1


def resume_in_terminal(directory: str, settings: ModelSettings | None, answer: str | None) -> int:
    """Resume the review in `directory` with the given or its stored model, and return the exit status.

    Raises:
        FleetError: An `answer` is given, but the review is not waiting for approval.
    """
    store = CheckpointStore(directory)
    settings = settings or store.read_manifest().model
    waiting_nodes = [name for name, node in store.read_progress().items() if node.status == "waiting"]
    if answer and not waiting_nodes:
        raise FleetError(f"accept={answer}: {directory} is not waiting for approval")
    return review_in_terminal(None, directory, settings, dict.fromkeys(waiting_nodes, answer or ""))


def _print_summary(result: ReviewResult, directory: str) -> None:
    findings = result.findings
    if findings.inferred_options:
        print(f"Read from the question; check that it is right: {format_options(findings.inferred_options)}")
    print(f"Effect on {findings.specification.outcome} by {findings.method}: {findings.format_summary()}")
    if truth := findings.ground_truth:
        coverage = f"{'inside' if truth.is_covered else 'outside'} the interval"
        print(f"Truth from the twin: {truth.effect:.5g}, {coverage}; spillover {truth.spillover:.5g}")
    if violations := result.report.rounds[-1].violations:
        print(f"The report FAILED verification: {'; '.join(violation.detail for violation in violations)}")
    print(f"Report: {Directory(directory) / 'report.html'}")
