"""Tests on a real two-node Ray cluster on loopback, whose head declares two GPUs."""

import os
import shutil
import subprocess
import sys

import pytest

from actors.local_cluster import start_local_cluster
from fleet.model.stand_in import run_mock_server
from fleet.storage.run_directory import RunDirectory
from sims.sweeps.sweep import run_sweep
from tests.cluster.runs import (
    FLEET_COMMAND,
    POLICY_PATH,
    answer_deterministically,
    build_arguments,
    build_model_arguments,
    run_faulty_fleet,
    run_with_fault,
)

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def cluster():
    with start_local_cluster(jobs_api=True, gpus=2) as cluster:
        cluster.worker = cluster.add_node()
        yield cluster


@pytest.fixture(scope="module")
def mock_server(tmp_path_factory):
    with run_mock_server(answer_deterministically) as server:
        server.expected_summary = run_faulty_fleet(
            tmp_path_factory.mktemp("expected"), "engine=inline", *build_model_arguments(server.url)
        )
        yield server


def run_submit(cluster, directory, *arguments, **environment):
    command = [
        *FLEET_COMMAND,
        "submit",
        f"address={cluster.dashboard_url}",
        f"python={sys.executable}",
        *arguments,
    ]
    environment = {key: value for key, value in (os.environ | environment).items() if value}
    return subprocess.run(
        command, cwd=directory, env=environment, capture_output=True, text=True, timeout=240
    )


def test_digest_is_independent_of_partitioning_and_delays(cluster, tmp_path):
    fleet_size = "drivers.count=200"
    inline = run_faulty_fleet(tmp_path / "inline", fleet_size, "engine=inline")
    assert inline["lost_claims"] > 0
    packed = run_faulty_fleet(tmp_path / "packed", fleet_size)
    delayed = run_faulty_fleet(
        tmp_path / "delayed", fleet_size, "engine.drivers_per_actor=70", "policy.delay_seconds=0.004"
    )
    assert (packed["engine"]["driver_actors"], delayed["engine"]["driver_actors"]) == (2, 3)
    assert packed["digest"] == delayed["digest"] == inline["digest"]
    assert packed["drivers"] == inline["drivers"]


def test_one_actor_per_driver_matches_inline_digest(cluster, tmp_path):
    summary = run_faulty_fleet(tmp_path / "summary", "drivers.count=20", "engine.drivers_per_actor=1")
    assert (summary["engine"]["driver_actors"], summary["engine"]["nodes"]) == (20, 2)
    assert (
        summary["digest"]
        == run_faulty_fleet(tmp_path / "inline", "drivers.count=20", "engine=inline")["digest"]
    )


@pytest.mark.parametrize("fault_target", ["driver", "market", "node", "run"])
def test_run_recovers_its_digest_after_a_kill(cluster, mock_server, tmp_path, fault_target):
    summary = run_with_fault(fault_target, 0, tmp_path, cluster, *build_model_arguments(mock_server.url))
    assert summary["digest"] == mock_server.expected_summary["digest"]
    assert summary["dropped"] == []
    assert fault_target == "run" or summary["engine"]["restarts"]


@pytest.mark.parametrize("world", ["shared", "private"])
def test_policy_that_exits_or_freezes_drops_only_its_driver(cluster, tmp_path, world):
    faults = {"shared": "{D0001:exits,D0002:freezes,D0003:spins}", "private": "{D0001:exits}"}[world]
    raises = faults.replace("exits", "raises").replace("freezes", "raises").replace("spins", "raises")
    expected = run_faulty_fleet(
        tmp_path / "expected", f"world={world}", f"policy.faults={raises}", "engine=inline"
    )
    actual = run_faulty_fleet(
        tmp_path / "actual", f"world={world}", f"policy.faults={faults}", "engine.step_seconds=2"
    )
    assert actual["dropped"] == expected["dropped"] != []
    assert actual["digest"] == expected["digest"]


def test_sweep_survives_worker_death_and_matches_standalone_runs(cluster, tmp_path):
    directory = run_sweep(
        build_arguments("seed=0,1", "policy.faults={},{D0001:exits}", f"out={tmp_path / 'sweep'}")
    )
    rows = directory.read_table("sweep").to_pylist()
    assert [(row["error"], row["dropped"]) for row in rows] == [(None, 0), (None, 1)] * 2
    for row in rows:
        faults = row["policy.faults"].replace("exits", "raises")
        standalone = run_faulty_fleet(
            tmp_path / str(row["job"]), f"seed={row['seed']}", f"policy.faults={faults}", "engine=inline"
        )
        assert row["digest"] == standalone["digest"]


