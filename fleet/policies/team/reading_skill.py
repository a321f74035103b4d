"""Measures how far a model's readings can be trusted, from a quiz and then from the driver's hauls."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from statistics import fmean

from fleet.domain.notes import NoteEffect, NoteEstimate

_COMPONENTS = tuple(component.name for component in fields(NoteEffect))
_OBSERVABLE_COMPONENTS = ("minutes", "cost", "properties")
"""One haul shows these exactly, but says little about a probability of cancellation."""
_QUIZ_WEIGHT_HAULS = 4
"""The quiz counts as much as this many hauls."""
_CHANCE_SCORE, _FULL_TRUST_SCORE = 0.25, 0.7
"""A reading's weight rises from 0 to 1 between these scores. Guessing seldom exceeds the first."""


@dataclass
class ReadingSkill:
    """A score from 0 to 1 for each component of a `NoteEffect`, as a running mean."""

    scores: dict[str, float] = field(default_factory=dict)
    """Empty before the quiz."""
    sample_counts: dict[str, int] = field(default_factory=dict)

    def record_quiz(self, results: Sequence[tuple[NoteEffect, NoteEffect]]) -> None:
        """Set the scores from (reading, true effect) pairs.

        A component has few questions, so its score counts only if the mean score is above chance.
        """
        scores = {name: measure_informedness(results, name) for name in _COMPONENTS}
        has_skill = fmean(scores.values()) > _CHANCE_SCORE
        self.scores = {name: max(score, 0.0) * has_skill for name, score in scores.items()}
        self.sample_counts = dict.fromkeys(_COMPONENTS, _QUIZ_WEIGHT_HAULS)

    def record_haul(self, reading: NoteEffect, actual: NoteEffect) -> None:
        """Score each effect that `reading` predicted.

        Missed effects are not scored. Drivers prefer loads that are read as harmless, so their hauls
        overstate the rate of misses, and a miss says nothing against the effects that are predicted.
        """
        for name in _OBSERVABLE_COMPONENTS:
            if getattr(reading, name):
                self.sample_counts[name] += 1
                error = _is_confirmed(reading, actual, name) - self.scores[name]
                self.scores[name] += error / self.sample_counts[name]

    def get_weights(self) -> list[float]:
        """Return the weight of each component, in the order of the fields of `NoteEffect`."""
        return [convert_to_weight(self.scores[name]) for name in _COMPONENTS]

    def weight_reading(self, reading: NoteEffect) -> NoteEstimate:
        """Return the expected effect of a note that the model reads as `reading`."""
        minutes_weight, cost_weight, cancellation_weight, property_weight = self.get_weights()
        return NoteEstimate(
            reading.minutes * minutes_weight,
            reading.cost * cost_weight,
            reading.cancellation * cancellation_weight,
            dict.fromkeys(reading.properties, property_weight),
        )


def measure_informedness(results: Iterable[tuple[NoteEffect, NoteEffect]], component: str) -> float:
    """Return the rate of hits less that of false alarms (Youden's J) in (reading, true effect) pairs.

    It is 1 for a perfect reader, and at most 0 on average for one that ignores the text.
    """
    hits, false_alarms = [], []
    for reading, actual in results:
        if getattr(actual, component):
            hits.append(_is_confirmed(reading, actual, component))
        else:
            false_alarms.append(bool(getattr(reading, component)))
    return fmean(hits) - fmean(false_alarms)


def convert_to_weight(score: float) -> float:
    """Return the weight, from 0 to 1, of the readings of a model that has `score`."""
    return min(max((score - _CHANCE_SCORE) / (_FULL_TRUST_SCORE - _CHANCE_SCORE), 0.0), 1.0)


def _is_confirmed(reading: NoteEffect, actual: NoteEffect, component: str) -> bool:
    """Return whether at least half of the properties are real, or an amount is within a factor of 2."""
    if component == "properties":
        predicted = set(reading.properties)
        return 0 < len(predicted) <= 2 * len(predicted.intersection(actual.properties))
    predicted_amount, actual_amount = getattr(reading, component), getattr(actual, component)
    return bool(0 < predicted_amount / 2 <= actual_amount <= 2 * predicted_amount)
