"""Pack a policy as an agent/ directory for the contest's kit.

The kit gives an agent neither the number of days nor the cost per kilometre, so both are packed. From the
cargo, only the names of categories and places are packed.
"""

from pathlib import Path

from pydantic import Field

from fleet.core.errors import FleetError
from fleet.core.limits import MAX_DAYS
from fleet.core.validation import FrozenModel
from fleet.io.options import CargoSettings
from fleet.policies.registry import list_built_in_policies
from fleet.scenario.options import PolicyChoice
from sims.config.options import parse_options
from sims.config.output_paths import choose_output_directory


class PackOptions(FrozenModel):
    """The options of `fleet pack`."""

    out: Path | None = None
    """A new directory, in which agent/ is created. The default is under outputs/."""
    days: int = Field(31, ge=1, le=MAX_DAYS)
    """The number of days that the contest will score."""
    cost_per_km: float = Field(1.5, ge=0)
    """The running cost in yuan that the policy assumes."""
    seed: int = Field(0, ge=0, lt=2**32)
    """The seed of the policy's random draws, and of a generated market."""
    policy: PolicyChoice = PolicyChoice()
    cargo: CargoSettings = CargoSettings()


def main(arguments: list[str]) -> int:
    """Validate the policy and its settings, and write the agent."""
    options = parse_options(PackOptions, arguments, __doc__, "pack")
    from fleet.contest.adapter.manifest import PackedVocabulary, PackManifest  # slow, and unused by --help
    from fleet.contest.adapter.view import CONTEST_MODEL_SETTINGS
    from fleet.contest.packing import write_agent
    from fleet.io.sources import load_cargo
    from fleet.scenario.policy_assignment import validate_policy_settings

    agent_directory, policy_name = choose_output_directory(options.out, "pack") / "agent", options.policy.name
    packable_names = [name for name in list_built_in_policies() if name != "contest"]
    if policy_name not in packable_names or options.policy.mix:
        raise FleetError(f"option policy must be one of {', '.join(packable_names)}, without policy.mix")
    settings = validate_policy_settings([policy_name], options.policy, CONTEST_MODEL_SETTINGS)[policy_name]
    if settings.get("history"):
        raise FleetError(f"policy.history={settings['history']} is a local directory, so it cannot be packed")
    names = PackedVocabulary.from_cargo(load_cargo(options.cargo, None, 31, options.seed))
    run_fields = options.model_dump(include={"days", "cost_per_km", "seed"})
    manifest = PackManifest(policy=policy_name, settings=settings, names=names, **run_fields)
    write_agent(manifest, agent_directory)
    print(f"policy={policy_name} for {options.days} days written to {agent_directory}")
    return 0
