"""The base class of policies."""

from typing import Any, ClassVar

import numpy as np

from fleet.core.validation import FrozenModel
from fleet.domain.actions import Action
from fleet.geo.travel import TravelModel
from fleet.policies.view import View

PolicyState = dict[str, np.ndarray]


class Settings(FrozenModel):
    """The base class of a policy's options. A subclass's fields are set by `policy.KEY=VALUE`."""


class Policy:
    """Decides one driver's actions. Subclass it and implement `decide`.

    Attributes:
        Settings: The Pydantic model of the policy's options.
        needs_model: Whether a run with `model=none` is rejected.
        may_ask: Whether the policy may call `view.ask`. If no policy may, drivers get no model client.
        revision: Raised whenever a release changes a built-in policy's decisions or prompts.
        settings: The validated options, as an instance of `Settings`.
        view: What this driver can observe and request.
    """

    Settings: ClassVar[type[FrozenModel]] = Settings
    needs_model: ClassVar[bool] = False
    may_ask: ClassVar[bool] = True
    revision: ClassVar[int] = 1

    def __init__(self, settings: Any, view: View) -> None:
        self.settings, self.view = settings, view

    async def decide(self) -> Action:
        """Make any searches and model calls, and return the step's action. Raising terminates the driver."""
        raise NotImplementedError

    def get_state(self) -> PolicyState | None:
        """Return all that the policy remembers between steps, for a checkpoint.

        A policy that returns None is restored by replay. So is one that only inherits this method, as it
        may remember more than its base class.
        """
        return None

    def set_state(self, state: PolicyState) -> None:
        """Continue from the result of `get_state`. The instance is new, and its view has been restored."""

    def close(self) -> None:
        """Release resources. This is called once, after the driver's last step or its failure."""

    @classmethod
    def has_state(cls) -> bool:
        """Return whether this class itself defines `get_state`."""
        return "get_state" in vars(cls)

    @classmethod
    def prepare(cls, settings: Any) -> None:
        """Check `settings` and compile kernels. This is called before a run starts, and in each actor."""

    @classmethod
    def prepare_travel(cls, travel: TravelModel) -> None:
        """Compile kernels for a road network. This is called before a run with `world.roads` starts."""
