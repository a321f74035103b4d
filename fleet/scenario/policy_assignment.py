"""Assigns a policy to each driver, and validates each policy's options."""

from collections.abc import Sequence

from fleet.core.errors import FleetError, suggest_names
from fleet.model.settings import ModelSettings
from fleet.policies.registry import find_policy
from fleet.scenario.options import PolicyChoice


def assign_policies(driver_policies: Sequence[str | None], choice: PolicyChoice) -> list[str]:
    """Replace each None in `driver_policies` with a policy name from `choice`.

    A mix is assigned by weighted round-robin, so that every prefix of the fleet has the mix's shares.
    """
    shares = choice.mix or {choice.name: 1}
    if min(shares.values()) <= 0:
        raise FleetError(f"option policy.mix: shares must be above 0 (got {min(shares.values()):g})")
    assigned_counts = dict.fromkeys(shares, 0)
    names = []
    for name in driver_policies:
        if name is None:
            name = min(shares, key=lambda policy: (assigned_counts[policy] + 0.5) / shares[policy])
            assigned_counts[name] += 1
        names.append(name)
    return names


def validate_policy_settings(
    names: Sequence[str], choice: PolicyChoice, model: ModelSettings
) -> dict[str, dict[str, object]]:
    """Return each policy's settings as JSON values, from the `policy.*` options that it declares.

    Raises:
        FleetError: No policy declares an option, a value is invalid, or a policy needs a missing model.
    """
    policy_classes = {name: find_policy(name) for name in dict.fromkeys(names)}
    known_keys = {
        key for policy_class in policy_classes.values() for key in policy_class.Settings.model_fields
    }
    for key in choice.settings.keys() - known_keys:
        hint = suggest_names(key, known_keys | {"mix"})
        raise FleetError(f"unknown option policy.{key} for {', '.join(policy_classes)}; {hint}")
    settings = {}
    for name, policy_class in policy_classes.items():
        if policy_class.needs_model:
            model.require_model(f"policy={name}")
        values = {
            key: value for key, value in choice.settings.items() if key in policy_class.Settings.model_fields
        }
        settings[name] = policy_class.Settings.validate_input(values, "option policy.").model_dump(
            mode="json"
        )
    return settings
