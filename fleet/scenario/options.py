"""The options of `fleet run`. Their names are public, and are stored in `run.json`."""

from datetime import date

from pydantic import ConfigDict, Field, model_validator

from fleet.core import limits
from fleet.core.validation import FrozenModel
from fleet.domain.world_settings import WorldSettings
from fleet.io.options import CargoSettings, DriverSettings
from fleet.market.intervention_settings import InterventionSettings
from fleet.market.settings import PlatformSettings, ShipperSettings, SupplySettings
from fleet.model.settings import ModelSettings
from fleet.scenario.engine_settings import EngineSettings

_AGENT_TOKEN_LIMITS = {"prompt_tokens": 3000, "tokens_per_day": 60_000}


class PolicyChoice(FrozenModel):
    """The `policy` options. Any key but `name` and `mix` is validated by the policy's own `Settings`."""

    model_config = ConfigDict(extra="allow")

    name: str = "planner"
    """Set by `policy=`: a built-in policy, or your own as FILE.py or MODULE:CLASS."""
    mix: dict[str, float] = Field(default_factory=dict)
    """Shares of the fleet by policy, as in {greedy:1,planner:3}. A driver's own `policy` overrides it."""

    @property
    def settings(self) -> dict[str, object]:
        return dict(self.model_extra or {})


class Scenario(FrozenModel):
    """Every option of one run."""

    days: int | None = Field(None, ge=1, le=limits.MAX_DAYS)
    """The length of the run. By default it is 31, or the cargo file's own span if that is shorter."""
    start: date | None = None
    """The first day. By default it is the cargo file's first busy day."""
    seed: int = Field(0, ge=0, lt=2**32)
    """Seeds the generators, ties between claims, and the policies' random draws."""
    out: str | None = None
    """A new directory or URI for the run. By default it is under outputs/."""
    cargo: CargoSettings = CargoSettings()
    drivers: DriverSettings = DriverSettings()
    world: WorldSettings = WorldSettings()
    policy: PolicyChoice = PolicyChoice()
    model: ModelSettings = ModelSettings()
    engine: EngineSettings = EngineSettings()
    platform: PlatformSettings = PlatformSettings()
    shippers: ShipperSettings = ShipperSettings()
    supply: SupplySettings = SupplySettings()
    intervention: InterventionSettings = InterventionSettings()

    @model_validator(mode="before")
    @classmethod
    def _apply_agent_defaults(cls, options: object) -> object:
        """Raise the default token limits for `policy=agent`, which makes several long calls in each step."""
        if isinstance(options, dict) and isinstance(policy := options.get("policy"), dict):
            mix, model = policy.get("mix"), options.get("model")
            names = mix if mix and isinstance(mix, dict) else [policy.get("name")]
            if "agent" in names and isinstance(model, dict):
                return options | {"model": _AGENT_TOKEN_LIMITS | model}
        return options
