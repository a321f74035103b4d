"""What an engine reports: its progress, and the time and memory that it uses."""

import resource
import sys
from dataclasses import dataclass, field
from typing import NamedTuple

STALLED_CALL_SECONDS = 5


class RunProgress(NamedTuple):
    """Totals over a driver group, or over the fleet."""

    driver_minutes: int = 0
    order_count: int = 0
    margin_yuan: float = 0.0
    """Fares less running costs. Fines are computed after the run."""
    calls_in_flight: int = 0
    stalled_calls: int = 0
    """The model calls that have been unanswered for over STALLED_CALL_SECONDS."""


@dataclass
class ResourceUsage:
    """The usage of one process, or of several after `add_usage`."""

    market_seconds: float = 0.0
    policy_seconds: float = 0.0
    messaging_seconds: float = 0.0
    model_wait_seconds: float = 0.0
    """The time during which at least one model call was in flight."""
    actor_start_seconds: float = 0.0
    """The wall time for which drivers that use a model waited until every actor had started."""
    batch_count: int = 0
    """The number of batches that driver groups sent to the market server."""
    actor_count: int = 0
    max_resident_bytes: int = 0
    max_private_bytes: int = 0
    """The largest driver actor's memory at its end, without the pages that it shares with others."""
    node_ids: set[str] = field(default_factory=set)
    restarted_actors: list[str] = field(default_factory=list)

    def add_usage(self, other: "ResourceUsage") -> None:
        """Include the measurements of a driver actor or a market server."""
        self.market_seconds += other.market_seconds
        self.policy_seconds += other.policy_seconds
        self.messaging_seconds += other.messaging_seconds
        self.model_wait_seconds += other.model_wait_seconds
        self.batch_count += other.batch_count
        self.actor_count += other.actor_count
        self.max_resident_bytes = max(self.max_resident_bytes, other.max_resident_bytes)
        self.max_private_bytes = max(self.max_private_bytes, other.max_private_bytes)
        self.node_ids |= other.node_ids


def get_peak_resident_bytes() -> int:
    """Return this process's peak resident memory."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
