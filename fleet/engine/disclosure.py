"""What `world.notes=disclosed` tells the drivers: each note's true effect, and their true property rules."""

from dataclasses import replace

import numpy as np

from fleet.domain.notes import LIKELY_PROBABILITY, NOTE_EFFECT, PROPERTIES
from fleet.preferences.rule_sets import ParsedPreference


def average_note_effects(effects: np.ndarray, note_numbers: np.ndarray, note_count: int) -> np.ndarray:
    """Return a NOTE_EFFECT for each note number: the mean of the `effects` of the listings that have it.

    That is exact if equal texts have equal effects, as generated ones do.
    """
    listing_counts = np.bincount(note_numbers, minlength=note_count).clip(1)

    def average_by_note(values: np.ndarray) -> np.ndarray:
        return np.bincount(note_numbers, values, note_count) / listing_counts

    means = np.zeros(note_count, NOTE_EFFECT)
    means["minutes"] = average_by_note(effects["minutes"]).round()
    for name in ("cost_yuan", "cancellation"):
        means[name] = average_by_note(effects[name]).round(6)
    for bit in range(len(PROPERTIES)):
        means["properties"] += (1 << bit) * (
            average_by_note(effects["properties"] >> bit & 1) >= LIKELY_PROBABILITY
        )
    return means


def disclose_property_rules(preference: ParsedPreference) -> ParsedPreference:
    """Return `preference` with its true rules as its reading, if any of them depends on properties."""
    rules = preference.ground_truth.rules
    if any(orders and orders.properties for rule in rules for orders in (rule.counted_orders, rule.after)):
        return replace(preference, parsed=preference.ground_truth)
    return preference
