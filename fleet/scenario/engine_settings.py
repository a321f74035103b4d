"""The `engine` options. Importing this module does not import Ray."""

from typing import Annotated, Literal

from pydantic import Field

from fleet.core.validation import FrozenModel


class EngineSettings(FrozenModel):
    """Where drivers run, and when they count as failed. No option changes a run's digest."""

    kind: Literal["ray", "inline"] = "ray"
    """Set by `engine=`."""
    drivers_per_actor: Literal["auto"] | Annotated[int, Field(ge=1)] = "auto"
    """`auto` is 1 with a model or at most 12 drivers, if memory allows. Otherwise it is one actor a core."""
    start_seconds: float = Field(300, gt=0)
    """The timeout for starting an actor."""
    step_seconds: float = Field(300, gt=0)
    """A driver is dropped if its policy takes longer for one step, excluding market and model time."""
    checkpoint_days: int = Field(3, ge=0)
    """The simulated days between checkpoints, from which a stopped run continues. 0 writes none."""
    restarts: int = Field(10, ge=0)
    """How often one actor may be restarted before the run stops. A crash by a policy is not counted."""
