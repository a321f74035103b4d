"""The input of an engine: a run's constants and each driver's start parameters, as picklable data."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from fleet.domain.clock import NEVER, Clock
from fleet.domain.records import Vehicle
from fleet.domain.run_context import RunContext
from fleet.domain.world_settings import WorldSettings
from fleet.engine.disclosure import average_note_effects, disclose_property_rules
from fleet.market.plan import MarketPlan
from fleet.market.settings import MarketPhase
from fleet.model.settings import ModelSettings
from fleet.policies.registry import PolicySpec, find_policy
from fleet.policies.view import DriverPreference, Truck
from fleet.preferences.drivers import Driver, PreferenceRecord
from fleet.preferences.rule_sets import FleetPreferences, ParsedPreference, list_named_cargo_ids

if TYPE_CHECKING:  # driver actors import this module, and need no cargo table
    from fleet.domain.cargo import Cargo

_NO_MODEL = ModelSettings()


class ScheduledPreference(NamedTuple):
    """A preference, with the first and the last minute in which the driver can see it."""

    preference: DriverPreference
    visible_from: int
    visible_until: int

    @classmethod
    def from_parsed(cls, parsed: ParsedPreference, record: PreferenceRecord) -> "ScheduledPreference":
        return cls(DriverPreference.from_parsed(parsed, record), parsed.visible_from, parsed.visible_until)


@dataclass(frozen=True)
class DriverSpec:
    """One driver's start parameters. It includes future preferences, so a policy must not see it."""

    driver_index: int
    truck: Truck
    lat: float
    lng: float
    policy: PolicySpec
    preferences: tuple[ScheduledPreference, ...]
    earlier_policies: tuple[tuple[int, PolicySpec], ...] = ()
    """In a fork, each policy before `policy`, with the minute from which it begins no further step."""
    supply_phases: tuple[MarketPhase, ...] = ()
    """The phases that give the driver's reservation income, if it ever has one."""

    @property
    def policies(self) -> list[PolicySpec]:
        return [*(policy for _, policy in self.earlier_policies), self.policy]


@dataclass(frozen=True)
class SimulationSpec:
    """A run without its listings. `drivers` is the whole fleet, or one driver group's part of it."""

    context: RunContext
    drivers: tuple[DriverSpec, ...]
    model: ModelSettings
    checkpoint_minutes: int = NEVER
    """The interval between a driver's checkpoints."""
    market_plan: MarketPlan = field(default_factory=MarketPlan)

    @property
    def policies(self) -> list[PolicySpec]:
        """The distinct policies of `drivers`."""
        return list({policy.name: policy for driver in self.drivers for policy in driver.policies}.values())

    @property
    def uses_model(self) -> bool:
        return self.model.kind != "none" and any(find_policy(policy.name).may_ask for policy in self.policies)

    @property
    def vehicles(self) -> dict[int, Vehicle]:
        return {driver.driver_index: driver.truck.vehicle for driver in self.drivers}


def build_simulation_spec(
    cargo: "Cargo",
    drivers: Sequence[Driver],
    preferences: FleetPreferences,
    policies: Sequence[PolicySpec],
    *,
    days: int,
    world: WorldSettings,
    seed: int = 0,
    model: ModelSettings = _NO_MODEL,
    market_plan: MarketPlan | None = None,
) -> SimulationSpec:
    """Set up a run from midnight on `cargo.start`. The result holds no undisclosed ground-truth rule.

    `drivers`, `preferences` and `policies` have one element for each driver, and a driver's `preferences`
    have one element for each of its records.

    Raises:
        FleetError: `cargo` has note effects, and `world` is the contest's.
    """
    cargo.check_note_effects(world)
    disclosed_notes = None
    if world.notes == "disclosed":
        preferences = [list(map(disclose_property_rules, items)) for items in preferences]
        note_count = len(cargo.vocabulary.notes)
        disclosed_notes = average_note_effects(cargo.read_note_effects(), cargo.listings["notes"], note_count)
    driver_specs: list[DriverSpec] = []
    market_plan = market_plan or MarketPlan()
    supply_phases = market_plan.supply_phases
    for driver, parsed_preferences, policy in zip(drivers, preferences, policies, strict=True):
        pairs = zip(parsed_preferences, driver.preferences, strict=True)
        schedule = tuple(ScheduledPreference.from_parsed(parsed, record) for parsed, record in pairs)
        truck, lat, lng = Truck.from_driver(driver), driver.current_lat, driver.current_lng
        driver_specs.append(
            DriverSpec(len(driver_specs), truck, lat, lng, policy, schedule, (), supply_phases)
        )
    rows = find_named_rows(preferences, cargo)
    clock = Clock(cargo.start, days)
    context = RunContext(clock, world, cargo.vocabulary, seed, rows, model.access, disclosed_notes)
    return SimulationSpec(context, tuple(driver_specs), model, market_plan=market_plan)


def find_named_rows(preferences: FleetPreferences, cargo: "Cargo") -> dict[str, int]:
    """Return the row of each listing in `cargo` that a parsed or ground-truth rule names by id."""
    flattened = (preference for driver_preferences in preferences for preference in driver_preferences)
    rule_sets = (rules for preference in flattened for rules in (preference.ground_truth, preference.parsed))
    cargo_ids = sorted(list_named_cargo_ids(rule_sets))
    rows = zip(cargo_ids, cargo.find_rows(cargo_ids), strict=True)
    return {cargo_id: row for cargo_id, row in rows if row is not None}
