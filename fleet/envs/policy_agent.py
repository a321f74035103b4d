"""Plays a `Policy` through an environment's actions, to replay it or to collect demonstrations."""

import types
from collections.abc import Coroutine, Generator, Sequence
from typing import cast

import numpy as np

from fleet.domain.actions import DEFAULT_SEARCH_SIZE, Action
from fleet.domain.records import CargoRecord
from fleet.envs.action_spaces import EnvAction, encode_command
from fleet.envs.controlled_driver import Command, ControlledDriver, Search
from fleet.model.questions import ChatRequest, ReplyRecord
from fleet.policies.policy import Policy
from fleet.policies.registry import find_policy
from fleet.policies.view import View


class PolicyAgent:
    """Selects the actions that a policy would take, in an environment with `actions="full"`.

    Args:
        driver: The controlled driver, at the start of its episode.
        policy: A policy's name, as `policy=` takes it, or its class.
        **settings: The policy's options.

    Raises:
        FleetError: The policy is unknown, or an option is invalid.
    """

    def __init__(self, driver: ControlledDriver, policy: str | type[Policy], **settings: object) -> None:
        policy_class = find_policy(policy) if isinstance(policy, str) else policy
        validated_settings = policy_class.Settings.validate_input(settings, "option policy.")
        self._driver = driver
        self._policy = policy_class(validated_settings, cast(View, _InterceptingView(driver)))
        self._decision: Coroutine[object, np.ndarray | None, Action] | None = None

    def select_action(self) -> dict[str, EnvAction]:
        """Return the policy's next search or action. It must be applied before this is called again."""
        listings = self._driver.listings if self._decision else None
        decision = self._decision = self._decision or self._policy.decide()
        try:
            command = decision.send(listings)
            while command is None:  # asyncio.sleep(0)
                command = decision.send(None)
        except StopIteration as stop:
            command, self._decision = stop.value, None
        return encode_command(cast(Command, command), self._driver.view)

    def close(self) -> None:
        """Release the policy's resources."""
        self._policy.close()


class _InterceptingView:
    """The driver's view, except that a search suspends the policy until the environment has made it."""

    def __init__(self, driver: ControlledDriver) -> None:
        self._driver = driver

    def __getattr__(self, name: str) -> object:
        return getattr(self._driver.view, name)

    @types.coroutine
    def search(
        self, lat: float | None = None, lng: float | None = None, k: int = DEFAULT_SEARCH_SIZE
    ) -> Generator[Search, np.ndarray, np.ndarray]:
        return (yield Search(lat, lng, k))

    async def records(self, rows: Sequence[int]) -> list[CargoRecord]:
        return self._driver.run(self._driver.view.records(rows))

    async def find_row(self, cargo_id: str) -> int | None:
        return self._driver.run(self._driver.view.find_row(cargo_id))

    async def ask(self, request: ChatRequest) -> ReplyRecord:
        return self._driver.run(self._driver.view.ask(request))
