"""The options that name the input files and control sampling.

This module imports no table library, so that `fleet site COMMAND --help` is quick.
"""

from pathlib import Path
from typing import Literal

from pydantic import Field

from fleet.core.validation import FrozenModel
from fleet.io.options import CargoSettings, TableOptions

PlaceField = Literal["category", "lat", "lng", "name", "brand", "district", "address"]


class SamplingSettings(FrozenModel):
    """How the negative training examples are drawn."""

    radius_m: float = Field(1000, ge=200, le=20_000)
    """The maximum distance of a negative example from its site."""
    negatives: int = Field(3, ge=1, le=20)
    """The maximum number of negative examples for each site."""


class PlaceSource(TableOptions):
    """The table of places (points of interest)."""

    pois: str | None = None
    """Places: category, lat, lng, and any of name, brand, district, address. Default: the sample city."""
    columns: dict[PlaceField, str] = Field(default_factory=dict)
    """The headings of those fields in pois=, as in 'columns={category:amenity,lat:Y,lng:X}'."""


class LayerSource(PlaceSource):
    """The places, and the cargo and other tables that add features to the site model."""

    cargo: CargoSettings = CargoSettings()
    layers: tuple[str, ...] = Field((), max_length=20)
    """Tables of lat, lng and numbers such as population or rent, as in layers=[people.csv,rent.xlsx]."""


class DocumentSource(PlaceSource):
    """The places, and the documents to search."""

    documents: Path | None = None
    """A directory of .txt, .md and .pdf files, with a subdirectory for each industry."""
    encoder: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    """A BERT sentence encoder: its name on the model hub, or its directory."""
    relevant: float = Field(0.5, ge=-1, le=1)
    """The minimum cosine similarity of a relevant passage."""


class SitingSources(LayerSource, DocumentSource):
    """Every input that a siting tool can read."""
