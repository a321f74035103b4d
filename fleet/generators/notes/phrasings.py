"""The phrasings of notes and of preferences that need judgement, each with its true effect."""

import csv
import re
import zlib
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from random import Random
from typing import Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, field_validator, model_validator

from fleet.core.validation import FrozenModel
from fleet.domain.notes import NoteEffect, Property, decode_properties, encode_properties

Split = Literal["train", "validation", "test"]

PHRASING_DIRECTORY = Path(__file__).parent
SLOT_HOURS = range(2, 9)
SLOT_MINUTES = range(30, 151, 10)
DEFAULT_AMOUNTS = (30, 40, 50, 60, 80, 100, 120, 150, 180, 200, 250, 300)
_VALIDATION_MODULUS = 8
_SLOT = re.compile(r"\{(\w*)\}")


class Phrasing(FrozenModel):
    """One row of a phrasings file. An effect of `slot` is the value that fills the text's slot."""

    kind: Literal["note", "preference"]
    family: str
    """One idiom or construction. All of its rows are in the same split."""
    language: Literal["zh", "en"]
    text: str
    """It has at most one slot: {hours}, {minutes} or {amount}."""
    minutes: NonNegativeInt | Literal["slot"] = 0
    cost: NonNegativeFloat | Literal["slot"] = 0
    cancellation: float = Field(0, ge=0, le=100)
    """In percent."""
    properties: tuple[Property, ...] = ()
    """Those of the load, or for a preference, those that the driver refuses."""

    @field_validator("properties", mode="before")
    @classmethod
    def _split_properties(cls, names: object) -> object:
        return [name.strip() for name in names.split(",")] if isinstance(names, str) else names

    @model_validator(mode="after")
    def _validate_slot(self) -> Self:
        if _SLOT.findall(self.text) not in ([], ["hours"], ["minutes"], ["amount"]):
            raise ValueError(f"text={self.text!r} may have one slot: {{hours}}, {{minutes}} or {{amount}}")
        if self.minutes == "slot" and self.slot not in ("hours", "minutes"):
            raise ValueError(f"minutes=slot needs {{hours}} or {{minutes}} in text={self.text!r}")
        if self.cost == "slot" and self.slot != "amount":
            raise ValueError(f"cost=slot needs {{amount}} in text={self.text!r}")
        return self

    @property
    def slot(self) -> str | None:
        return match[1] if (match := _SLOT.search(self.text)) else None

    @property
    def is_harmless(self) -> bool:
        return not (self.minutes or self.cost or self.cancellation or self.properties)

    def render_text(self, rng: Random, amounts: Sequence[int] = DEFAULT_AMOUNTS) -> tuple[str, NoteEffect]:
        """Fill the slot with a random number, one of `amounts` for money. Return the text and its effect."""
        slot_values = {"hours": SLOT_HOURS, "minutes": SLOT_MINUTES, "amount": amounts}
        value = rng.choice(slot_values[self.slot]) if self.slot else 0
        return _SLOT.sub(str(value), self.text), NoteEffect(
            value * (60 if self.slot == "hours" else 1) if self.minutes == "slot" else self.minutes,
            float(value if self.cost == "slot" else self.cost),
            self.cancellation / 100,
            decode_properties(encode_properties(self.properties)),
        )


def load_phrasings(split: Split) -> tuple[Phrasing, ...]:
    """Return the built-in phrasings of `split`. `validation` is an eighth of the families of train.tsv."""
    if split == "test":
        return read_phrasings(PHRASING_DIRECTORY / "test.tsv")
    return tuple(
        phrasing
        for phrasing in read_phrasings(PHRASING_DIRECTORY / "train.tsv")
        if (zlib.crc32(phrasing.family.encode()) % _VALIDATION_MODULUS == 0) == (split == "validation")
    )


@cache
def read_phrasings(path: Path) -> tuple[Phrasing, ...]:
    """Read a tab-separated file whose headings are the fields of `Phrasing`.

    Raises:
        FleetError: A row is invalid.
    """
    with path.open(encoding="utf-8", newline="") as file:
        rows = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        return tuple(
            Phrasing.validate_input(
                {name: cell for name, cell in row.items() if cell}, f"{path.name}, line {rows.line_num}: "
            )
            for row in rows
        )
