"""The smaller site commands: the assistant's look-up tools, the map and the sample city."""

from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import Field

from fleet.core.errors import FleetError
from fleet.core.validation import FrozenModel
from fleet.siting.options import DocumentSource
from fleet.siting.results import GeocodedLocation
from sims.commands.site import SUBCOMMANDS
from sims.commands.site.base import SAMPLE_PLACE, SiteOptions, write_results
from sims.config.options import parse_options

if TYPE_CHECKING:
    from fleet.siting.tool_result import SitingResult
    from fleet.siting.tools import SitingTools


class PlaceOptions(SiteOptions):
    """The options of a command that is about one location."""

    place: str | None = None
    """A name, which may be inexact, a geohash, or lat,lng."""

    def call_tool(self, name: str, tools: "SitingTools") -> "SitingResult":
        """Run the tool `name`. If `match` finds nothing, `resolve_place` raises an error with suggestions."""
        if name == "match":
            locations = tools.geocoder.find_locations(self._get_query())
            return tools.describe_matches(locations or [self.resolve_place(tools)])
        return tools.describe_location(name, self.resolve_place(tools))

    def resolve_place(self, tools: "SitingTools") -> GeocodedLocation:
        return tools.geocoder.resolve_location(self._get_query())

    def _get_query(self) -> str:
        """Return `place`. Only the sample city has a default."""
        if self.pois and not self.place:
            raise FleetError("give place=NAME, a geohash or lat,lng")
        return self.place or SAMPLE_PLACE


class SceneOptions(PlaceOptions):
    """The options of `fleet site scene`."""

    top: int = Field(10, ge=1, le=1000)

    def call_tool(self, name: str, tools: "SitingTools") -> "SitingResult":
        return tools.recommend_trades(self.resolve_place(tools), self.top)


class NearbyOptions(SceneOptions):
    """The options of `fleet site nearby`."""

    category: str | None = None
    radius_m: float = Field(500, gt=0, le=100_000)

    def call_tool(self, name: str, tools: "SitingTools") -> "SitingResult":
        return tools.find_nearby(self.resolve_place(tools), self.category, self.radius_m, self.top)


class DocumentSearchOptions(SiteOptions, DocumentSource):
    """The options of `fleet site search`."""

    question: str = Field("How much of its sales should a cafe spend on rent?", min_length=1, max_length=2000)
    industry: str | None = None
    """The industry whose documents are searched. Default: the one that the question names."""
    top: int = Field(3, ge=1, le=100)

    def call_tool(self, name: str, tools: "SitingTools") -> "SitingResult":
        return tools.search_documents(self.question, self.industry, self.top)


class MapOptions(PlaceOptions):
    """The options of `fleet site map`."""

    category: str | None = None
    """The category to highlight. Default: the five most frequent."""


class SampleCityOptions(FrozenModel):
    """The options of `fleet site sample`."""

    out: Path = Path("sample-city.csv")
    count: int = Field(6000, ge=100, le=5_000_000)
    seed: int = Field(0, ge=0)


def run_tool(name: str, arguments: list[str]) -> None:
    """Print the result of the tool `name`, and also write it if `out=` is given."""
    description = f"{_get_description(name)} With out=, it also writes {name}.json and any map."
    options_class = {"scene": SceneOptions, "nearby": NearbyOptions}.get(name, PlaceOptions)
    options: PlaceOptions | DocumentSearchOptions
    if name == "search":
        options = parse_options(DocumentSearchOptions, arguments, description)
    else:
        options = parse_options(options_class, arguments, description)
    directory = options.out and options.choose_directory(name)
    tools = options.create_tools(uses_places=name != "search")
    result = options.call_tool(name, tools)
    print(result.format_text())
    if directory:
        write_results(directory, [result], tools.places)


def run_map(arguments: list[str]) -> None:
    options = parse_options(MapOptions, arguments, _get_description("map"))
    directory, tools = options.choose_directory("map"), options.create_tools()
    results = [tools.draw_categories(options.category)]
    if options.place:
        results.append(tools.describe_location("geocode", options.resolve_place(tools)))
    write_results(directory, results, tools.places)


def run_sample(arguments: list[str]) -> None:
    options = parse_options(SampleCityOptions, arguments, _get_description("sample"))
    from fleet.io.writing import check_new_file, write_csv  # These load PyArrow, which slows `--help`.
    from fleet.siting.sample_city import generate_sample_city

    check_new_file(options.out, [".csv"])
    write_csv(generate_sample_city(options.count, options.seed), options.out)
    print(f"Written to {options.out}")


def _get_description(name: str) -> str:
    """Return a subcommand's summary as a sentence."""
    return f"{SUBCOMMANDS[name][0].upper()}{SUBCOMMANDS[name][1:]}."
