"""The suite `commands`: every other command and the Python API, on a small, a typical and a tenfold input."""

import shutil
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from actors.local_cluster import start_local_cluster
from fleet.core.errors import FleetError, suggest_names
from fleet.model.stand_in import run_mock_server
from fleet.storage.run_directory import SUMMARY_FILE
from fleet.training.evaluation.benchmark import SIZES
from sims.bench.harness import BenchmarkCase, CaseResult, Harness, Metrics, run_command, run_python

API_PROGRAM = """
import sys
from sims import api
api.run(dict(argument.split("=", 1) for argument in sys.argv[1:]), engine="inline").table("orders")
"""
_INPUT_SIZES = (
    {"driver_count": 2, "daily_listings": 1_600, "city_count": 9, "place_count": 6_000},
    {"driver_count": 20, "daily_listings": 16_000, "city_count": 30, "place_count": 60_000},
    {"driver_count": 200, "daily_listings": 160_000, "city_count": 300, "place_count": 600_000},
)

_CaseFactories = dict[str, Callable[[], BenchmarkCase]]
"""By name, a function that prepares a case's inputs and returns the case. Only chosen cases are prepared."""


@dataclass
class _CaseBuilder:
    """Prepares the inputs of one size, and builds the cases that use them."""

    harness: Harness
    model_url: str
    driver_count: int
    daily_listings: int
    city_count: int
    """The number of cities in a panel of 365 days."""
    place_count: int

    @property
    def market_options(self) -> tuple[str, ...]:
        return f"cargo.per_day={self.daily_listings}", f"seed={self.harness.settings.seed}"

    @property
    def run_options(self) -> tuple[str, ...]:
        return f"drivers.count={self.driver_count}", *self.market_options

    @property
    def model_options(self) -> tuple[str, ...]:
        return "model=endpoint", f"model.url={self.model_url}"

    @cached_property
    def planner_run(self) -> str:
        return self._prepare_run()

    @cached_property
    def team_run(self) -> str:
        return self._prepare_run("policy=team", *self.model_options, "days=3", "policy.trust=full")

    @cached_property
    def places_path(self) -> str:
        return self._prepare_input("site", "sample", f"count={self.place_count}", suffix=".csv")

    def build_case(self, *arguments: str, **output_suffixes: str) -> BenchmarkCase:
        """Return a case that runs `fleet`. Each keyword names an output option, with a new path each call."""

        def run_case() -> Metrics:
            paths = {key: Path(self.harness.allocate_path(suffix)) for key, suffix in output_suffixes.items()}
            metrics = run_command(*arguments, *(f"{key}={path}" for key, path in paths.items()))
            for path in filter(Path.is_file, paths.values()):
                path.unlink()  # the largest cargo file takes gigabytes
            return metrics

        return run_case

    def list_cases(self) -> _CaseFactories:
        return self._list_run_cases() | self._list_review_cases() | self._list_siting_cases()

    def _list_run_cases(self) -> _CaseFactories:
        """List the cases of the commands that make or read a run."""
        build_case, options, allocate_path = self.build_case, self.run_options, self.harness.allocate_path

        def build_reading_case(command: str, *arguments: str, **output_suffixes: str) -> BenchmarkCase:
            return build_case(command, f"run={self.planner_run}", *arguments, **output_suffixes)

        def run_api_program() -> Metrics:
            return run_python("-c", API_PROGRAM, *options, f"out={allocate_path()}")

        def resume_unfinished_copy(run: str) -> Metrics:
            ignore = shutil.ignore_patterns(SUMMARY_FILE, "*.parquet")
            return run_command("resume", f"run={shutil.copytree(run, allocate_path(), ignore=ignore)}")

        def prepare_logs() -> str:
            return self._prepare_input("export", f"run={self.planner_run}")

        return {
            "generate": lambda: build_case("generate", *options, cargo_out=".jsonl", drivers_out=".json"),
            "rules": lambda: build_case("rules", *options),
            "run": lambda: build_case("run", *options, "engine=inline", out=""),
            "api": lambda: run_api_program,
            "resume": lambda: partial(resume_unfinished_copy, self.planner_run),
            "replay": lambda: build_reading_case("replay", out=""),
            "fork": lambda: build_reading_case("fork", "at=2026-03-25T12:00", "policy=hourly", out=""),
            "report": lambda: build_reading_case("report"),
            "explain": lambda: build_reading_case("explain", "driver=D0001", "step=3"),
            "bound": lambda: build_reading_case("bound"),
            "dataset": lambda: build_reading_case("dataset", out=""),
            "dataset team": lambda: build_case("dataset", f"run={self.team_run}", out=""),
            "export": lambda: build_reading_case("export", out=""),
            "score": lambda: build_case("score", f"logs={prepare_logs()}", out=""),
            "compare": lambda: build_case(
                "compare", self.planner_run, self._prepare_run("policy=greedy"), out=""
            ),
            "pack": lambda: build_case("pack", *self.market_options, out=""),
            "site yards": lambda: build_case("site", "yards", *self.market_options, "seeds=2", out=""),
            "learn": lambda: build_case("learn", f"run={self.team_run}", "tries=1", "seeds=2", out=""),
        }

    def _list_review_cases(self) -> _CaseFactories:
        def build_review_case() -> BenchmarkCase:
            panel_path = self.harness.allocate_path(".csv")
            _write_panel(panel_path, self.city_count, self.harness.settings.seed)
            columns = "unit=city", "time=day", "outcome=orders", "treated=on"
            return self.build_case("review", f"panel={panel_path}", *columns, out="")

        trial_fleet = f"drivers.count={20 * self.driver_count}"  # a typical trial has 400 drivers
        return {
            "review": build_review_case,
            "trial": lambda: self.build_case("trial", *self.market_options, trial_fleet, out=""),
        }

    def _list_siting_cases(self) -> _CaseFactories:
        def build_tool_case(tool: str, argument: str, **output_suffixes: str) -> BenchmarkCase:
            return self.build_case("site", tool, f"pois={self.places_path}", argument, **output_suffixes)

        sample_arguments = "site", "sample", f"count={self.place_count}"
        cases: _CaseFactories = {"site sample": partial(self.build_case, *sample_arguments, out=".csv")}
        for tool in ("recommend", "evaluate", "map"):
            cases[f"site {tool}"] = partial(build_tool_case, tool, "category=cafe", out="")
        for tool in ("scene", "match", "geocode", "reverse", "geohash", "nearby"):
            cases[f"site {tool}"] = partial(build_tool_case, tool, "place=Amber Gate")
        question = "question=Where should I open a cafe near Amber Gate?"
        return cases | {"site ask": partial(build_tool_case, "ask", question, out="")}

    def _prepare_run(self, *options: str) -> str:
        return self._prepare_input("run", *self.run_options, "engine=inline", *options)

    def _prepare_input(self, *arguments: str, suffix: str = "") -> str:
        """Run `fleet` without measuring it, and return the path that it wrote."""
        run_command(*arguments, f"out={(path := self.harness.allocate_path(suffix))}")
        return path


