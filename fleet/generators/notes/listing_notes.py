"""Giving listings notes with hidden effects. docs/notes.md states the assumptions."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from fleet.domain.cargo import OPTIONAL_CARGO_SCHEMA, Cargo
from fleet.domain.notes import NoteEffect
from fleet.generators.market import generate_cargo
from fleet.generators.notes.pool import GeneratedNote, compute_note_weights
from fleet.generators.region import MarketRegion
from fleet.market.listing_draws import draw_uniform, hash_cargo_ids

PRICED_SHARE = 0.5
"""The share of a note's cost, and of the fare that its minutes would earn, which the shipper adds."""
PROPERTY_PREMIUM = 0.15
"""What the shipper of a load with any property adds, as a share of the mean fare."""
_SAMPLE_SIZE, _SAMPLE_START = 2000, date(2026, 3, 2)


class FareScale(NamedTuple):
    """The size of a market's fares, from which the amounts of its notes follow."""

    mean_fare: float
    fare_per_minute: float
    """The fare for each minute of a haul."""

    @classmethod
    def from_cargo(cls, cargo: Cargo) -> Self:
        mean_fare = float(cargo.listings["price_yuan"].mean())
        return cls(mean_fare, mean_fare / max(float(cargo.listings["haul_minutes"].mean()), 1))

    @classmethod
    def from_region(cls, region: MarketRegion) -> Self:
        """Measure a fixed sample, so that the result depends on no run's seed, dates or volume."""
        sampled_region = region.model_copy(update={"per_day": _SAMPLE_SIZE / 7})
        return cls.from_cargo(generate_cargo(sampled_region, _SAMPLE_START, days=7, seed=0))

    def compute_premium(self, effect: NoteEffect) -> float:
        """Return what a shipper adds to the fare of a load that has `effect`."""
        premium = PRICED_SHARE * (effect.cost + effect.minutes * self.fare_per_minute)
        return float(f"{premium + PROPERTY_PREMIUM * self.mean_fare * bool(effect.properties):.2g}")


def add_notes(
    cargo: Cargo, pool: Sequence[GeneratedNote], share: float, seed: int, fare_scale: FareScale | None
) -> Cargo:
    """Return `cargo` with the columns of notes and of their effects.

    Args:
        cargo: A market with no notes.
        pool: The notes to draw from.
        share: The probability that a listing has a note. A higher share only adds notes.
        seed: With a listing's id, it determines the listing's note.
        fare_scale: If it is given, shippers price a part of each effect into the fare.
    """
    id_hashes, cumulative_weights = hash_cargo_ids(cargo), np.cumsum(compute_note_weights(pool))
    draws = draw_uniform(id_hashes, seed, "note text") * cumulative_weights[-1]
    has_note = draw_uniform(id_hashes, seed, "has note") < share
    choices = (np.searchsorted(cumulative_weights, draws) + 1) * has_note
    effects = [NoteEffect(), *(note.effect for note in pool)]
    values_by_column = {
        "notes": ["", *(note.text for note in pool)],
        "note_minutes": [effect.minutes for effect in effects],
        "note_cost": [effect.cost for effect in effects],
        "note_cancellation": [effect.cancellation for effect in effects],
        "note_properties": [",".join(effect.properties) for effect in effects],
    }
    table = cargo.table
    for name, values in values_by_column.items():
        # The cast numbers the texts in order of first use, as in a file, so a number reveals no effect.
        field = OPTIONAL_CARGO_SCHEMA.field(name)
        table = table.append_column(field, pa.array(values).take(choices).cast(field.type))
    if fare_scale:
        premiums = np.array(list(map(fare_scale.compute_premium, effects)))
        fares = (table["price_yuan"].to_numpy() + premiums[choices]).round(2)
        table = table.set_column(table.column_names.index("price_yuan"), "price_yuan", pa.array(fares))
    return Cargo.from_table(table, cargo.start)
