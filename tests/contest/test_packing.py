"""`fleet pack` writes a self-contained agent that decides as the packed policy does."""

import json
import re
import subprocess
import sys
from importlib.metadata import packages_distributions
from pathlib import Path
from types import SimpleNamespace

import pytest

from fleet.contest.adapter.service import PackedPolicyService
from fleet.domain.clock import DAY_MINUTES
from fleet.model.scripted import choose_first_allowed
from fleet.model.stand_in import run_mock_server
from fleet.storage.run_directory import RunDirectory
from sims.cli import main

RUN_DAYS = 5
NIGHT_CURFEW = {"content": "每天23点到次日6点不接单、不空驶", "penalty_amount": 500}
BAN_FROM_DAY_THREE = {"content": "不接建材", "penalty_amount": 900, "start_time": "2026-03-03 00:00:00"}
PACKED_POLICY = "policy=contest", "policy.path=packed"

LIST_IMPORTS_SCRIPT = """
import builtins, json, sys

sys.path.insert(0, "packed/agent/library")
imported_packages, original_import = set(), builtins.__import__

def record_import(name, globals=None, *arguments, **keywords):
    if (globals or {}).get("__name__", "").startswith("fleet."):
        imported_packages.add(name.partition(".")[0])
    return original_import(name, globals, *arguments, **keywords)

builtins.__import__ = record_import
import fleet.contest.adapter.service
from fleet.policies.registry import find_policy, list_built_in_policies

for name in list_built_in_policies():
    find_policy(name)
files = [module.__file__ for name, module in sys.modules.items() if name.partition(".")[0] == "fleet"]
print(json.dumps({"packages": sorted(imported_packages - sys.stdlib_module_names), "files": files}))
"""
"""Imports the adapter and every policy from the packed library, and prints what the library imported."""


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def pack_policy(*options):
    assert main(["pack", "out=packed", *options]) == 0


def run_one_driver(output_directory, *options, lat=23.1, lng=113.3):
    """Run one driver with two preferences in the contest's world, and return the summary."""
    driver = {"driver_id": "D1", "lat": lat, "lng": lng, "preferences": [NIGHT_CURFEW, BAN_FROM_DAY_THREE]}
    Path("drivers.json").write_text(json.dumps([driver]))
    scenario = f"days={RUN_DAYS}", "cargo.per_day=4000", "world=contest", "drivers.path=drivers.json"
    assert main(["run", f"out={output_directory}", "engine=inline", *scenario, *options]) == 0
    return RunDirectory(output_directory).read_summary()


def test_packed_planner_has_same_digest_as_planner():
    expected = run_one_driver("native", "policy=planner")
    pack_policy(f"days={RUN_DAYS}")
    actual = run_one_driver("adapted", *PACKED_POLICY)
    assert expected["orders"] > 4
    assert (actual["digest"], actual["fines"]) == (expected["digest"], expected["fines"])


def test_pack_contains_every_module_and_requirement_that_it_imports():
    pack_policy("policy=greedy", "cargo.per_day=100")
    process = subprocess.run([sys.executable, "-c", LIST_IMPORTS_SCRIPT], capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    imports = json.loads(process.stdout)
    assert [file for file in imports["files"] if "packed/agent/library/" not in file] == []
    requirements = set(
        re.findall(r"^[\w-]+", Path("packed/agent/requirements.txt").read_text(), re.MULTILINE)
    )
    distributions = packages_distributions()
    packages = set(imports["packages"]) - {"fleet", "pydantic_core"}  # pydantic requires pydantic_core
    assert "numpy" in packages
    assert {distributions.get(package, [package])[0].lower() for package in packages} <= requirements


@pytest.mark.slow
def test_packed_planner_handles_unknown_places_and_run_longer_than_packed():
    packed_days, yangtze = 2, {"lat": 31.3, "lng": 120.9}
    strict = "policy.preferences=strict"  # otherwise a fine may be paid on purpose
    pack_policy(f"days={packed_days}", strict)
    native = run_one_driver("native", "policy=planner", strict, "cargo=yangtze", **yangtze)
    adapted = run_one_driver("adapted", *PACKED_POLICY, "cargo=yangtze", **yangtze)
    steps, orders = (RunDirectory("adapted").read_table(name).to_pylist() for name in ("steps", "orders"))
    packed_places = json.loads(Path("packed/agent/pack.json").read_bytes())["names"]["places"]

    assert adapted["drivers"][0]["error"] is None
    assert steps[-1]["ended"] >= RUN_DAYS * DAY_MINUTES
    assert not any(order["origin"] in packed_places for order in orders)
    assert {order["acted"] // DAY_MINUTES for order in orders} == set(range(RUN_DAYS))
    assert adapted["orders"] > 4
    # Both preferences must survive each rebuild of the policy, and the result must stay near the planner's.
    # The ban also fines hauls from before it became visible, which no policy can avoid.
    for name in ("native", "adapted"):
        fines = RunDirectory(name).read_table("fines").to_pylist()
        assert [fine for fine in fines if fine["preference"] == 0 or fine["minute"] >= 2 * DAY_MINUTES] == []
    assert adapted["net"] > 0.7 * native["net"] > 0


@pytest.mark.slow
def test_packed_team_calls_contest_model():
    pack_policy("policy=team", f"days={RUN_DAYS}")
    with run_mock_server(choose_first_allowed, 0) as server:
        summary = run_one_driver("adapted", *PACKED_POLICY, "model=endpoint", f"model.url={server.url}")
    assert summary["orders"] > 4
    assert summary["counters"]["model calls"] > 0


@pytest.mark.slow
def test_pack_uses_own_library_when_installed_fleet_differs():
    pack_policy("policy=greedy", f"days={RUN_DAYS}")
    with Path("packed/agent/library/fleet/__init__.py").open("a") as file:
        file.write("# another release\n")
    script = "import agent.model_decision_service as entry, fleet\n"
    script += "entry.ModelDecisionService(None); print(fleet.__file__)"
    process = subprocess.run([sys.executable, "-c", script], cwd="packed", capture_output=True, text=True)
    assert "/packs/" in process.stdout, process.stderr
    assert (
        run_one_driver("adapted", *PACKED_POLICY)["digest"]
        == run_one_driver("native", "policy=greedy")["digest"]
    )


def test_packed_planner_searches_100_listings_only_in_a_kit_without_k():
    pack_policy("cargo.per_day=100")
    old_kit = SimpleNamespace(query_cargo=lambda driver_id, latitude, longitude: None)
    new_kit = SimpleNamespace(query_cargo=lambda driver_id, latitude, longitude, k=100: None)

    services = [PackedPolicyService(kit, Path("packed/agent")) for kit in (old_kit, new_kit)]

    assert [service._manifest.settings["search_size"] for service in services] == [100, None]
