"""The suites `latency` and `scheduling`: how long a fleet waits for a model, and its calls in flight.

They use a mock server with a fixed latency, so they say nothing about a model.
"""

from collections import Counter
from collections.abc import Iterator
from functools import partial

from fleet.model.scripted import Script, choose_first_allowed, choose_highest_value
from fleet.model.stand_in import run_mock_server
from fleet.storage.run_directory import RunDirectory
from sims.bench.harness import CaseResult, Harness, Metrics, run_command

GPU_LATENCY_SECONDS = 0.05


def measure_latency(harness: Harness) -> Iterator[CaseResult]:
    """Measure the largest fleet in a shared market with no board lag, at a latency typical of a GPU.

    The team stops asking a model that does no better than chance, so that mock is also measured with
    `policy.trust=full`.
    """
    settings = harness.settings
    options = "policy=team", f"drivers.count={max(settings.fleets)}", f"days={settings.server_days}"

    def run_team(script: Script, trust: str) -> Metrics:
        with run_mock_server(script, GPU_LATENCY_SECONDS) as server:
            model, out = ("model=endpoint", f"model.url={server.url}"), harness.allocate_path()
            metrics = run_command("run", *options, trust, *model, f"seed={settings.seed}", f"out={out}")
        counters = RunDirectory(out).read_summary()["counters"]
        model_share = counters["takes chosen by the model"] / max(counters["takes"], 1)
        return metrics | {"calls": len(server.calls), "model_share_of_takes": model_share}

    for script, trust in (
        (choose_highest_value, "policy.trust=earned"),
        (choose_first_allowed, "policy.trust=earned"),
        (choose_first_allowed, "policy.trust=full"),
    ):
        name = f"{' '.join(options)} {trust}, {script.__name__}"
        yield harness.measure_case(name, partial(run_team, script, trust))


def measure_scheduling(harness: Harness) -> Iterator[CaseResult]:
    """Measure three worlds, each with a latency at which the calls, and not the CPU, limit the speed."""

    def measure_world(world: str, days: int, latency_seconds: float) -> CaseResult:
        case = partial(_count_calls_in_flight, harness, [world, f"days={days}"], latency_seconds)
        return harness.measure_case(f"{world}, {days} days, stand-in server", case)

    yield measure_world("world=private", days=31, latency_seconds=1.2)
    yield measure_world("world=shared", days=4, latency_seconds=0.25)
    yield measure_world("world.refresh_minutes=30", days=4, latency_seconds=0.8)


def _count_calls_in_flight(harness: Harness, options: list[str], latency_seconds: float) -> Metrics:
    """Return the mean number of calls that the server is answering, from the first call to the last.

    The baseline is the best that a barrier at each simulated minute could do with the same calls: with no
    overhead, a minute would last for the most calls that one driver makes in it.
    """
    driver_count, out = max(harness.settings.fleets), harness.allocate_path()
    with run_mock_server(choose_highest_value, latency_seconds) as server:
        model = "model=endpoint", f"model.url={server.url}", f"model.concurrency={driver_count}"
        fleet = "policy=team", f"drivers.count={driver_count}", f"seed={harness.settings.seed}"
        run_command("run", *fleet, *options, *model, f"out={out}")
    calls = RunDirectory(out).read_table("model_calls", ["driver_id", "minute"]).to_pylist()
    server.calls = server.calls[-len(calls) :]  # drop the preference parser's calls, which came first
    max_calls_by_minute = Counter[int]()
    for (_, minute), call_count in Counter((call["driver_id"], call["minute"]) for call in calls).items():
        max_calls_by_minute[minute] = max(max_calls_by_minute[minute], call_count)
    in_flight, baseline = server.get_mean_in_flight(), len(calls) / max_calls_by_minute.total()
    return {"in_flight": in_flight, "barrier": baseline, "times_barrier": in_flight / baseline}
