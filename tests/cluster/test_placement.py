from collections import Counter

import pytest

from actors import node_limits
from actors.partitioning import partition_drivers
from actors.placement import Node, assign_nodes, count_actors_within_file_limits
from fleet.core.errors import FleetError
from fleet.scenario.engine_settings import EngineSettings
from sims.workflows import job_entrypoint
from tests.builders import build_cargo, build_driver, build_listing, build_spec


def test_actors_are_assigned_in_proportion_to_cores():
    assert Counter(assign_nodes(8, [Node("large", 6, 0), Node("small", 2, 0)])) == {"large": 6, "small": 2}


def test_low_memory_reduces_automatic_actor_count_and_rejects_explicit_one():
    spec = build_spec(build_cargo([build_listing()]), [build_driver(index) for index in range(10)], "greedy")
    assert len(partition_drivers(spec, EngineSettings(), core_count=2, free_bytes=16e9)) == 10
    assert len(partition_drivers(spec, EngineSettings(), core_count=2, free_bytes=0.5e9)) == 2
    with pytest.raises(FleetError, match="10 driver actors need about"):
        partition_drivers(spec, EngineSettings(drivers_per_actor=1), core_count=2, free_bytes=0.5e9)


def test_job_entrypoint_lists_unmet_requirements(monkeypatch):
    assert job_entrypoint.find_unmet_requirements() == []
    requirements = ["numpy<1", "no-such-library", "another-one; extra == 'vllm'"]
    monkeypatch.setattr(job_entrypoint, "requires", lambda _: requirements)
    wrong_version, missing = job_entrypoint.find_unmet_requirements()
    assert wrong_version.startswith("numpy<1 (it has ")
    assert missing == "no-such-library"


def test_open_file_limit_packs_automatic_actors_and_rejects_explicit_ones(monkeypatch):
    spec = build_spec(build_cargo([build_listing()]), [build_driver(index) for index in range(10)], "greedy")
    monkeypatch.setattr(node_limits, "get_open_file_limit", lambda: 1024)
    assert count_actors_within_file_limits([Node("only", 64, 1e12, 1024)]) == 160
    assert count_actors_within_file_limits([Node("worker", 64, 1e12, 65536)]) == 320  # the head's limit
    assert len(partition_drivers(spec, EngineSettings(), 4, 16e9, max_actors_by_files=3)) == 3
    with pytest.raises(FleetError, match="10 driver actors exceed the 3 that the limit on open files"):
        partition_drivers(spec, EngineSettings(drivers_per_actor=1), 4, 16e9, max_actors_by_files=3)


def test_actors_overflow_from_a_node_that_lacks_files_or_memory():
    nodes = [Node("few files", 8, 1e12, 76), Node("little memory", 8, 0.6e9), Node("small", 1, 1e12)]
    assert Counter(assign_nodes(20, nodes)) == {"few files": 2, "little memory": 3, "small": 15}
