"""A policy's view gives it no access to future preferences, ground-truth rules or the cargo table."""

import gc
import types
from dataclasses import replace

import numpy as np
import pytest

from fleet.domain.actions import Wait
from fleet.domain.records import LISTING
from fleet.policies.policy import Policy
from tests.builders import build_cargo, build_listing, build_preference, build_rule_set, run_and_score

SECRET_CATEGORY = "ground-truth category"
FUTURE_SENTENCE = "future sentence"
REST = {"kind": "rest", "minutes": 60}


def list_reachable_objects(root):
    """Follow every reference from `root`, except those into classes, modules and functions' globals."""
    reached, stack = {}, [root]
    while stack:
        value = stack.pop()
        if id(value) not in reached and not isinstance(value, type | types.ModuleType):
            reached[id(value)] = value
            stack += (
                (value.__closure__ or ())
                if isinstance(value, types.FunctionType)
                else gc.get_referents(value)
            )
    return list(reached.values())


class InspectingPolicy(Policy):
    async def decide(self):
        await self.view.search()
        reachable = list_reachable_objects(self.view)
        texts = {value for value in reachable if isinstance(value, str)}
        self.view.tally(f"future sentence at {self.view.minute // 1440}", FUTURE_SENTENCE in texts)
        self.view.tally("ground truth", SECRET_CATEGORY in texts)
        self.view.tally(
            "listings", any(isinstance(value, np.ndarray) and value.dtype == LISTING for value in reachable)
        )
        return Wait(1440)


class AssigningPolicy(Policy):
    async def decide(self):
        self.view.minute, self.view.lat = 0, 0.0
        return Wait(1440)


@pytest.mark.parametrize("world", ["shared", "private"])
def test_view_references_only_what_the_driver_has_seen(world):
    ground_truth = build_rule_set({"kind": "limit", "orders": {"categories": [SECRET_CATEGORY]}})
    preferences = [
        replace(build_preference(REST), ground_truth=ground_truth),
        replace(build_preference(REST, visible_from=1000), content=FUTURE_SENTENCE),
    ]
    [(log, _)] = run_and_score(
        build_cargo([build_listing()]),
        f"{__file__}:InspectingPolicy",
        None,
        preferences,
        world={"kind": world},
    )
    assert log.counters == {
        "future sentence at 0": 0,
        "future sentence at 1": 1,
        "ground truth": 0,
        "listings": 0,
    }


def test_assigning_to_the_view_does_not_move_the_driver():
    [(log, score)] = run_and_score(build_cargo([build_listing()]), f"{__file__}:AssigningPolicy")
    assert log.steps[["began", "ended", "to_lat"]].tolist() == [(0, 1440, 23.0), (1440, 2880, 23.0)]
    assert score.validation_error is None
