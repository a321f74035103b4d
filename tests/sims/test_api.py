import asyncio
import contextlib
import re
import shlex
import signal
import subprocess
import sys
import threading
from dataclasses import dataclass
from pathlib import Path

import pytest

from fleet.core.directory import Directory
from fleet.core.locks import lock_directory
from fleet.model.stand_in import run_mock_server
from sims import api
from sims.cli import main

SMALL = {"days": 2, "drivers.count": 3, "cargo.per_day": 800, "engine": "inline"}


@pytest.fixture(autouse=True)
def empty_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def define_waiting_policy(minutes):
    class Idle(api.Policy):
        async def decide(self):
            return api.Wait(minutes)

    return Idle


def test_api_examples_run():
    page = (Path(__file__).parents[2] / "docs" / "api.md").read_text("utf-8")
    namespace = {"__name__": "notebook"}
    for language, code in re.findall(r"```(python|sh)\n(.*?)```", page, re.DOTALL):
        if language == "sh":
            assert main(shlex.split(code)[1:]) == 0
            continue
        if code.startswith("# hourly.py"):
            assert code.count("\n") <= 20
            Path("hourly.py").write_text(code)
        exec(code, namespace)
    assert namespace["mine"].summary["orders"] > 0
    assert len(namespace["mixed"].summary["policies"]) == 2


def test_model_example_runs():
    page = (Path(__file__).parents[2] / "docs" / "models.md").read_text("utf-8")
    exec(re.findall(r"```python\n(.*?)```", page, re.DOTALL)[0], namespace := {"__name__": "notebook"})
    with run_mock_server(lambda request: ["B", "A"]) as server:
        run = api.run(
            SMALL | {"model.url": server.url},
            policy=next(
                value for value in namespace.values() if getattr(value, "__base__", None) is api.Policy
            ),
            model="endpoint",
        )
    assert {step["ended"] - step["began"] for step in run.table("steps").to_pylist()} == {480}


def test_run_inside_running_loop_matches_the_command():
    async def run_cell():
        task, run = asyncio.current_task(), api.run(SMALL, policy="greedy", world="private")
        await asyncio.sleep(0.001)
        assert asyncio.current_task() is task
        return run

    run = asyncio.run(run_cell())
    main(
        [
            "run",
            *(f"{key}={value}" for key, value in SMALL.items()),
            "policy=greedy",
            "world=private",
            "out=cli",
        ]
    )
    assert run.summary["digest"] == api.open_run("cli").summary["digest"]
    assert sum(run.table("orders")["fare_yuan"].to_pylist()) == pytest.approx(run.summary["gross"], abs=0.1)
    assert run.table("drivers")["net"].to_pylist() == [driver["net"] for driver in run.summary["drivers"]]
    assert len(run.table("preferences")) == sum(
        len(driver["preferences"]) for driver in run.summary["drivers"]
    )
    assert Path(run.location, "report.html").is_file()


def test_interrupt_stops_a_run_and_allows_another():
    class Interrupted(api.Policy):
        async def decide(self):
            if self.view.minute == 60 and self.view.truck.driver_id == "D0001":
                signal.raise_signal(signal.SIGINT)
            await self.view.search(k=0)
            return api.Wait(60 - self.view.minute % 60)

    with pytest.raises(KeyboardInterrupt):
        api.run(SMALL, policy=Interrupted)
    assert api.run(SMALL, policy=define_waiting_policy(1440)).table("steps").num_rows == 6


def test_interrupt_stops_an_endless_policy_inside_a_running_loop():
    class Endless(api.Policy):
        async def decide(self):
            if self.view.truck.driver_id == "D0001":
                signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
                while True:
                    pass
            return api.Wait(1440)

    async def run_cell():
        with pytest.raises(KeyboardInterrupt):
            api.run(SMALL, policy=Endless, out="interrupted")
        return api.run(SMALL, policy=define_waiting_policy(1440))

    # Like Jupyter, and unlike asyncio.run, this leaves Python's own SIGINT handler in place.
    with contextlib.closing(asyncio.new_event_loop()) as loop:
        assert loop.run_until_complete(run_cell()).table("steps").num_rows == 6
    with lock_directory(Directory("interrupted")):
        assert Path("interrupted/run.json").is_file()


def test_run_reloads_redefined_class_and_edited_file():
    assert [
        len(api.run(SMALL, policy=define_waiting_policy(minutes)).table("steps")) for minutes in (1440, 720)
    ] == [6, 12]
    source = (
        "from sims.api import *\nclass Idle(Policy):\n    async def decide(self):\n        return Wait({})\n"
    )
    for minutes, steps in ((1440, 6), (720, 12)):
        Path("idle.py").write_text(source.format(minutes))
        assert len(api.run(SMALL, policy=Path("idle.py")).table("steps")) == steps


def test_mix_distinguishes_classes_with_the_same_name():
    run = api.run(SMALL | {"policy.mix": {define_waiting_policy(1440): 2, define_waiting_policy(720): 1}})
    assert len(run.table("steps")) == 2 + 2 + 4


def test_noted_rows_become_a_table():
    @dataclass
    class Thought:
        about: str

    class Thinker(api.Policy):
        async def decide(self):
            self.view.note("thoughts", Thought("午饭"))
            return api.Wait(1440)

    assert api.run(SMALL, policy=Thinker).table("thoughts")["about"].to_pylist() == ["午饭"] * 6


def test_run_warns_when_policy_raises():
    with pytest.warns(RuntimeWarning, match="dropped: 3.*a wait takes"):
        api.run(SMALL, policy=define_waiting_policy(0))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dayz": 3}, "did you mean days"),
        ({"drivers": {"count": 0}}, "drivers.count"),
        ({"policy": dict}, "not a subclass of Policy"),
        ({"policy": define_waiting_policy(1), "policy.timeout": 2}, "unknown option policy.timeout"),
        ({"policy": define_waiting_policy(threading.Lock()), "engine": "ray"}, "cannot be sent"),
    ],
)
def test_run_rejects_invalid_options(options, message):
    with pytest.raises(api.FleetError, match=message):
        api.run(SMALL | options)


def test_unknown_table_and_directory_are_rejected():
    with pytest.raises(api.FleetError, match="did you mean orders"):
        api.run(SMALL, policy="greedy").table("order")
    with pytest.raises(api.FleetError, match="not a run directory"):
        api.open_run("nowhere")


NOTEBOOK = """
import asyncio
from dataclasses import dataclass
from sims import api

IDLE_MINUTES = 45

@dataclass
class Seen:
    listings: int

class Mine(api.Policy):
    may_ask = False

    async def decide(self):
        offers = api.Offers.of(self.view, await self.view.search())
        self.view.note("seen", Seen(len(offers.listings)))
        return offers.best(offers.net_yuan) or api.Wait(IDLE_MINUTES)

async def run_cell():
    small = {"days": 2, "drivers.count": 2, "cargo.per_day": 800}
    inline, ray = (api.run(small, policy=Mine, engine=engine) for engine in ("inline", "ray"))
    assert inline.summary["orders"] and inline.summary["digest"] == ray.summary["digest"]
    assert inline.table("seen") == ray.table("seen")

asyncio.run(run_cell())
"""


@pytest.mark.slow
def test_notebook_class_runs_on_ray():
    subprocess.run([sys.executable, "-W", "error::RuntimeWarning", "-c", NOTEBOOK], check=True, timeout=240)
