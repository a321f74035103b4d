"""The statistics of a run's model calls: tokens, latency, errors, and retries and fallbacks by agent."""

from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from fleet.report.page import PlotlyJson
from fleet.report.run.stored_run import StoredRun, divide_or_zero

MAX_AGENTS = 40


@dataclass(frozen=True)
class ModelUsageOverview:
    """The values of the report's model section."""

    call_count: int
    token_count: int
    cached_share: float
    """The share of prompt tokens that the server had cached."""
    median_seconds: float
    error_count: int
    totals_by_agent: dict[str, dict[str, float]]
    """The cells of the table of agents, by agent name and then by column heading."""
    token_figure: PlotlyJson


def summarize_model_usage(run: StoredRun) -> ModelUsageOverview | None:
    """Return the totals of the `model_calls` and `agent_io` tables, or None if the run called no model."""
    calls = run.read_table("model_calls")
    if not len(calls):
        return None
    minutes, seconds = run.get_columns("model_calls", "minute", "seconds")
    prompt_tokens, cached_tokens = run.get_columns("model_calls", "prompt_tokens", "cached_tokens")
    tokens_by_label = {
        "cached prompt tokens": cached_tokens,
        "other prompt tokens": prompt_tokens - cached_tokens,
        "answer tokens": run.get_column("model_calls", "completion_tokens"),
    }
    bars = [
        {"type": "bar", "name": label, "y": run.sum_by_day(minutes, tokens)}
        for label, tokens in tokens_by_label.items()
    ]
    return ModelUsageOverview(
        call_count=len(calls),
        token_count=sum(int(tokens.sum()) for tokens in tokens_by_label.values()),
        cached_share=divide_or_zero(cached_tokens.sum(), prompt_tokens.sum()),
        median_seconds=float(np.median(seconds)),
        error_count=int(np.count_nonzero(pc.binary_length(calls["error"]).to_numpy())),
        totals_by_agent=_sum_by_agent(run) if run.has_table("agent_io") else {},
        token_figure=run.build_daily_figure(bars, barmode="stack"),
    )


def _sum_by_agent(run: StoredRun) -> dict[str, dict[str, float]]:
    nodes = run.read_table("agent_io")
    agents = nodes["agent"].combine_chunks().dictionary_encode()
    agent_indexes, agent_names = agents.indices.to_numpy(), agents.dictionary.to_pylist()
    columns = {
        "Turns": np.ones(len(nodes)),
        "Calls": nodes["calls"].to_numpy(),
        "Tokens": nodes["prompt_tokens"].to_numpy() + nodes["completion_tokens"].to_numpy(),
        "Retries": nodes["retries"].to_numpy(),
        "Fallbacks": pc.binary_length(nodes["fallback"]).to_numpy() > 0,
        "Value given up": nodes["given_up_yuan"].to_numpy(),
    }
    totals = {
        title: np.bincount(agent_indexes, values, len(agent_names)) for title, values in columns.items()
    }
    return {
        name: {title: totals[title][index] for title in totals}
        for index, name in enumerate(agent_names[:MAX_AGENTS])
    }
