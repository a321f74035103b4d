"""Loads the inputs of a run: its cargo, its drivers and their policies."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from fleet.domain.cargo import Cargo
from fleet.domain.clock import DAY_MINUTES, NEVER, Clock
from fleet.domain.world_settings import WorldSettings
from fleet.engine.spec import DriverSpec, SimulationSpec, build_simulation_spec
from fleet.generators.fleets.profiles import is_long_haul
from fleet.io.drivers import import_drivers
from fleet.io.import_report import ImportReport, resolve_currency
from fleet.io.sources import (
    check_start_positions,
    describe_unmatched_trucks,
    generate_drivers,
    load_cargo,
    resolve_days,
    select_preferences,
)
from fleet.market.interventions import apply_intervention
from fleet.market.plan import MarketPlan
from fleet.market.settings import MarketPhase
from fleet.model.blocking import BlockingClient
from fleet.model.transport import Replicas
from fleet.policies.registry import PolicySpec, find_policy
from fleet.preferences.drivers import Driver
from fleet.preferences.parser import parse_fleet_preferences
from fleet.preferences.rule_sets import FleetPreferences
from fleet.scenario.options import Scenario
from fleet.scenario.policy_assignment import assign_policies, validate_policy_settings
from fleet.scenario.travel_inputs import resolve_travel
from fleet.storage.schemas import StoredPhase


@dataclass(frozen=True)
class RunInputs:
    """The data that a scenario's options name."""

    cargo: Cargo
    """The listings after any intervention."""
    days: int
    """The length of the run, which the cargo decides if the scenario does not."""
    world: WorldSettings
    """The `world` options, with those that the cargo decides."""
    drivers: Sequence[Driver]
    policy_names: Sequence[str]
    """One for each driver."""
    policy_settings: dict[str, dict[str, object]]
    """By policy name."""
    local_policy_names: dict[str, str] = field(default_factory=dict)
    """The local names of policy files that were given in another directory or on another machine."""
    earlier_phases: tuple[StoredPhase, ...] = ()
    """In a fork, the options of its past."""
    import_reports: dict[str, ImportReport] = field(default_factory=dict)
    """What was detected and derived in reading `cargo` and `drivers`."""

    @classmethod
    def from_scenario(
        cls, scenario: Scenario, cargo: Cargo | None = None, drivers: Sequence[Driver] | None = None
    ) -> Self:
        """Read or generate the inputs, except for the `cargo` and the `drivers` that are given.

        Raises:
            FleetError: An input or a policy option is invalid. Options are checked before the cargo is read.
        """
        drivers_report = ImportReport()
        if drivers is None and scenario.drivers.path:
            drivers, drivers_report = import_drivers(scenario.drivers.path, scenario.drivers)
        overrides = [driver.policy for driver in drivers] if drivers else [None] * scenario.drivers.count
        policy_names = assign_policies(overrides, scenario.policy)
        policy_settings = validate_policy_settings(policy_names, scenario.policy, scenario.model)
        cargo = cargo or load_cargo(scenario.cargo, scenario.start, scenario.days, scenario.seed)
        reports = {"cargo": ImportReport.from_table(cargo.table), "drivers": drivers_report}
        currency = resolve_currency(scenario.world.model_dump().get("currency"), *reports.values())
        cargo, world = resolve_travel(cargo, scenario.world.model_copy(update={"currency": currency}))
        days = resolve_days(scenario.days, scenario.cargo, cargo)
        if drivers is None:
            drivers = generate_drivers(scenario.drivers.count, scenario.seed, cargo, scenario.cargo, world)
            if world.regulation in ("none", "cn") and is_long_haul(cargo.listings):
                drivers_report.lines.append(
                    "hauls are too long to sleep between: set world.regulation=us or eu"
                )
        drivers = select_preferences(drivers, scenario.drivers)
        drivers_report.lines += describe_unmatched_trucks(drivers, cargo)
        check_start_positions(list(drivers), cargo)
        cargo = apply_intervention(cargo, scenario.intervention, days, scenario.seed)
        return cls(cargo, days, world, drivers, policy_names, policy_settings, import_reports=reports)

    @property
    def policies(self) -> dict[str, PolicySpec]:
        """The distinct policies, by the names in `policy_names`."""
        local_names, settings = self.local_policy_names, self.policy_settings
        return {name: PolicySpec(local_names.get(name, name), settings[name]) for name in settings}

    @property
    def all_policy_names(self) -> list[str]:
        """The distinct names of the run's policies, including those of a fork's past."""
        earlier_names = (name for phase in self.earlier_phases for name in phase["policies"])
        return list(dict.fromkeys([*self.policy_settings, *earlier_names]))

    @property
    def policy_revisions(self) -> dict[str, int]:
        local_names = self.local_policy_names
        return {name: find_policy(local_names.get(name, name)).revision for name in self.all_policy_names}

    def prepare_policies(self) -> None:
        for policy in self.policies.values():
            policy.prepare_policy()
            if self.world.roads:
                find_policy(policy.name).prepare_travel(self.world.travel)

    def parse_preferences(self, scenario: Scenario, replicas: Replicas = ()) -> FleetPreferences:
        """Parse every driver's sentences. With `replicas`, the model gets those that the parser refuses."""
        clock, unreadable = Clock(self.cargo.start, self.days), scenario.drivers.unreadable
        with (
            contextlib.closing(BlockingClient(scenario.model, replicas))
            if replicas
            else contextlib.nullcontext() as model
        ):
            return parse_fleet_preferences(
                self.drivers, self.cargo, clock, world=self.world, unreadable=unreadable, model=model
            )

    def build_market_plan(self, scenario: Scenario) -> MarketPlan:
        """Return the market's settings, including a fork's past ones. Raise FleetError if one is invalid."""
        scenarios = [*(Scenario.validate_input(phase["options"]) for phase in self.earlier_phases), scenario]
        from_minutes = [0, *(phase["end_minute"] for phase in self.earlier_phases)]
        phases = [
            MarketPhase(minute, item.platform, item.shippers, item.supply)
            for minute, item in zip(from_minutes, scenarios, strict=True)
        ]
        return MarketPlan.from_settings(phases, scenario.intervention, scenario.world)

    def build_spec(self, scenario: Scenario, preferences: FleetPreferences) -> SimulationSpec:
        policies = self.policies
        spec = build_simulation_spec(
            self.cargo,
            self.drivers,
            preferences,
            [policies[name] for name in self.policy_names],
            days=self.days,
            world=self.world,
            seed=scenario.seed,
            model=scenario.model,
            market_plan=self.build_market_plan(scenario),
        )
        if self.earlier_phases:
            spec = replace(spec, drivers=tuple(map(self._add_earlier_policies, spec.drivers)))
            had_model = any(phase["options"]["model"]["kind"] != "none" for phase in self.earlier_phases)
            access = replace(spec.context.model, is_available=had_model or spec.context.model.is_available)
            spec = replace(spec, context=replace(spec.context, model=access))
        # A policy with no state is replayed. If it were not repeatable, it could then claim a listing that
        # a restored driver has already hauled.
        has_state = [find_policy(policy.name).has_state() for policy in spec.policies]
        is_restorable = all(has_state) if scenario.world.is_shared else any(has_state)
        interval_minutes = scenario.engine.checkpoint_days * DAY_MINUTES * is_restorable
        return replace(spec, checkpoint_minutes=interval_minutes or NEVER)

    def _add_earlier_policies(self, driver: DriverSpec) -> DriverSpec:
        """Add the driver's policies from before each fork. One that continues unchanged is not restarted."""
        earlier_policies, next_policy = [], driver.policy
        for phase in reversed(self.earlier_phases):
            name = phase["policy_names"][driver.driver_index]
            policy = PolicySpec(self.local_policy_names.get(name, name), phase["policies"][name])
            if policy != next_policy:
                earlier_policies.append((phase["end_minute"], next_policy := policy))
        return replace(driver, earlier_policies=tuple(reversed(earlier_policies)))
