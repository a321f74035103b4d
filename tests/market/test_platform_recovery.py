"""Stored runs under a platform: on Ray, after a kill, and with a mechanism file that has changed."""

import pytest

from actors.session import open_ray_session
from fleet.core.errors import FleetError
from fleet.storage.run_directory import RunDirectory
from sims.workflows.resume import replay_run
from tests.cluster.runs import run_faulty_fleet, run_with_fault

PRICING_SOURCE = """
from fleet.market.mechanisms import Pricing

class ScarcityPricing(Pricing):
    def get_multipliers(self, listings, conditions):
        return 1 + 0.3 / (1 + conditions.idle_trucks)
"""
SHARED_OPTIONS = (
    "supply.shift_hours=8"
    " shippers=responsive platform.commission=0.1 platform.batch_minutes=15 engine.checkpoint_days=1"
)
SCENARIOS = {
    "dispatch": (
        "platform=dispatch platform.pricing=surge intervention=platform intervention.platform.kind=board"
        " intervention.unit=driver intervention.from_day=2"
    ),
    "board": "platform.ranking=net platform.pricing={pricing_path} supply.reservation_income=60",
}


@pytest.fixture(scope="module")
def ray_session():
    with open_ray_session():
        yield


@pytest.fixture
def pricing_path(tmp_path):
    (path := tmp_path / "pricing.py").write_text(PRICING_SOURCE)
    return path


@pytest.mark.slow
@pytest.mark.parametrize(("name", "fault_target"), [("dispatch", "driver"), ("board", "market")])
def test_ray_run_with_a_killed_actor_matches_inline(ray_session, tmp_path, pricing_path, name, fault_target):
    options = f"{SHARED_OPTIONS} {SCENARIOS[name]}".format(pricing_path=pricing_path).split()
    expected = run_faulty_fleet(tmp_path / "inline", *options, "engine=inline")
    actual = run_with_fault(fault_target, 1, tmp_path, None, *options)
    assert actual["engine"]["restarts"]
    assert (actual["digest"], actual["market"], actual["dropped"]) == (
        expected["digest"],
        expected["market"],
        [],
    )


@pytest.mark.slow
def test_killed_run_resumes_with_the_same_result(tmp_path):
    options = f"{SHARED_OPTIONS} {SCENARIOS['dispatch']} supply.reservation_income=60 engine=inline".split()
    expected = run_faulty_fleet(tmp_path / "whole", *options)
    actual = run_with_fault("run", 1, tmp_path, None, *options)
    assert (actual["digest"], actual["market"]) == (expected["digest"], expected["market"])


def test_replay_refuses_a_changed_mechanism_file(tmp_path, pricing_path):
    options = "engine=inline", "days=1", "cargo.per_day=100", "drivers.count=2", "platform.batch_minutes=240"
    run_faulty_fleet(tmp_path / "run", *options, f"platform.pricing={pricing_path}")
    pricing_path.write_text(PRICING_SOURCE.replace("0.3", "0.4"))
    with pytest.raises(FleetError, match=r"pricing\.py has changed"):
        replay_run(RunDirectory(tmp_path / "run"), RunDirectory(tmp_path / "replay"))
