"""The options that a Pydantic model declares: their dotted keys, types, defaults and help text."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from fleet.core.errors import FleetError, suggest_names

CONFIG_DIRECTORY = Path(__file__).parents[2] / "conf"


@cache
def list_fields(options_class: type[BaseModel]) -> dict[str, FieldInfo]:
    """Return every field by its dotted key: first the plain options, then each section and its fields."""
    return dict(_iterate_fields(options_class))


def get_section_class(field: FieldInfo | None) -> type[BaseModel] | None:
    """Return the model of a field that holds nested options, or None for any other field."""
    annotation = field.annotation if field else None
    return annotation if isinstance(annotation, type) and issubclass(annotation, BaseModel) else None


def find_field(options_class: type[BaseModel], key: str) -> FieldInfo:
    """Return the field of the option `key`, or else that of the mapping or the open section that holds it.

    Raises:
        FleetError: There is no such option.
    """
    fields, parent_key = list_fields(options_class), key
    while parent_key and parent_key not in fields:
        parent_key = parent_key.rpartition(".")[0]
    section_class = get_section_class(fields.get(parent_key)) if parent_key != key else None
    if not parent_key or (section_class and section_class.model_config.get("extra") != "allow"):
        raise FleetError(f"unknown option {key}; {suggest_names(key, fields)}")
    return fields[parent_key]


def list_group_choices(group: str) -> list[str]:
    """Return the names of the files in the config group conf/`group`, or nothing if it does not exist."""
    return sorted(path.stem for path in (CONFIG_DIRECTORY / group).glob("*.yaml"))


def _iterate_fields(options_class: type[BaseModel], prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
    fields = options_class.model_fields
    for name in sorted(fields, key=lambda name: bool(get_section_class(fields[name]))):
        yield prefix + name, fields[name]
        if section_class := get_section_class(fields[name]):
            yield from _iterate_fields(section_class, f"{prefix}{name}.")
