"""Builds `run.json` from a run's options and inputs, and checks cargo against it."""

import zlib
from importlib.metadata import version
from pathlib import Path

import numpy as np

from fleet.domain.cargo import Cargo
from fleet.domain.clock import Clock
from fleet.generators.region import BUILT_IN_REGION_DIRECTORY
from fleet.io.input_file import hash_file
from fleet.io.weights import hash_weights
from fleet.policies.policy_files import read_policy_files
from fleet.scenario.inputs import RunInputs
from fleet.scenario.options import Scenario
from fleet.storage.market_totals import DailyGroups
from fleet.storage.run_directory import RunDirectory
from fleet.storage.schemas import RUN_FORMAT, RunManifest, StoredImport
from sims.config.output_paths import to_absolute_location

_CHECKSUM_BLOCK_ROWS = 8192
_FORMAT_1_LISTING_BYTES = 88  # the fields up to `trucks`
_ROUNDED_FIELDS = ("pickup_lat", "pickup_lng", "drop_lat", "drop_lng", "price_yuan", "road_km")


def build_manifest(scenario: Scenario, inputs: RunInputs, parent: RunManifest | None = None) -> RunManifest:
    """Return the manifest of a run that starts now in the working directory, or of a fork of `parent`."""
    paths = {"cargo": scenario.cargo.path, "drivers": scenario.drivers.path, "roads": scenario.world.roads}
    manifest: RunManifest = {
        "format": RUN_FORMAT,
        "version": version("fleet"),
        "options": scenario.model_dump(mode="json")
        | {"days": inputs.days, "world": inputs.world.model_dump(mode="json")},
        "directory": parent["directory"] if parent else str(Path.cwd()),
        "policies": inputs.policy_settings,
        "start": str(inputs.cargo.start),
        "inputs": parent["inputs"]
        if parent
        else {
            name: {"path": to_absolute_location(path), "sha256": hash_file(path)}
            for name, path in paths.items()
            if path
        },
        "policy_files": {
            name: file.sha256 for name, file in read_policy_files(inputs.all_policy_names).items()
        },
        "mechanism_files": inputs.build_market_plan(scenario).file_hashes,
        "policy_revisions": inputs.policy_revisions,
        "imports": parent.get("imports", {}) if parent else _describe_imports(inputs),
        "distance_unit": parent.get("distance_unit", "km")
        if parent
        else _get_distance_unit(scenario, inputs),
        "listings_crc32": _compute_exact_checksum(inputs.cargo),
        "portable_listings_crc32": _compute_portable_checksum(inputs.cargo),
    }
    if weights_hash := hash_weights(scenario.model):
        manifest["model_weights_sha256"] = weights_hash
    return manifest


def is_legacy_manifest(manifest: RunManifest) -> bool:
    """Return whether release 0.1.0 wrote `manifest`."""
    return "portable_listings_crc32" not in manifest


def is_recorded_cargo(run: RunDirectory, cargo: Cargo) -> bool:
    """Return whether `cargo` has the listings that the drivers of `run` saw, on any processor.

    The caller must have verified the hash of the run's cargo file, if it has one.
    """
    manifest = run.read_manifest()
    if not is_legacy_manifest(manifest):
        return _compute_portable_checksum(cargo) == manifest["portable_listings_crc32"]
    if _compute_exact_checksum(cargo) == manifest["listings_crc32"]:
        return True
    # That checksum also differs if only the processor does, so other evidence has to decide.
    if run.contains_file("market.parquet"):
        columns = ["day", "lat", "lng", "listings", "price_yuan"]
        groups = DailyGroups.from_cargo(cargo, Clock(cargo.start, manifest["options"]["days"]))
        totals = groups.build_totals(np.empty(0, int))
        return totals.select(columns).equals(run.read_table("market", columns))
    # A hashed file or a built-in region determines the cargo, whereas a region file may have been edited.
    built_in_regions = [path.stem for path in BUILT_IN_REGION_DIRECTORY.glob("*.yaml")]
    return "cargo" in manifest["inputs"] or manifest["options"]["cargo"]["region"] in built_in_regions


def _describe_imports(inputs: RunInputs) -> dict[str, StoredImport]:
    return {
        name: {"lines": report.lines, "derived_fields": report.derived_fields}
        for name, report in inputs.import_reports.items()
        if report.lines
    }


def _get_distance_unit(scenario: Scenario, inputs: RunInputs) -> str:
    units = [
        scenario.cargo.distance_unit,
        *(report.distance_unit for report in inputs.import_reports.values()),
    ]
    return next(filter(None, units), "km")


def _compute_exact_checksum(cargo: Cargo) -> int:
    record_bytes = cargo.listings.view(np.uint8).reshape(-1, cargo.listings.itemsize)
    checksum = 0
    for first_row in range(0, len(record_bytes), _CHECKSUM_BLOCK_ROWS):
        block = record_bytes[first_row : first_row + _CHECKSUM_BLOCK_ROWS, :_FORMAT_1_LISTING_BYTES]
        checksum = zlib.crc32(block.tobytes(), checksum)
    return checksum


def _compute_portable_checksum(cargo: Cargo) -> int:
    """Checksum the listings without the low bits of floats, in which processors' trigonometry differs."""
    checksum = 0
    for first_row in range(0, len(cargo.listings), _CHECKSUM_BLOCK_ROWS):
        block = cargo.listings[first_row : first_row + _CHECKSUM_BLOCK_ROWS].copy()
        block["haul_km"] = 0  # the coordinates determine it
        for name in _ROUNDED_FIELDS:
            block[name] = np.rint(block[name] * 1e6) + 0.0  # the addition turns -0.0 into 0.0
        checksum = zlib.crc32(block.data, checksum)
    return checksum
