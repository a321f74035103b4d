"""The keys of `run.json` and `summary.json`. docs/reports.md describes their values.

Stored keys are part of the run format, so changing one needs a new RUN_FORMAT and a migration. An
added key must be optional.
"""

from typing import Any, NotRequired, TypedDict

RUN_FORMAT = 1


class StoredInput(TypedDict):
    path: str
    sha256: str


class StoredImport(TypedDict):
    lines: list[str]
    """What the reader derived or assumed, as the run printed it."""
    derived_fields: list[str]


class StoredPhase(TypedDict):
    """The options that a fork has before `end_minute`."""

    end_minute: int
    options: dict[str, Any]
    policy_names: list[str]
    """One for each driver."""
    policies: dict[str, dict[str, object]]


class StoredFork(TypedDict):
    parent: str
    minute: int
    past_digest: str
    """The hash of the parent's actions before `minute`."""
    phases: list[StoredPhase]
    """Oldest first. A fork of a fork has several."""


class RunManifest(TypedDict):
    """`run.json`: a run's options, and the hashes by which a resume recognises its inputs."""

    format: int
    version: str
    options: dict[str, Any]
    """The public options of `fleet run`, by section, with `days` resolved."""
    directory: str
    """The working directory, against which relative paths in the options resolve."""
    policies: dict[str, dict[str, object]]
    """Each policy's settings, with defaults filled in."""
    start: str
    inputs: dict[str, StoredInput]
    policy_files: dict[str, str]
    """The SHA-256 of each policy that is a file."""
    listings_crc32: int
    """The checksum that release 0.1.0 verifies. It depends on how the processor rounds."""
    portable_listings_crc32: NotRequired[int]
    """A checksum that is the same on every processor. Release 0.1.0 did not store it."""
    policy_revisions: NotRequired[dict[str, int]]
    """Each policy's `revision`, which is 1 if it is absent."""
    imports: NotRequired[dict[str, StoredImport]]
    distance_unit: NotRequired[str]
    """The unit in which reports show distances: km, as if it is absent, or mi."""
    mechanism_files: NotRequired[dict[str, str]]
    """The SHA-256 of each file that a `platform` option names."""
    model_weights_sha256: NotRequired[str]
    """The hash of the model's weights, if `model.name` is a directory."""
    replay_of: NotRequired[str]
    fork: NotRequired[StoredFork]


class EarningsTotals(TypedDict):
    """The figures that `summary.json` gives for a driver, a policy and the fleet."""

    gross: float
    cost: float
    fines: float
    net: float
    distance_km: float
    orders: int
    lost_claims: int
    missed_windows: int
    cancelled_loads: NotRequired[int]
    """Release 0.1.0 did not store this."""
    searches: int
    counters: dict[str, float]


class PreferenceSummary(TypedDict):
    content: str
    read: bool
    fine: float
    violations: float
    understood: list[str]


class DriverSummary(EarningsTotals):
    driver_id: str
    policy: str
    error: str | None
    preferences: list[PreferenceSummary]


class PolicySummary(EarningsTotals):
    drivers: int


class EngineSummary(TypedDict):
    kind: str
    driver_actors: int
    nodes: int
    largest_actor_mb: int
    largest_actor_private_mb: int
    batches: int
    restarts: list[str]


class MarketSummary(TypedDict):
    """The platform's figures, which docs/platform.md defines. One that is undefined is None."""

    listings: int
    hauled: int
    fill_rate: float | None
    unfilled: dict[str, int]
    priced_out: int
    match_minutes_mean: float | None
    match_minutes_median: float | None
    match_minutes_p90: float | None
    shipper_payments: float
    subsidy_cost: float
    driver_fares: float
    platform_revenue: float
    empty_share: float | None
    online_share: float
    income_mean: float
    income_p10: float | None
    income_median: float | None
    income_p90: float | None
    income_gini: float | None


class RunSummary(EarningsTotals):
    """`summary.json`. Scored contest logs have no `seconds` and no `engine`."""

    format: int
    digest: str
    start: str
    days: int
    world: str
    currency: NotRequired[str]
    """CNY if it is absent."""
    dropped: list[str]
    policies: dict[str, PolicySummary]
    drivers: list[DriverSummary]
    market: NotRequired[MarketSummary]
    seconds: NotRequired[dict[str, float]]
    engine: NotRequired[EngineSummary]
