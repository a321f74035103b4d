"""Reading and writing region files, which hold the parameters of the market generator as YAML."""

import yaml

from fleet.core.errors import FleetError, suggest_names
from fleet.generators.region import BUILT_IN_REGION_DIRECTORY, MarketRegion
from fleet.io.input_file import InputFile
from fleet.io.writing import open_new_file
from fleet.io.yaml_files import load_yaml_document


def load_region(name: str) -> MarketRegion:
    """Return the built-in region `name`, or else the region in the file at that path.

    Raises:
        FleetError: There is no such region, or the file is invalid.
    """
    built_in_paths = {path.stem: path for path in BUILT_IN_REGION_DIRECTORY.glob("*.yaml")}
    if name in built_in_paths:
        return MarketRegion.validate_input(yaml.load(built_in_paths[name].read_bytes(), yaml.CSafeLoader))
    if "." not in name:
        hint = f"{suggest_names(name, built_in_paths)}, or name a fitted .yaml file"
        raise FleetError(f"unknown cargo.region={name}; {hint}")
    document, _ = load_yaml_document(InputFile(name, option_prefix="cargo."))
    region = MarketRegion.validate_input(document, f"{name}: ")
    pickups, drops = zip(*((place.pickups, place.drops) for place in region.places), strict=True)
    weights = {"by_hour": region.by_hour, "by_weekday": region.by_weekday, "pickups": pickups, "drops": drops}
    for field, values in weights.items():
        if not any(values):
            raise FleetError(f"{name}: {field} are all zero")
    return region


def write_region(region: MarketRegion, path: str) -> None:
    """Write `region` to a new YAML file."""
    document = region.model_dump(exclude_none=True)
    text = yaml.safe_dump(document, allow_unicode=True, sort_keys=False, default_flow_style=None, width=200)
    with open_new_file(path) as stream:
        stream.write(text.encode())
