"""The options of `fleet fork`."""

from typing import Self

from pydantic import ModelWrapValidatorHandler, model_validator

from fleet.scenario.options import Scenario


class ForkOptions(Scenario):
    """A parent, a time, and the options that change then. Only `changes` has the options of a scenario."""

    run: str
    """The directory of a finished run."""
    at: str
    """A simulated date or time, such as 2026-03-10T14:00, or a minute of the run."""
    driver_ids: tuple[str, ...] = ()
    """The drivers that take the new policy, as in [D0001,D0007]. By default all do."""
    _changes: dict[str, object]

    @model_validator(mode="wrap")
    @classmethod
    def _separate_changes(cls, data: dict[str, object], handler: ModelWrapValidatorHandler[Self]) -> Self:
        """Set the changes aside, as they are valid only together with the parent's options."""
        changes = {key: value for key, value in data.items() if key in Scenario.model_fields and key != "out"}
        options = handler({key: value for key, value in data.items() if key not in changes})
        options._changes = changes
        return options

    @property
    def changes(self) -> dict[str, object]:
        """The options that were given, by section, and `out`."""
        return self._changes | {"out": self.out}


OPTIONS_BY_COMMAND: dict[str, type[Scenario]] = {"run": Scenario, "fork": ForkOptions}
"""The commands that can be swept."""
