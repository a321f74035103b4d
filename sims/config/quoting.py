"""Writes a value in Hydra's override grammar, so that Hydra reads back exactly that value."""

import json
import os
import re

import yaml
from hydra.core.override_parser.types import Quote, QuotedString
from pydantic import JsonValue

_PLAIN_KEY = re.compile(r"[\w./-]+", re.ASCII)
_PLAIN_TEXT = re.compile(r"[\w./:-]+", re.ASCII)
_NON_TEXT_TOKEN = re.compile(r"null|true|false|-?(inf|nan|[\d_.]+(e-?[\d_]+)?)", re.IGNORECASE)
_LOSSLESS_SCALAR = re.compile(r"true|false|0|-?[1-9]\d{0,15}|-?(0|[1-9]\d{0,6})\.(0|\d{0,3}[1-9])", re.ASCII)
"""Matches the booleans and the numbers that `format_scalar` turns back into the same text."""


def quote_value(value: JsonValue) -> str:
    """Format `value` for an override. Text is quoted if Hydra would reject it or change its type."""
    if isinstance(value, list):
        return f"[{','.join(map(quote_value, value))}]"
    if isinstance(value, dict):
        if all(_is_plain(_PLAIN_KEY, str(key)) for key in value):
            return "{" + ",".join(f"{key}:{quote_value(item)}" for key, item in value.items()) + "}"
        # The grammar has no quotes for a key, so OmegaConf builds this mapping from YAML.
        text = yaml.safe_dump(value, default_style='"', allow_unicode=True, sort_keys=False).rstrip()
        return "${oc.create:'" + text.replace("'", r"\x27").replace("}", r"\x7d") + "'}"
    if not isinstance(value, str):
        return json.dumps(value, default=str)
    if "${" in value and os.path.lexists(value):
        value = value.replace("${", r"\${")
    return value if _is_plain(_PLAIN_TEXT, value) else QuotedString(value, Quote.single).with_quotes()


def is_lossless_scalar(text: str) -> bool:
    """Return whether `text` is a number or a boolean that can be left unquoted, and recovered later."""
    return bool(_LOSSLESS_SCALAR.fullmatch(text))


def format_scalar(value: object) -> str:
    """Return a number or a boolean as it is typed."""
    return str(value).lower() if isinstance(value, bool) else str(value)


def _is_plain(pattern: re.Pattern[str], text: str) -> bool:
    return bool(pattern.fullmatch(text)) and not _NON_TEXT_TOKEN.fullmatch(text)
