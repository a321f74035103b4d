"""Formats the options of a command for `--help`."""

from pydantic import BaseModel

from fleet.scenario.option_fields import get_section_class, list_fields, list_group_choices


def format_help(options_class: type[BaseModel]) -> str:
    """List each option with its default and its docstring, under the choices of its config group."""
    lines = []
    for key, field in list_fields(options_class).items():
        if not get_section_class(field):
            default = "..." if field.is_required() else field.get_default(call_default_factory=True)
            description = " ".join((field.description or "").split())
            lines.append(f"  {f'{key}={_format_default(default)}':<38} {description}".rstrip())
        elif choices := list_group_choices(key):
            lines.append(f"\n  {key}={'|'.join(choices)}")
    return "\n".join(lines)


def _format_default(value: object) -> str:
    """Format `value` as it would be typed on the command line."""
    if isinstance(value, tuple | list):
        return f"[{','.join(map(_format_default, value))}]"
    if value is None:
        return "null"
    return str(value).lower() if isinstance(value, bool) else str(value)
