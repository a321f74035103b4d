"""Episodes: runs of one scenario in which the caller controls some drivers, and policies the others."""

import contextlib
import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from fleet.core.errors import FleetError, suggest_names
from fleet.engine.driver_state import DriverLog
from fleet.engine.market_outcome import FinishedMarket
from fleet.engine.messages import ModelRequest
from fleet.engine.scoring import DriverScore, score_driver_log
from fleet.engine.simulator import Simulator
from fleet.engine.spec import DriverSpec
from fleet.envs.controlled_driver import ControlledDriver
from fleet.envs.ledger_cache import LedgerCache
from fleet.envs.rewards import RewardMeter
from fleet.envs.start_positions import StartPositions
from fleet.market.state import MarketState
from fleet.market.terms import check_plan
from fleet.model.blocking import open_model
from fleet.model.questions import ReplyRecord
from fleet.preferences.drivers import Driver
from fleet.scenario.inputs import RunInputs
from fleet.scenario.options import Scenario
from fleet.storage.summary import DriverResult, compute_digest


class EpisodeRunner:
    """Loads, parses and indexes a scenario once, and then runs one episode of it at a time.

    Args:
        scenario: The options. Its `policy` drives the drivers that are not controlled.

    Attributes:
        inputs: The scenario's cargo and drivers.
        spec: The scenario as `fleet run` would simulate it.
        driver_ids: The id of each driver of the fleet.
        ledgers: Creates each episode's ledgers.

    Raises:
        FleetError: An option or an input is invalid, or the model is unavailable.
    """

    def __init__(self, scenario: Scenario) -> None:
        self.inputs = inputs = RunInputs.from_scenario(scenario)
        check_plan(inputs.build_market_plan(scenario), inputs.cargo, {})
        with contextlib.ExitStack() as stack:
            has_model = scenario.model.kind != "none"
            self._model = stack.enter_context(open_model(scenario.model)) if has_model else None
            self._preferences = inputs.parse_preferences(
                scenario, self._model.replicas if self._model else ()
            )
            self.spec = spec = inputs.build_spec(scenario, self._preferences)
            state = MarketState.from_listing_count(len(inputs.cargo.listings))
            if not spec.market_plan.needs_platform:  # only reports would read it, and it slows each search
                state.first_seen_minutes = np.empty(0, np.int32)
            self._simulator = Simulator(
                spec,
                inputs.cargo,
                self._answer_model if has_model else None,
                state,
                drivers=(),
                reports_every_event=False,
            )
            self._resources = stack.pop_all()
        self.driver_ids = [driver.driver_id for driver in inputs.drivers]
        self._indexes_by_driver_id = {driver_id: index for index, driver_id in enumerate(self.driver_ids)}
        self._market = FinishedMarket.from_state(
            spec.market_plan, state, inputs.cargo, spec.context, len(spec.drivers)
        )
        self._initial_market_arrays = state.to_arrays() if spec.context.world.is_shared else None
        self.ledgers = LedgerCache(spec.context)
        self._start_positions = StartPositions(inputs.cargo.listings)
        self._drivers = list(inputs.drivers)
        self._controlled: dict[int, ControlledDriver] = {}
        self._unstarted_drivers: list[DriverSpec] = []
        self._are_policies_prepared = False

    def start_episode(
        self,
        seed: int | np.random.Generator | None = None,
        driver_id: str | None = None,
        search_size: int | None = None,
    ) -> ControlledDriver:
        """Start an episode with one controlled driver, and return that driver at its first decision.

        Args:
            seed: Draws the driver and its start position. With None, the episode starts as `fleet run` does.
            driver_id: The driver to control. By default it is drawn, or is the first if `seed` is None.
            search_size: If it is set, each step begins with a search for this many listings.
        """
        rng = None if seed is None else np.random.default_rng(seed)
        if driver_id is None:
            driver_id = self.driver_ids[rng.integers(len(self.driver_ids)) if rng else 0]
        [driver] = self.start_drivers([driver_id], rng, search_size)
        self.advance()
        return driver

    def start_drivers(
        self, driver_ids: Sequence[str], rng: np.random.Generator | None, search_size: int | None
    ) -> list[ControlledDriver]:
        """Start an episode in which `driver_ids` are controlled. Call `advance` for the first decision."""
        controlled_indexes = [self.find_driver_index(driver_id) for driver_id in driver_ids]
        self._simulator.reset(self._initial_market_arrays)
        self._drivers, self._controlled = list(self.inputs.drivers), {}
        controlled_specs = [self._control_driver(index, rng, search_size) for index in controlled_indexes]
        self._simulator.start_drivers(controlled_specs)
        self._unstarted_drivers = [
            spec for spec in self.spec.drivers if spec.driver_index not in self._controlled
        ]
        if self.spec.context.world.is_shared:  # in a private market they cannot affect a controlled driver
            self._start_background_drivers()
        return list(self._controlled.values())

    def advance(self) -> ControlledDriver | None:
        """Simulate until a controlled driver must decide, and return it, or None if all have finished."""
        decision = self._simulator.run_until_decision()
        return self._controlled[decision.driver_index] if decision else None

    @property
    def finished_count(self) -> int:
        """The number of drivers, controlled or not, that have finished the episode."""
        return len(self._simulator.logs)

    def select_driver_ids(self, driver_ids: Sequence[str] | None) -> list[str]:
        """Return the distinct `driver_ids` in the fleet's order, or all ids if it is None."""
        indexes = sorted(set(map(self.find_driver_index, driver_ids or self.driver_ids)))
        return [self.driver_ids[index] for index in indexes]

    def find_driver_index(self, driver_id: str) -> int:
        """Return the position of `driver_id` in the fleet, or raise FleetError."""
        if driver_id not in self._indexes_by_driver_id:
            raise FleetError(
                f"unknown driver_id={driver_id!r}; {suggest_names(str(driver_id), self.driver_ids)}"
            )
        return self._indexes_by_driver_id[driver_id]

    def compute_digest(self) -> str:
        """Return the digest that `fleet run` would report for the finished episode's whole fleet.

        Raises:
            RuntimeError: A controlled driver has not finished.
        """
        if not self._controlled or not all(driver.is_finished for driver in self._controlled.values()):
            raise RuntimeError("the digest is defined only after every controlled driver has finished")
        self._start_background_drivers()
        self._simulator.run()
        logs = [self._simulator.logs[index] for index in range(len(self._drivers))]
        columns = (
            self.driver_ids,
            self.inputs.policy_names,
            self._preferences,
            logs,
            map(self._score_log, self._drivers, logs),
        )
        return compute_digest(list(map(DriverResult, *columns)))

    def close(self) -> None:
        """Close the running policies, and release the model."""
        self._simulator.close_drivers()
        self._resources.close()

    def _control_driver(
        self, index: int, rng: np.random.Generator | None, search_size: int | None
    ) -> DriverSpec:
        driver = self._drivers[index]
        if rng:
            driver = self._drivers[index] = self._start_positions.relocate_driver(driver, rng)
        ledger = self.ledgers.create_ledger([item.ground_truth for item in self._preferences[index]])
        meter, score_log = RewardMeter(driver, ledger, self.spec.context), partial(self._score_log, driver)
        controlled = ControlledDriver(
            self._simulator, index, search_size, meter, score_log, self._finish_driver
        )
        self._controlled[index] = controlled
        lat, lng = driver.current_lat, driver.current_lng
        return replace(self.spec.drivers[index], lat=lat, lng=lng, policy=controlled.policy_spec)

    def _start_background_drivers(self) -> None:
        if self._unstarted_drivers and not self._are_policies_prepared:
            self.inputs.prepare_policies()
            self._are_policies_prepared = True
        self._simulator.start_drivers(self._unstarted_drivers)
        self._unstarted_drivers = []

    def _finish_driver(self, driver: ControlledDriver) -> None:
        """Warn if a failed background driver has left the market less competitive."""
        if self._market.terms:
            _ = driver.score  # the scorer needs this episode's prices, which the next reset discards
        for index, other in self._simulator.logs.items():
            if other.error and index not in self._controlled:
                message = f"background driver {self.driver_ids[index]} was dropped: {other.error}"
                warnings.warn(message, RuntimeWarning, stacklevel=2)
                break

    def _score_log(self, driver: Driver, log: DriverLog) -> DriverScore:
        preferences, listings = self._preferences[log.driver_index], self.inputs.cargo.listings
        get_fares = self._market.get_fare_function(log.driver_index)
        return score_driver_log(log.steps, driver, preferences, listings, self.spec.context, get_fares)

    def _answer_model(self, call: ModelRequest) -> ReplyRecord:
        assert self._model
        return self._model.complete([call.request])[0].to_record()
