"""Checks whether a run can start on this machine, or on the cluster that `$RAY_ADDRESS` names."""

import contextlib
import math
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from actors.node_limits import OPEN_FILES_REMEDY
from actors.session import is_on_cluster, open_ray_session
from actors.tls import create_tls_context
from fleet.core.errors import FleetError
from fleet.model.blocking import open_model
from fleet.model.server import count_replicas, list_local_gpus
from fleet.model.settings import ModelSettings
from fleet.scenario.options import Scenario
from sims.workflows.node_checks import Finding, Status, check_node, run_check


class Section(NamedTuple):
    """The findings about one node, or about the run as a whole."""

    title: str
    findings: list[Finding]


def diagnose_scenario(scenario: Scenario) -> Iterator[Section]:
    """Yield the findings about each node, and then about the run. No driver or model server is started."""
    model, run_findings = scenario.model, []
    with contextlib.ExitStack() as stack:
        if scenario.engine.kind == "ray":
            run_findings.append(run_check("Ray", partial(_enter_ray_session, stack)))
        if run_findings and run_findings[0].status == "ok":
            from actors import inspection  # this imports Ray, which must be configured first

            nodes = inspection.list_cluster_nodes()
            gpu_counts = [node.gpu_count for node in nodes]
            with inspection.open_market_listener() as listener:
                address = listener.getsockname()[:2]
                results = inspection.run_on_nodes(nodes, check_node, model, address, any(gpu_counts))
            for node, result in zip(nodes, results, strict=True):
                findings = (
                    [Finding("FAILED", "worker", str(result))] if isinstance(result, Exception) else result
                )
                yield Section(f"node {node.address} ({node.id[:8]}), {node.gpu_count} GPU(s)", findings)
            status: Status = "warning" if scenario.engine.drivers_per_actor == "auto" else "FAILED"
            run_findings.append(run_check("actors", partial(_check_actor_capacity, scenario), status))
        else:
            gpu_counts = [len(list_local_gpus())]
            yield Section(
                f"this machine, {gpu_counts[0]} GPU(s)",
                check_node(model, None, any(gpu_counts), gpu_counts[0]),
            )
    if model.kind == "vllm":
        run_findings.append(run_check("GPUs", lambda: f"{count_replicas(model, gpu_counts)} replica(s)"))
    elif model.kind == "endpoint":
        run_findings.append(run_check("endpoint", partial(_check_endpoint, model)))
    if run_findings:
        yield Section("the run", run_findings)


def _enter_ray_session(stack: contextlib.ExitStack) -> str:
    create_tls_context(is_server=True)  # with invalid certificates, Ray would only time out
    stack.enter_context(open_ray_session())
    return "joined the cluster" if is_on_cluster() else "started on loopback"


def _check_actor_capacity(scenario: Scenario) -> str:
    from actors import node_limits, placement  # this imports Ray, which must be configured first

    nodes = placement.measure_nodes()
    by_memory = node_limits.count_actors_within_memory(sum(node.free_bytes for node in nodes))
    by_files = placement.count_actors_within_file_limits(nodes)
    description = f"memory allows {by_memory} driver actors, and open files allow {by_files}"
    drivers_per_actor = scenario.engine.drivers_per_actor
    if scenario.drivers.path or (drivers_per_actor == "auto" and scenario.model.kind == "none"):
        return description
    actor_count = math.ceil(
        scenario.drivers.count / (1 if drivers_per_actor == "auto" else drivers_per_actor)
    )
    if actor_count > min(by_memory, by_files):
        outcome = "its drivers will share fewer" if drivers_per_actor == "auto" else "it will be refused"
        remedies = ["add memory"] * (actor_count > by_memory) + [OPEN_FILES_REMEDY] * (actor_count > by_files)
        raise FleetError(
            f"{description}, but the run asks for {actor_count}, so {outcome}:"
            f" {' and '.join(remedies)}, or raise engine.drivers_per_actor"
        )
    return description


def _check_endpoint(model: ModelSettings) -> str:
    with open_model(model):
        return f"{model.url} answers"
