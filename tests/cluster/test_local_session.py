"""`fleet run` as users start it, with a local Ray of its own."""

import contextlib
import json
import os
import re
import select
import shutil
import signal
import socket
import ssl
import subprocess
import sys
import sysconfig
import time
from pathlib import Path
from unittest.mock import Mock

import psutil
import pytest

from actors.local_cluster import override_home_directory
from actors.session import open_ray_session, prestart_local_ray
from fleet.core.errors import FleetError
from fleet.storage.run_directory import RunDirectory
from sims.workflows.resume import resume_run
from tests.cluster.certificates import create_tls_environment
from tests.cluster.runs import (
    FLEET_COMMAND,
    build_arguments,
    find_actor_processes,
    pause_at_minute,
    run_faulty_fleet,
    wait_until,
)

pytestmark = pytest.mark.slow
LOOPBACK_ADDRESSES = {"127.0.0.1", "::ffff:127.0.0.1", "::1"}


def become_foreground_job():
    os.setpgrp()
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def filter_running(processes):
    running = []
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            if process.status() != psutil.STATUS_ZOMBIE:
                running.append(process)
    return running


@pytest.mark.parametrize("stop_signal", [signal.SIGINT, signal.SIGTERM])
def test_run_uses_only_loopback_and_cleans_up_after_a_signal(tmp_path, stop_signal):
    (breakpoint_file := tmp_path / "breakpoint").write_text("600")
    arguments = [
        *FLEET_COMMAND,
        "run",
        *build_arguments(f"out={tmp_path / 'run'}", f"policy.breakpoint_file={breakpoint_file}"),
    ]
    with (
        subprocess.Popen(
            arguments, stderr=subprocess.PIPE, text=True, preexec_fn=become_foreground_job
        ) as command,
        pause_at_minute(breakpoint_file),
    ):
        descendants = psutil.Process(command.pid).children(recursive=True)
        connections = [
            connection for process in filter_running(descendants) for connection in process.net_connections()
        ]
        # Ctrl-C reaches the whole process group, and Ray must survive it until the journal is flushed.
        process_group = [
            process for process in filter_running(descendants) if os.getpgid(process.pid) == command.pid
        ]
        for process in process_group:
            process.send_signal(signal.SIGINT)
        time.sleep(0.5)
        survivors = filter_running(process_group)
        command.send_signal(stop_signal)
        stderr = command.communicate(timeout=60)[1]
    addresses = {
        address.ip
        for connection in connections
        for address in (connection.laddr, connection.raddr)
        if address
    }
    assert set() < addresses <= LOOPBACK_ADDRESSES
    assert survivors == process_group != []
    assert command.returncode == 130
    assert "fleet resume run=" in stderr

    wait_until(lambda: not filter_running(descendants), timeout_seconds=5)
    resumed = resume_run(RunDirectory(tmp_path / "run"), {"engine": {"kind": "inline"}}).read_summary()
    assert resumed["digest"] == run_faulty_fleet(tmp_path / "expected", "engine=inline")["digest"]


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_run_binds_and_connects_only_to_loopback(tmp_path):
    trace_file = tmp_path / "trace"
    strace = ["strace", "-f", "--seccomp-bpf", "-qq", "-e", "trace=bind,connect", "-o", trace_file]
    # strace exits only after every process that the run started has exited.
    subprocess.run(
        [*strace, *FLEET_COMMAND, "run", *build_arguments(f"out={tmp_path / 'run'}")], check=True, timeout=240
    )
    addresses = set(re.findall(r'(?:inet_addr\(|AF_INET6, )"([^"]+)"', trace_file.read_text()))
    assert "127.0.0.1" in addresses
    assert addresses <= LOOPBACK_ADDRESSES


def test_more_actors_than_cores_print_no_warning(tmp_path):
    arguments = build_arguments(f"out={tmp_path / 'run'}", "engine.drivers_per_actor=1")
    result = subprocess.run(
        [*FLEET_COMMAND, "run", *arguments], capture_output=True, text=True, check=True, timeout=240
    )
    assert "WARNING" not in result.stdout + result.stderr


def test_drivers_are_packed_to_fit_the_hard_limit_on_open_files(tmp_path):
    arguments = build_arguments(f"out={tmp_path / 'run'}", "drivers.count=12", "days=1")
    command = ["bash", "-c", 'ulimit -n 90; exec "$@"', "bash", *FLEET_COMMAND, "run", *arguments]
    result = subprocess.run(command, capture_output=True, text=True, timeout=240)
    assert result.returncode == 0, result.stderr
    assert re.search("12 drivers are packed into [1-4] actors", result.stderr)


