"""Reads an option's value as it was typed, which Hydra's grammar cannot do for many file and place names."""

import re
from pathlib import Path
from typing import get_args, get_origin

import yaml
from pydantic import BaseModel, JsonValue

from fleet.core.errors import FleetError
from fleet.scenario.option_fields import list_fields

_QUOTED_TEXT_OR_MAPPING_KEY = re.compile(r""""[^"]*"|'[^']*'|(?P<key>[{,][^:,{}"']*:)""")


def parse_value(options_class: type[BaseModel], key: str, text: str) -> JsonValue:
    """Parse null, quoted text, a list or a mapping. Pydantic later converts any other text.

    The scalars in a container stay text as well, unless the option's type is JSON.
    """
    fields = list_fields(options_class)
    annotation = fields[key].annotation if key in fields else None
    if text == "null":
        return None
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        return text[1:-1]
    is_json = is_json_option(options_class, key)
    if is_text_type(annotation) or not (is_json or text[:1] + text[-1:] in ("[]", "{}")):
        return text
    # YAML needs a space after a key's colon. Later colons belong to the value, as in a URL.
    spaced_text = _QUOTED_TEXT_OR_MAPPING_KEY.sub(lambda match: match[0] + " " * bool(match["key"]), text)
    try:
        return yaml.load(
            spaced_text if text[:1] == "{" else text, yaml.SafeLoader if is_json else yaml.BaseLoader
        )
    except yaml.YAMLError:
        raise FleetError(f"option {key}: cannot parse {text!r} as a list or a mapping") from None


def is_text_type(annotation: object) -> bool:
    """Return whether an option of this type is a string or a path, and not a container of them."""
    is_container = get_origin(annotation) in (tuple, list, dict)
    return not is_container and not {str, Path}.isdisjoint((annotation, *get_args(annotation)))


def is_json_option(options_class: type[BaseModel], key: str) -> bool:
    """Return whether `key` is an option that holds arbitrary JSON, or a key inside one."""
    return any(
        "JsonValue" in str(field.annotation)
        for name, field in list_fields(options_class).items()
        if f"{key}.".startswith(f"{name}.")
    )
