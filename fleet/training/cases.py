"""Attributes a run's losses to the model's decisions, and finds each agent's worst and best decisions."""

from collections import defaultdict
from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby
from typing import TypedDict

from fleet.policies.agent_trace import TRACE_TABLE, TraceRow
from fleet.policies.team.lessons import AgentName
from fleet.storage.run_directory import RunDirectory

_RESPONSIBLE_AGENTS: dict[str, tuple[AgentName, ...]] = {
    "fine": ("preference", "decision", "analyst"),
    "lost claim": ("analyst", "decision"),
    "idle time": ("search", "decision"),
    "regret": ("decision", "analyst", "search"),
}
"""Each kind of loss is attributed to the first of its agents that queried the model in the step."""


class _StepRow(TypedDict):
    """The columns of the `steps` table that are needed to price a decision."""

    driver_id: str
    step: int
    outcome: str
    began: int
    ended: int
    fare_yuan: float
    cost_yuan: float


@dataclass(frozen=True)
class DecisionCase:
    """One query of an agent, with one kind of loss that followed it."""

    agent: AgentName
    loss_kind: str
    loss_yuan: float
    """It is negative if the decision earned more than the average rate of the driver's upper bound."""
    question: str
    answer: str


@dataclass(frozen=True)
class LossFinding:
    """The total of one kind of loss for one agent, with its worst case and the agent's best case."""

    worst: DecisionCase
    best: DecisionCase
    total_yuan: float


def find_losses(run: RunDirectory, bounds_yuan: Mapping[str, float]) -> list[LossFinding]:
    """Return a finding for each pair of an agent and a kind of loss, the largest total first.

    Args:
        run: A finished run of `team` or `workflow`.
        bounds_yuan: The net that each driver could have earned with foresight, by driver id.
    """
    cases = list(_extract_cases(run, bounds_yuan))
    groups = defaultdict(list)
    for case in cases:
        if case.loss_yuan > 0:
            groups[case.agent, case.loss_kind].append(case)
    findings = []
    for (agent, _), group in groups.items():
        worst = max(group, key=lambda case: case.loss_yuan)
        best = min((case for case in cases if case.agent == agent), key=lambda case: case.loss_yuan)
        findings.append(LossFinding(worst, best, sum(case.loss_yuan for case in group)))
    return sorted(findings, key=lambda finding: -finding.total_yuan)


def _extract_cases(run: RunDirectory, bounds_yuan: Mapping[str, float]) -> Iterator[DecisionCase]:
    """Yield a case for each kind of loss of each step in which the model's answer was used."""
    queries_by_step: defaultdict[tuple[str, int], dict[str, TraceRow]] = defaultdict(dict)
    trace_columns = ["driver_id", "step", "agent", "input", "answer", "calls", "fallback"]
    for row in run.read_table(TRACE_TABLE, trace_columns).to_pylist():
        if row["calls"] and not row["fallback"]:
            queries_by_step[row["driver_id"], row["step"]][row["agent"]] = row
    fines_by_step: defaultdict[tuple[str, int], float] = defaultdict(float)
    for row in run.read_table("fines").to_pylist():
        fines_by_step[row["driver_id"], row["step"]] += row["fine_yuan"]
    all_steps: list[_StepRow] = run.read_table("steps", list(_StepRow.__annotations__)).to_pylist()
    for driver_id, group in groupby(all_steps, lambda step: step["driver_id"]):
        steps = list(group)
        yuan_per_minute = bounds_yuan[driver_id] / steps[-1]["ended"]
        for span in _split_at_decisions(steps, queries_by_step):
            queries = queries_by_step[driver_id, span[0]["step"]]
            fines_yuan = sum(fines_by_step[driver_id, step["step"]] for step in span)
            for kind, loss_yuan in _compute_losses(span, fines_yuan, yuan_per_minute).items():
                if agent := next((agent for agent in _RESPONSIBLE_AGENTS[kind] if agent in queries), None):
                    query = queries[agent]
                    yield DecisionCase(agent, kind, loss_yuan, query["input"], query["answer"])


def _split_at_decisions(steps: list[_StepRow], decisions: Container[tuple[str, int]]) -> list[list[_StepRow]]:
    """Return the steps from each decision to the end of a haul or to the next decision, whichever is first.

    `decisions` holds (driver id, step index) pairs.
    """
    spans: list[list[_StepRow]] = []
    for step in steps:
        if (step["driver_id"], step["step"]) in decisions:
            spans.append([step])
        elif spans and spans[-1][-1]["outcome"] != "hauled":
            spans[-1].append(step)
    return spans


def _compute_losses(span: list[_StepRow], fines_yuan: float, yuan_per_minute: float) -> dict[str, float]:
    """Return each kind of loss in `span`, with time priced at `yuan_per_minute`."""

    def sum_shortfalls(*outcomes: str) -> float:
        """Return the cost of time and driving less the fares, in the steps with `outcomes` or in all."""
        return sum(
            (step["ended"] - step["began"]) * yuan_per_minute + step["cost_yuan"] - step["fare_yuan"]
            for step in span
            if not outcomes or step["outcome"] in outcomes
        )

    return {
        "fine": fines_yuan,
        "lost claim": sum_shortfalls("gone", "missed", "cancelled"),
        "idle time": sum_shortfalls("waited"),
        "regret": sum_shortfalls() + fines_yuan,
    }