HOME_PROGRAM = """
import json, os, pathlib, psutil
from actors.session import open_ray_session

os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
with open_ray_session():
    import ray

    credentials = ray.get(ray.remote(lambda: (pathlib.Path.home() / ".aws/credentials").read_text()).remote())
    [head] = psutil.Process().children()
    has_bootstrap_file = pathlib.Path(head.environ()["HOME"], "ray_bootstrap_config.yaml").exists()
    print(json.dumps([credentials, has_bootstrap_file, ray.cluster_resources()["CPU"]]))
"""


def test_workers_have_the_users_home_packages_and_affinity_and_ray_sends_no_http_request(tmp_path):
    # The base interpreter finds Ray and fleet only in the user's site directory, as after pip install --user.
    user_site = Path(sysconfig.get_path("purelib", "posix_user", {"userbase": str(tmp_path / ".local")}))
    user_site.mkdir(parents=True)
    (user_site / "libraries.pth").write_text(f"{Path(__file__).parents[2]}\n{sysconfig.get_path('purelib')}")
    (tmp_path / ".aws").mkdir()
    (tmp_path / ".aws/credentials").write_text("[example]")
    (long_directory := tmp_path / ("x" * 100)).mkdir()
    # Ray's metadata requests honour http_proxy, so if it sent any, they would end at this socket.
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        environment = {
            "HOME": str(tmp_path),
            "TMPDIR": str(long_directory),
            "PATH": os.environ["PATH"],
            "http_proxy": f"http://127.0.0.1:{proxy.getsockname()[1]}",
        }
        command = [sys._base_executable, "-c", HOME_PROGRAM]
        stdout = subprocess.check_output(command, env=environment, cwd=tmp_path, timeout=120)
        assert select.select([proxy], [], [], 0)[0] == []
    assert json.loads(stdout) == ["[example]", True, 1]
    assert not (tmp_path / "ray_bootstrap_config.yaml").exists()


def test_private_home_is_what_prevents_rays_metadata_requests(tmp_path, monkeypatch):
    from ray._common.usage import usage_lib

    def collect_usage_config():
        usage_lib.get_cluster_config_to_report(str(Path.home() / "ray_bootstrap_config.yaml"))

    monkeypatch.setattr(usage_lib, "get_cloud_from_metadata_requests", mock_query := Mock(return_value=""))
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    environment = dict(os.environ)
    with override_home_directory(tmp_path):
        collect_usage_config()
    assert (mock_query.call_count, dict(os.environ)) == (0, environment)
    collect_usage_config()
    assert mock_query.call_count == 1


def test_run_over_tls_matches_inline_digest(tmp_path):
    (breakpoint_file := tmp_path / "breakpoint").write_text("600")
    arguments = build_arguments(f"out={tmp_path / 'run'}", f"policy.breakpoint_file={breakpoint_file}")
    arguments.append("engine.drivers_per_actor=8")  # this gives the market a process of its own
    environment = os.environ | create_tls_environment(tmp_path)
    with (
        subprocess.Popen([*FLEET_COMMAND, "run", *arguments], env=environment) as command,
        pause_at_minute(breakpoint_file),
    ):
        [market] = find_actor_processes("MarketActor")
        context = ssl.create_default_context(cafile=environment["RAY_TLS_CA_CERT"])
        context.load_cert_chain(environment["RAY_TLS_SERVER_CERT"], environment["RAY_TLS_SERVER_KEY"])
        context.set_alpn_protocols(["h2"])
        addresses = [item.laddr for item in market.net_connections() if item.status == psutil.CONN_LISTEN]
        assert len(addresses) >= 2  # Ray's and the market's own
        for address in addresses:
            with socket.create_connection(("127.0.0.1", address.port), timeout=20) as connection:
                context.wrap_socket(connection, server_hostname="127.0.0.1").close()
    assert command.returncode == 0
    expected = run_faulty_fleet(tmp_path / "expected", "engine=inline")
    assert RunDirectory(tmp_path / "run").read_summary()["digest"] == expected["digest"]


def test_prestarted_ray_is_removed_if_the_block_never_opens_it(monkeypatch):
    monkeypatch.delenv("RAY_ADDRESS", raising=False)
    existing_children = set(psutil.Process().children())
    with prestart_local_ray("ray"):
        [head] = set(psutil.Process().children()) - existing_children
        descendants = wait_until(lambda: head.children(recursive=True))
        scratch_directory = Path(head.environ()["HOME"])
    wait_until(lambda: not filter_running([head, *descendants]), timeout_seconds=5)
    assert not scratch_directory.exists()


def test_failure_of_rays_start_is_reported_with_its_cause(monkeypatch):
    monkeypatch.delenv("RAY_ADDRESS", raising=False)
    monkeypatch.setattr("actors.node_limits.count_usable_cores", lambda: 0.5)
    with (
        pytest.raises(FleetError, match=r"Ray did not start \(exit code 1\): ValueError"),
        open_ray_session(),
    ):
        pass
