"""The stored schema of `comparison.json`. See docs/sweeps.md.

Keys are part of the format, so changing one needs a new SWEEP_FORMAT and a migration. An added key must be
optional.
"""

from typing import NotRequired, TypedDict

SWEEP_FORMAT = 1
SWEEP_TABLE, COMPARISON_FILE = "sweep", "comparison.json"


class Estimate(TypedDict):
    """One figure over the runs that differ only in their seed. Intervals are 95% t intervals."""

    mean: float
    interval: tuple[float, float] | None
    pairs: int
    """The number of seeds that the group shares with the first group."""
    difference: float | None
    """The mean difference from the first group over those seeds."""
    difference_interval: tuple[float, float] | None


class ComparedGroup(Estimate):
    """The runs that differ only in their seed. The keys of `Estimate` are those of the fleet's net."""

    label: str
    options: dict[str, str]
    runs: int
    mean_per_driver: float
    seed_changed_nothing: bool
    """Whether several seeds gave one digest, and so count as one observation."""
    currency: NotRequired[str]
    """CNY if it is absent."""
    metrics: NotRequired[dict[str, Estimate]]
    """Each other figure that all the group's runs have."""


class BestGroup(TypedDict):
    """The settings that a tuning sweep found best."""

    label: str
    options: dict[str, str]
    mean: float
    """The mean of the comparison's `metric`."""


class TargetResult(TypedDict):
    """The least `value` of the option `key` at which the comparison's `metric` reached `target`."""

    options: dict[str, str]
    """The other swept options."""
    key: str
    target: float
    value: float | None
    mean: float | None
    interval: tuple[float, float] | None
    failed: NotRequired[bool]
    """Whether a job's failure stopped the search."""


class FirstDifference(TypedDict):
    """The earliest step that is not the same in a fork and its parent."""

    time: str
    driver_id: str
    step: int
    parent_action: str
    fork_action: str


class ForkDivergence(TypedDict):
    """How one fork differs from its parent. Times are local, in ISO format."""

    label: str
    run: str
    parent: str
    fork_time: str
    drivers: int
    diverged_drivers: int
    first_difference: FirstDifference | None
    times: list[str]
    net_differences: list[float]
    """The fork's net minus the parent's, up to each of `times`."""


class SweepComparison(TypedDict):
    """`comparison.json`."""

    format: int
    options: list[str]
    """The keys of the options that distinguish the groups."""
    failed: int
    groups: list[ComparedGroup]
    metric: NotRequired[str]
    """The leading figure, which is `net` if it is absent."""
    is_minimized: NotRequired[bool]
    """Whether a lower `metric` is better. If it is absent, the figure's usual direction applies."""
    best: NotRequired[BestGroup]
    targets: NotRequired[list[TargetResult]]
    forks: NotRequired[list[ForkDivergence]]


def get_estimate(group: ComparedGroup, metric_name: str) -> Estimate | None:
    """Return a group's estimate of one figure, or None if one of its runs lacks that figure."""
    return group if metric_name == "net" else group.get("metrics", {}).get(metric_name)
