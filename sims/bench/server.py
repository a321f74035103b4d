"""The suite `server`: a fleet's throughput on a real model server, beside that of a bare client."""

import asyncio
import contextlib
import secrets
import statistics
import time
from collections.abc import Iterator
from functools import partial
from operator import attrgetter
from unittest.mock import patch
from urllib.parse import urlsplit

import numpy as np

from fleet.domain.clock import Clock
from fleet.engine.driver_group import DriverGroup
from fleet.engine.messages import ModelRequest
from fleet.model.client import AsyncClient
from fleet.model.questions import ReplyRecord
from fleet.model.server import serve_model
from fleet.model.settings import ModelSettings
from fleet.scenario.options import Scenario
from fleet.storage.run_directory import RunDirectory
from sims.bench.gpu_monitor import GpuSample, sample_gpu_utilisation
from sims.bench.harness import CaseResult, Harness, Metrics
from sims.workflows.progress import Display, ProgressCallback
from sims.workflows.resume import replay_run
from sims.workflows.simulation import run_scenario

BARE_CONCURRENCY_FACTORS = (1, 4)
"""The bare client's calls in flight, as multiples of the fleet's size. Its best rate is the baseline."""


class _DrivingTimer(Display):
    """Records the value of `time.monotonic` at which the last driver finished."""

    @contextlib.contextmanager
    def track_progress(self, clock: Clock, driver_count: int) -> Iterator[ProgressCallback]:
        yield lambda progress: None
        self.end_time = time.monotonic()


def measure_server(harness: Harness) -> Iterator[CaseResult]:
    """Start or reach the server that the option `model` names, and measure the smallest fleet on it."""
    with serve_model(model := harness.settings.model) as urls:
        endpoint = model.model_copy(update={"kind": "endpoint", "url": ",".join(urls)})
        for world in ("private", "shared"):
            case = partial(_compare_fleet_with_bare_client, harness, endpoint, world)
            yield harness.measure_case(f"team on {model.name or model.kind}, world={world}", case)


def _compare_fleet_with_bare_client(harness: Harness, model: ModelSettings, world: str) -> Metrics:
    """Time a `team` fleet on Ray from when its actors have started, and then send its requests again.

    Neither may find its prompts in the server's prefix cache, so the fleet gets a new seed, and the bare
    client a new cache salt.
    """
    driver_count, timer = min(harness.settings.fleets), _DrivingTimer()
    options = {"model": model, "policy": {"name": "team"}, "world": {"kind": world}}
    options |= {"drivers": {"count": driver_count}, "days": harness.settings.server_days}
    options |= {"seed": secrets.randbits(31), "out": harness.allocate_path()}
    is_local = all(urlsplit(url).hostname in ("127.0.0.1", "::1", "localhost") for url in model.urls)
    with contextlib.ExitStack() as stack:
        gpu_samples = stack.enter_context(sample_gpu_utilisation()) if is_local else []
        run = run_scenario(Scenario.validate_input(options), display=timer)
        requests = _recover_requests(run, RunDirectory(harness.allocate_path()))
        bare_seconds, bare_end_time = min(
            (asyncio.run(_time_bare_client(model, requests, factor * driver_count)), time.monotonic())
            for factor in BARE_CONCURRENCY_FACTORS
        )
    summary = run.read_summary()
    counters, seconds = summary["counters"], summary["seconds"]["driving"] - summary["seconds"]["boarding"]
    calls = run.read_table("model_calls", ["driver_id", "step", "seconds"]).to_pylist()
    latencies = [call["seconds"] for call in calls]
    return {
        "calls_per_second": len(requests) / seconds,
        "bare_calls_per_second": len(requests) / bare_seconds,
        "share_of_bare": bare_seconds / seconds,
        **_average_samples("gpu_utilisation", gpu_samples, timer.end_time, seconds),
        **_average_samples("bare_gpu_utilisation", gpu_samples, bare_end_time, bare_seconds),
        "decisions_per_second": len({(call["driver_id"], call["step"]) for call in calls}) / seconds,
        "tokens_per_second": (counters["prompt tokens"] + counters["completion tokens"]) / seconds,
        "in_flight": sum(latencies) / seconds,
        **{f"latency_p{rank}_seconds": float(np.percentile(latencies, rank)) for rank in (50, 90, 99)},
        "cached_share": counters["cached tokens"] / max(counters["prompt tokens"], 1),
    }


def _average_samples(metric: str, samples: list[GpuSample], end_time: float, seconds: float) -> Metrics:
    """Return the mean utilisation in the `seconds` before `end_time`, or nothing if there is no sample."""
    values = [value for sample_time, value in samples if end_time - seconds <= sample_time <= end_time]
    return {metric: statistics.mean(values)} if values else {}


def _recover_requests(run: RunDirectory, replay_directory: RunDirectory) -> list[ModelRequest]:
    """Replay `run`, whose journal has only its requests' hashes, and return them interleaved by driver."""
    requests, request_model = [], DriverGroup.request_model

    async def record_request(group: DriverGroup, request: ModelRequest) -> ReplyRecord:
        reply = await request_model(group, request)
        if not reply.get("is_reused"):
            requests.append(request)
        return reply

    with patch.object(DriverGroup, "request_model", record_request):
        replay_run(run, replay_directory)
    return sorted(requests, key=attrgetter("question_index"))


async def _time_bare_client(model: ModelSettings, requests: list[ModelRequest], concurrency: int) -> float:
    """Return the seconds that it takes to complete `requests`, with `concurrency` of them in flight."""
    client = AsyncClient(model.model_copy(update={"concurrency": concurrency}), model.urls)
    salt = {"cache_salt": secrets.token_hex(8)}
    try:
        await client.check_servers()
        start_time = time.perf_counter()
        await asyncio.gather(
            *(client.complete_chat(call.request | salt, call.driver_index) for call in requests)
        )
        return time.perf_counter() - start_time
    finally:
        await client.close()
