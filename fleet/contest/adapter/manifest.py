"""`pack.json`, which configures a packed agent.

The models here are stored schemas: their field names are the file's keys, and must not be renamed.
"""

from typing import Self

import numpy as np
from pydantic import Field

from fleet.core.validation import FrozenModel
from fleet.domain.cargo import Cargo

PACK_FILE = "pack.json"


class PackedVocabulary(FrozenModel):
    """The names of a market's categories and places. It holds no listing, volume or fare."""

    categories: tuple[str, ...]
    places: dict[str, tuple[float, float]]
    """The mean latitude and longitude of each place's pickups and drops."""

    @classmethod
    def from_cargo(cls, cargo: Cargo) -> Self:
        listings, names = cargo.listings, cargo.vocabulary.places
        codes = np.concatenate([listings["origin"], listings["destination"]])
        counts = np.bincount(codes)
        lat = np.bincount(codes, np.append(listings["pickup_lat"], listings["drop_lat"])) / counts.clip(1)
        lng = np.bincount(codes, np.append(listings["pickup_lng"], listings["drop_lng"])) / counts.clip(1)
        places = {names[code]: (round(lat[code], 2), round(lng[code], 2)) for code in np.flatnonzero(counts)}
        return cls(categories=cargo.vocabulary.categories, places=places)


class PackManifest(FrozenModel):
    """A policy's name and settings, and the facts about a run that the kit does not give an agent."""

    format: int = Field(1, ge=1, le=1)
    policy: str
    settings: dict[str, object]
    days: int
    cost_per_km: float
    seed: int
    names: PackedVocabulary
