"""The Pydantic base class for external input: options, file records and rules."""

from typing import Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from fleet.core.errors import FleetError

ONE_OR_MANY = BeforeValidator(lambda value: (value,) if isinstance(value, str | int) else value)
"""In `Annotated[tuple[...], ONE_OR_MANY]`, lets a single value stand for a list of one."""


class FrozenModel(BaseModel):
    """An immutable model that rejects unknown fields and NaN. A field's docstring is its `--help` text."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True, defer_build=True
    )

    @classmethod
    def validate_input(cls, data: object, error_prefix: str = "") -> Self:
        """Return `data` as an instance of this model.

        Raises:
            FleetError: `data` is invalid. The message is `error_prefix` and the first invalid field.
        """
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            raise FleetError(error_prefix + format_validation_error(error)) from None


def format_validation_error(error: ValidationError) -> str:
    """Return one line that names the first invalid field, the reason and the value."""
    details = error.errors()[0]
    field = ".".join(map(str, details["loc"]))
    if details["type"] == "missing":
        return f"{field} is required"
    if details["type"] == "extra_forbidden":
        return f"{field} is unknown"
    message = details["msg"].removeprefix("Value error, ")
    if not isinstance(details["input"], dict | list):
        message += f" (got {details['input']!r:.80})"
    return f"{field}: {message}" if field else message
