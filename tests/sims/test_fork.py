"""Forks have their parent's past, and their own options afterwards."""

from pathlib import Path

import numpy as np
import pyarrow.compute as pc
import pytest

from fleet.core.errors import FleetError
from fleet.domain.clock import DAY_MINUTES
from fleet.model.stand_in import run_mock_server
from fleet.storage.run_directory import RunDirectory
from sims import api
from sims.workflows.fork import prepare_fork, run_fork
from sims.workflows.resume import replay_run, resume_run

OPTIONS = {"days": 4, "cargo.per_day": 600, "drivers.count": 6, "engine": "inline"}
AT = 2 * DAY_MINUTES - 333


def start_run(output_path, **options):
    return RunDirectory(api.run(OPTIONS | options, out=output_path).location)


def fork_run(parent, output_path, at=AT, driver_ids=(), **changes):
    return run_fork(prepare_fork(parent, at, changes | {"out": str(output_path)}, driver_ids))


def split_steps(run, at=AT):
    steps = run.read_table("steps")
    is_past = pc.less(steps["acted"], at)
    return steps.filter(is_past).to_pylist(), steps.filter(pc.invert(is_past)).to_pylist()


def get_digest(run):
    return run.read_summary()["digest"]


@pytest.fixture(scope="module")
def parent(tmp_path_factory):
    return start_run(tmp_path_factory.mktemp("parent"))


@pytest.mark.parametrize("time_count", [1, pytest.param(20, marks=pytest.mark.slow)])
def test_unchanged_fork_has_the_parents_digest(parent, tmp_path, time_count):
    for index, minute in enumerate(
        np.random.default_rng(time_count).integers(0, 4 * DAY_MINUTES, time_count)
    ):
        assert get_digest(fork_run(parent, tmp_path / str(index), int(minute))) == get_digest(parent)


@pytest.mark.parametrize(
    "changes",
    [
        {"policy": {"name": "greedy"}},
        {"policy": {"search_size": 10}},
        {"intervention": {"kind": "subsidy", "rate": 3, "cities": ["广州", "佛山", "深圳", "东莞"]}},
        {"intervention": {"kind": "demand", "rate": -0.9, "cities": ["广州", "佛山", "深圳", "东莞"]}},
    ],
)
def test_changed_fork_has_the_same_past_and_another_future(parent, tmp_path, changes):
    fork = fork_run(parent, tmp_path / "fork", **changes)

    (past, future), (parent_past, parent_future) = split_steps(fork), split_steps(parent)
    assert past == parent_past
    assert future != parent_future
    assert get_digest(replay_run(fork, RunDirectory(tmp_path / "replay"))) == get_digest(fork)


def test_fork_of_a_fork_changes_only_the_listed_driver_and_resumes(tmp_path):
    parent = start_run(tmp_path / "parent", policy="greedy", world="private")
    first = fork_run(parent, tmp_path / "first", 900, ["D0002"], policy={"name": "planner"})
    second = fork_run(first, tmp_path / "second", AT, ["D0002"], policy={"name": "greedy"})
    expected_digest = get_digest(second)
    Path(second.location, "summary.json").unlink()

    assert get_digest(resume_run(second)) == expected_digest != get_digest(first)
    assert split_steps(second)[0] == split_steps(first)[0] != split_steps(parent)[0]
    pairs = zip(parent.read_summary()["drivers"], first.read_summary()["drivers"], strict=True)
    assert [new["driver_id"] for old, new in pairs if old != new] == ["D0002"]
    with pytest.raises(FleetError, match="at=5 is before"):
        prepare_fork(first, 5, {})


def test_fork_repeats_no_model_call_from_its_past(tmp_path):
    with run_mock_server() as old_server, run_mock_server() as new_server:
        model = {"kind": "endpoint", "url": old_server.url}
        parent = start_run(
            tmp_path / "parent", policy="single", model="endpoint", **{"model.url": old_server.url}
        )
        call_count = len(old_server.calls)
        unchanged = fork_run(parent, tmp_path / "unchanged")
        changed = fork_run(parent, tmp_path / "changed", model=model | {"url": new_server.url})
    without_model = fork_run(parent, tmp_path / "none", model={"kind": "none"}, policy={"name": "greedy"})

    minutes = changed.read_table("model_calls")["minute"].to_numpy()
    assert get_digest(unchanged) == get_digest(parent)
    probe_count = call_count - len(parent.read_table("model_calls"))
    assert len(old_server.calls) == call_count
    assert len(new_server.calls) - probe_count == (minutes >= AT).sum() > 0
    assert split_steps(without_model)[0] == split_steps(parent)[0]


def test_fork_of_a_policy_that_is_not_repeatable_is_refused(tmp_path):
    (tmp_path / "dice.py").write_text(
        "import random\nfrom sims.api import Policy, Wait\n"
        "class Dice(Policy):\n    async def decide(self):\n        return Wait(random.randint(1, 500))\n"
    )
    parent = start_run(tmp_path / "parent", policy=str(tmp_path / "dice.py"))
    with pytest.raises(FleetError, match="not repeatable"):
        fork_run(parent, tmp_path / "fork")


@pytest.mark.parametrize(
    ("at", "changes", "message"),
    [
        ("noon", {}, "at=noon is not a local time"),
        ("2031-01-01", {}, "outside the run"),
        (AT, {"seed": 5}, "cannot change seed"),
        (AT, {"world": {"regulation": "us"}}, "cannot change world"),
        (AT, {"intervention": {"kind": "subsidy", "rate": 0.1, "from_day": 2}}, "affects day 2"),
    ],
)
def test_change_to_the_past_is_refused(parent, at, changes, message):
    with pytest.raises(FleetError, match=message):
        prepare_fork(parent, at, changes)
