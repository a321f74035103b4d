"""What a driver believes about the notes on listings, and about which properties its preferences refuse."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
from pydantic import TypeAdapter

from fleet.domain.notes import LIKELY_PROBABILITY, NOTE_EFFECT, NoteEstimate, Property, encode_properties

PRICED_NOTE = np.dtype([*NOTE_EFFECT.descr, ("fine_yuan", "f8")])
"""A `NoteEstimate` as kernels see it, with its expected fine under the driver's property rules.

`properties` holds the likely ones. The ledger's rules are priced by those.
"""


@dataclass(frozen=True)
class PropertyRule:
    """The belief that a preference fines each haul of a load that has any of `properties`."""

    properties: tuple[Property, ...]
    fine_yuan: float
    """The fine, multiplied by the probability that this belief is right."""

    def estimate_fine_yuan(self, estimate: NoteEstimate) -> float:
        """Return the expected fine for a load, assuming that its properties are independent."""
        return self.fine_yuan * (
            1 - math.prod(1 - estimate.properties.get(name, 0) for name in self.properties)
        )


_StoredBeliefs = tuple[dict[int, NoteEstimate], dict[int, PropertyRule]]


class NoteBeliefs:
    """Keeps a planner's PRICED_NOTE records equal to its estimates and rules.

    Args:
        records: A record for each note number, which this object updates in place.
        disclosed_notes: The true NOTE_EFFECT of each note number, if the world discloses them.

    Attributes:
        estimates: By note number. A note with no estimate is priced as harmless.
        property_rules: By index into `view.known`.
    """

    def __init__(self, records: np.ndarray, disclosed_notes: np.ndarray | None) -> None:
        self._records, self._is_disclosed = records, disclosed_notes is not None
        self.estimates: dict[int, NoteEstimate] = {}
        self.property_rules: dict[int, PropertyRule] = {}
        if disclosed_notes is not None:
            records[list(NOTE_EFFECT.names or ())] = disclosed_notes

    def is_unread(self, note: int) -> bool:
        """Return whether the note number `note` has a text whose meaning the driver does not know."""
        return note > 0 and not self._is_disclosed and note not in self.estimates

    def set_estimate(self, note: int, estimate: NoteEstimate) -> None:
        if not 0 <= note < len(self._records):
            raise ValueError(f"note={note} must be a note number from 0 to {len(self._records) - 1}")
        self.estimates[int(note)] = estimate
        likely = (
            name for name, probability in estimate.properties.items() if probability >= LIKELY_PROBABILITY
        )
        fine_yuan = sum(rule.estimate_fine_yuan(estimate) for _, rule in sorted(self.property_rules.items()))
        amounts = round(estimate.minutes), estimate.cost, estimate.cancellation
        self._records[note] = *amounts, encode_properties(likely), fine_yuan

    def set_property_rule(self, preference_index: int, rule: PropertyRule) -> None:
        self.property_rules[preference_index] = rule
        self._update_records()

    def export_state(self) -> np.ndarray:
        """Return the beliefs as the bytes of a JSON text, which keeps floating-point numbers exact."""
        return np.frombuffer(_get_adapter().dump_json((self.estimates, self.property_rules)), np.uint8)

    def import_state(self, state: np.ndarray) -> None:
        """Restore the result of `export_state` in a new object."""
        self.estimates, self.property_rules = _get_adapter().validate_json(state.tobytes())
        self._update_records()

    def _update_records(self) -> None:
        for note, estimate in self.estimates.items():
            self.set_estimate(note, estimate)


@cache
def _get_adapter() -> TypeAdapter[_StoredBeliefs]:
    return TypeAdapter(_StoredBeliefs)
