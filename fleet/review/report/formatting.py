"""The report's phrases in one language, and the formatting of numbers and untrusted text for Markdown."""

import math
import re
from collections.abc import Sequence
from functools import cache, reduce
from pathlib import Path

import yaml

PHRASE_DIRECTORY = Path(__file__).with_name("phrases")


class PhraseCatalog:
    """The phrases in phrases/LANGUAGE.yaml."""

    def __init__(self, language: str) -> None:
        self._phrases = _load_phrases(language)

    def format_phrase(self, key: str, default: str | None = None, **fields: object) -> str:
        """Return the phrase at the dotted `key` with `fields` filled in, or else `default`.

        Raises:
            KeyError: There is no such phrase and no `default`.
        """
        phrase = reduce(lambda section, name: section.get(name, {}), key.split("."), self._phrases)
        if not phrase and default is None:
            raise KeyError(key)
        return str(phrase).format(**fields) if phrase else str(default)

    def format_names(self, names: Sequence[str], max_count: int = 8) -> str:
        """Return the first `max_count` of `names` as code spans, with an ellipsis if there are more."""
        spans = [format_code(name) for name in names[:max_count]]
        return self.format_phrase("comma").join(spans + ["…"] * (len(names) > max_count))

    def format_interval(self, low: float, high: float) -> str:
        return self.format_phrase("span", low=format_number(low), high=format_number(high))


def format_number(value: float) -> str:
    """Return `value` with at least four significant digits and no exponent."""
    return "0" if abs(value) < 1e-12 else f"{value:,.{max(0, 3 - math.floor(math.log10(abs(value))))}f}"


def format_percent(fraction: float) -> str:
    return f"{fraction:,.1%}"


def format_p_value(value: float) -> str:
    return "p < 0.001" if value < 0.001 else f"p = {value:.3f}"


def format_code(text: str) -> str:
    """Return a name from the user's data as a code span, so that Markdown does not interpret it."""
    text = " ".join(text.split()) or "?"
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def escape_markdown(text: str) -> str:
    """Return a model's `text` on one line, with Markdown's special characters escaped."""
    return re.sub(r"[\\`*_\[\]<>#|&~!]|^[-+=]", r"\\\g<0>", " ".join(text.split()))


def format_row(*cells: object) -> str:
    """Return one row of a Markdown table."""
    return "| " + " | ".join(str(cell).replace("|", r"\|") for cell in cells) + " |"


@cache
def _load_phrases(language: str) -> dict:
    return yaml.safe_load((PHRASE_DIRECTORY / f"{language}.yaml").read_text("utf-8"))
