"""Recommend the best geohash-7 cells for a category or a brand, with addresses and reasons.

Writes recommend.json, map.html and the trained site-model.json.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Self

from pydantic import Field, model_validator

from fleet.siting.options import LayerSource, SamplingSettings
from sims.commands.site.base import SAMPLE_CATEGORY, SiteOptions, write_results
from sims.config.options import parse_options

if TYPE_CHECKING:
    from fleet.siting.places import PlaceTable
    from fleet.siting.targets import SiteTarget


class TargetOptions(SiteOptions, LayerSource):
    """The options that define a site model, which `recommend` and `evaluate` share."""

    category: str | None = None
    """The category as the table spells it, or a common Chinese or English word for it."""
    brand: str | None = None
    borrow: bool = True
    """Whether a brand with under 100 sites also learns from similar brands."""
    sampling: SamplingSettings = SamplingSettings()

    def build_target(self, places: "PlaceTable") -> "SiteTarget":
        """Return the category or the brand. Only the sample city has a default."""
        from fleet.siting.targets import SiteTarget  # optional extra

        category = self.category or (None if self.pois or self.brand else SAMPLE_CATEGORY)
        return SiteTarget.from_options(places, category, self.brand, self.borrow)


class RecommendOptions(TargetOptions):
    """The options of `fleet site recommend`."""

    region: str | None = None
    """A district, a city, a geohash, or the 2 km around a place or lat,lng. Default: the whole table."""
    within_km: float | None = Field(None, gt=0)
    """Makes the region a circle of this radius."""
    top: int = Field(10, ge=1, le=1000)
    spacing_m: float = Field(500, ge=0)
    """The minimum distance between results, and from a brand's existing sites."""
    trained: Path | None = None
    """The output directory of an earlier recommend, whose model is used instead of training one."""

    @model_validator(mode="after")
    def _reject_conflicts(self) -> Self:
        if self.within_km and not self.region:
            raise ValueError(f"within_km={self.within_km:g} needs region= as its centre")
        if self.trained and (fixed := {"category", "brand", "borrow", "sampling"} & self.model_fields_set):
            raise ValueError(f"{min(fixed)} is fixed by the model in trained={self.trained}; leave it out")
        return self


def run_recommend(arguments: list[str]) -> None:
    options = parse_options(RecommendOptions, arguments, __doc__)
    directory, tools = options.choose_directory("recommend"), options.create_tools()
    from fleet.siting.recommend import train_site_model  # optional extra
    from fleet.siting.site_model import SiteModel

    places = tools.places
    location = tools.geocoder.resolve_location(options.region) if options.region else None
    if options.trained:
        model = SiteModel.from_path(options.trained)
    else:
        target = options.build_target(places)
        model = train_site_model(places, target, tools.layers, options.sampling, options.seed)
    result = tools.recommend_sites(model, location, options.within_km, options.top, options.spacing_m)
    print(result.format_text())
    write_results(directory, [result], places)
    model.write_model(directory)