def measure_commands(harness: Harness) -> Iterator[CaseResult]:
    """Measure the cases that the option `commands` names, or all. The model is a mock that has no latency.

    Raises:
        FleetError: `commands` has an unknown name.
    """
    with run_mock_server() as server:
        builders = [_CaseBuilder(harness, server.url, **size) for size in _INPUT_SIZES]
        sized_factories = [builder.list_cases() for builder in builders]
        all_names = ["help", *sized_factories[0], "eval", "submit"]
        names = harness.settings.commands or all_names
        if unknown_name := next((name for name in names if name not in all_names), None):
            raise FleetError(
                f"commands has no case {unknown_name!r}; {suggest_names(unknown_name, all_names)}"
            )
        for name in names:
            if name == "help":
                for command in ("--help", "run --help"):
                    yield harness.measure_case(command, partial(run_command, *command.split()))
            elif name == "eval":
                yield from _measure_evaluation(builders[0])
            elif name == "submit":
                yield _measure_submission(builders)
            else:
                cases = [factories[name]() for factories in sized_factories]
                yield harness.measure_case(name, partial(_run_each_size, cases))


def _measure_evaluation(builder: _CaseBuilder) -> Iterator[CaseResult]:
    """Measure each of the benchmark's two sizes, as `fleet eval` has no input to scale."""
    for size in SIZES:
        case = builder.build_case("eval", *builder.model_options, f"size={size}", out="")
        yield builder.harness.measure_case(f"eval size={size}", case)


def _measure_submission(builders: list[_CaseBuilder]) -> CaseResult:
    with start_local_cluster(jobs_api=True) as cluster:
        job = "submit", f"address={cluster.dashboard_url}", f"python={sys.executable}", "run", "engine=inline"
        cases = [builder.build_case(*job, *builder.run_options, out="") for builder in builders]
        return builders[0].harness.measure_case("submit", partial(_run_each_size, cases))


def _run_each_size(cases: list[BenchmarkCase]) -> Metrics:
    """Run a case on the small, the typical and the tenfold input. Growth is from typical to tenfold."""
    small, typical, tenfold = (case() for case in cases)
    return {
        **typical,
        **{f"small_{metric}": value for metric, value in small.items()},
        **{f"tenfold_{metric}": value for metric, value in tenfold.items()},
        "time_growth": tenfold["seconds"] / typical["seconds"],
        "cpu_growth": tenfold["cpu_seconds"] / typical["cpu_seconds"],
        "memory_growth": tenfold["peak_mb"] / typical["peak_mb"],
    }


def _write_panel(path: str, city_count: int, seed: int) -> None:
    """Write a CSV file of a year's daily orders, in which every third city is treated from day 200."""
    rng = np.random.default_rng(seed)
    city, day = np.indices((city_count, 365))
    treated = (city % 3 == 0) & (day >= 200)
    orders = rng.uniform(80, 200, (city_count, 1)) + day / 20 + 5 * treated + rng.normal(0, 6, city.shape)
    rows = np.column_stack([column.ravel() for column in (city, day, treated, orders)])
    np.savetxt(path, rows, "c%d,%d,%d,%.1f", header="city,day,on,orders", comments="")
