"""A driver whose decisions come from outside the simulation."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeVar, cast

import numpy as np

from fleet.domain.actions import DEFAULT_SEARCH_SIZE, Action
from fleet.domain.records import LISTING
from fleet.engine.driver_state import DriverLog
from fleet.engine.scoring import DriverScore
from fleet.engine.simulator import Simulator, wait_for_caller
from fleet.envs.rewards import Earnings, RewardMeter
from fleet.policies.policy import Policy, Settings
from fleet.policies.registry import PolicySpec
from fleet.policies.view import View

Result = TypeVar("Result")

NO_LISTINGS = np.empty(0, LISTING)
_ENDED_MESSAGE = "the driver's episode has ended; start a new one with a reset"


class Search(NamedTuple):
    """The arguments of `View.search`. By default it searches at the truck's position."""

    lat: float | None = None
    lng: float | None = None
    k: int = DEFAULT_SEARCH_SIZE


Command = Action | Search
"""What a driver can be told to do. Only an action ends its step."""


class _CallerPolicy(Policy):
    """Carries out the caller's commands, of which an action ends the step."""

    def __init__(self, view: View, driver: "ControlledDriver", search_size: int | None) -> None:
        super().__init__(Settings(), view)
        self._driver, self._search_size = driver, search_size

    async def decide(self) -> Action:
        view, driver = self.view, self._driver
        driver.listings = (
            await view.search(None, None, self._search_size) if self._search_size else NO_LISTINGS
        )
        while not isinstance(command := await wait_for_caller(driver.driver_index, view.minute), Action):
            if isinstance(command, Search):
                driver.listings = await view.search(*command)
            else:
                await cast(Awaitable[object], command)
        return command

    def close(self) -> None:
        self._driver.is_finished, self._driver.listings = True, NO_LISTINGS


@dataclass(frozen=True, kw_only=True)
class _CallerPolicySpec(PolicySpec):
    """Gives the engine a policy that a `ControlledDriver` creates."""

    factory: Callable[[View], Policy]

    def create_policy(self, view: View) -> Policy:
        return self.factory(view)


class ControlledDriver:
    """One driver in one episode. `EpisodeRunner` creates it.

    Attributes:
        driver_index: The driver's position in the fleet.
        view: What the driver can observe and request, once it has started.
        listings: The result of the latest `Search` or automatic search in this step, as LISTING records.
        is_finished: Whether the driver has reached the end of the run, failed, or been closed by a reset.
        policy_spec: The policy under which the engine must start the driver.
    """

    def __init__(
        self,
        simulator: Simulator,
        driver_index: int,
        search_size: int | None,
        reward_meter: RewardMeter,
        score_log: Callable[[DriverLog], DriverScore],
        on_finish: Callable[["ControlledDriver"], None],
    ) -> None:
        self.driver_index, self._search_size = driver_index, search_size
        self._simulator, self._logs = simulator, simulator.logs
        self._reward_meter, self._score_log = reward_meter, score_log
        self._on_finish = on_finish
        self.listings, self.is_finished = NO_LISTINGS, False
        self.policy_spec = _CallerPolicySpec("controlled", factory=self._create_policy)

    @property
    def total_reward(self) -> float:
        return self._reward_meter.total

    @property
    def log(self) -> DriverLog:
        """The finished driver's log. Its `error` is set if the engine terminated the driver early."""
        if self.driver_index not in self._logs:
            raise RuntimeError(f"driver_id={self.view.truck.driver_id!r} has not finished its episode")
        return self._logs[self.driver_index]

    @cached_property
    def score(self) -> DriverScore:
        """The scorer's result for the finished driver. It validates the log, so it is computed on demand."""
        return self._score_log(self.log)

    @property
    def error(self) -> str | None:
        """Why the engine terminated the finished driver, or why the scorer rejects its log."""
        return self.log.error or (self.score.validation_error if self._may_be_rejected else None)

    @cached_property
    def earnings(self) -> Earnings:
        """The finished driver's totals, which are those of `score`."""
        steps = self.log.steps
        self._on_finish(self)
        if self._may_be_rejected:
            return Earnings(self.score.net, self.score.gross, self.score.cost, self.score.fines)
        return self._reward_meter.close_log(steps)

    @property
    def _may_be_rejected(self) -> bool:
        """Only the contest's scorer rejects a log that the engine wrote, as its kit rounds positions."""
        return self.view.context.world.is_lenient

    def act(self, command: Command) -> float:
        """Apply `command`, simulate up to the next decision, and return the reward.

        This is for an episode with one controlled driver. With several, use `submit_command`.
        """
        if not isinstance(command, Command):
            raise TypeError(f"command must be Take, Wait, Reposition or Search, not {command!r}")
        self.submit_command(command)
        self._simulator.run_until_decision()
        return self.collect_reward()

    def run(self, awaitable: Awaitable[Result]) -> Result:
        """Await `awaitable` in the driver's process, and return its result or raise its exception.

        It may await only `view`. If other drivers are controlled too, it must not search.
        """
        results: list[Result] = []
        errors: list[Exception] = []

        async def capture_outcome() -> None:
            try:
                results.append(await awaitable)
            except Exception as error:
                errors.append(error)

        if self.is_finished:
            raise RuntimeError(_ENDED_MESSAGE)
        self.submit_command(capture_outcome())
        self._simulator.run_until_decision()
        if errors:
            raise errors[0]
        return results[0]

    def submit_command(self, command: Command | Awaitable[object]) -> None:
        """Start `command`. The driver must be the one that `EpisodeRunner.advance` returned last."""
        if self.is_finished:
            raise RuntimeError(_ENDED_MESSAGE)
        self._simulator.resume_driver(self.driver_index, command)

    def collect_reward(self) -> float:
        """Return the money that the driver has gained since the last call."""
        if self.is_finished:
            return self._reward_meter.settle_net(self.earnings.net)
        return self._reward_meter.record_steps(self.view.steps)

    def _create_policy(self, view: View) -> Policy:
        self.view = view
        return _CallerPolicy(view, self, self._search_size)