def test_submitted_job_includes_its_policy_and_uses_both_nodes(cluster, tmp_path):
    shutil.copy(POLICY_PATH, tmp_path / "mine.py")
    options = "policy.faults={D0001:raises}", "engine.drivers_per_actor=8"
    job = run_submit(
        cluster, tmp_path, "run", *build_arguments(*options)[1:], "policy=mine.py", "out=货源 (1)"
    )
    assert job.returncode == 1, job.stdout + job.stderr
    assert job.stdout.count("driver D0001 was dropped") == 1
    directory = RunDirectory(tmp_path / "货源 (1)")
    summary = directory.read_json("summary.json")
    assert "working_dir_files" in directory.read_json("run.json")["directory"]
    assert summary["engine"]["nodes"] == 2
    assert summary["digest"] == run_faulty_fleet(tmp_path / "inline", *options, "engine=inline")["digest"]


@pytest.mark.parametrize("token", ["", "wrong"])
def test_submit_rejects_missing_or_wrong_token(cluster, tmp_path, token):
    job = run_submit(cluster, tmp_path, "run", "out=run", RAY_AUTH_TOKEN=token, HOME=str(tmp_path))
    assert job.returncode == 2
    assert "RAY_AUTH_TOKEN" in job.stderr
    assert job.stderr.count("\n") == 1


def test_submitted_doctor_checks_every_node(cluster, tmp_path):
    options = "model=vllm", "model.command=absent-server", "drivers.count=5000"
    job = run_submit(cluster, tmp_path, "doctor", *options)
    assert job.returncode == 1, job.stdout + job.stderr
    assert job.stdout.count("127.0.0.1 is reachable") == 2
    assert job.stdout.count("cannot find the executable 'absent-server'") == 1  # on the node with GPUs
    assert "but the run asks for 5000" in job.stdout


def test_submit_stops_a_running_job(cluster, tmp_path):
    arguments = build_arguments("policy.faults={D0001:awaits}", "engine=inline", "out=run", "wait=false")
    job = run_submit(cluster, tmp_path, *arguments).stdout.strip()
    assert run_submit(cluster, tmp_path, f"stop={job}").stdout == f"job {job} stopped\n"
    assert run_submit(cluster, tmp_path, f"status={job}").returncode == 130


def test_each_replica_gets_one_gpu_and_proxies_calls_from_other_nodes(cluster, tmp_path):
    server_script = tmp_path / "server.py"
    server_script.write_text(RECORDING_SERVER)
    command = f"model.command={sys.executable} {server_script} {tmp_path}"
    summary = run_faulty_fleet(
        tmp_path / "run",
        "policy.asks=true",
        "model=vllm",
        "model.name=stand-in",
        command,
        "engine.drivers_per_actor=6",
        "days=1",
    )
    assert summary["dropped"] == []
    calls = [
        line.split(" ", 3) for file in tmp_path.glob("calls-*") for line in file.read_text().splitlines()
    ]
    assert len(calls) == summary["counters"]["model calls"]
    assert {gpus for gpus, *_ in calls} == {"0", "1"}
    assert len({(driver, gpus) for gpus, driver, *_ in calls}) == 16
    # The replicas are on the head, and driver groups 0 and 2 on the other node.
    for _, driver, caller in calls:
        assert ("Replica" in caller) == ((int(driver[1:]) - 1) % 3 != 1)


RECORDING_SERVER = """
import os, sys, threading, psutil
from fleet.model.stand_in import MockServer, run_mock_server

gpus, answer, callers = os.environ["CUDA_VISIBLE_DEVICES"], MockServer.handle_request, {}

async def record_call(self, request):
    if request.method == "POST":
        addresses = tuple(map(request.transport.get_extra_info, ("peername", "sockname")))
        if addresses not in callers:
            pid = next(c.pid for c in psutil.net_connections("tcp") if (c.laddr, c.raddr) == addresses)
            callers[addresses] = psutil.Process(pid).cmdline()[0]
        driver = (await request.json())["messages"][-1]["content"].split()[0]
        with open(f"{sys.argv[1]}/calls-{gpus}", "a") as file:
            print(gpus, driver, callers[addresses], file=file)
    return await answer(self, request)

MockServer.handle_request = record_call
with run_mock_server(port=int(sys.argv[sys.argv.index("--port") + 1])):
    threading.Event().wait()
"""
