"""Measure loading, searches, whole runs, the other commands, a model server and the planner's earnings.

  fleet bench                                             loading, searches and the headline runs
  fleet bench suites=[fleets] fleets=[10,100,500,5000]    by policy, world, engine and drivers per actor
  fleet bench suites=[parallelism]                        a shared market's speed-up on 16 and 64 cores
  fleet bench suites=[server] fleets=[300] model=vllm     a GPU node
  fleet bench suites=[markets]                            the planner's net against tuned baselines

It writes bench.json and report.html. Run nothing else on the machine meanwhile.
"""

from sims.bench.settings import BenchmarkSettings
from sims.config.options import parse_options


def main(arguments: list[str]) -> int:
    settings = parse_options(BenchmarkSettings, arguments, __doc__, "bench")
    from sims.bench.suites import run_suites  # imported late to keep --help quick

    run_suites(settings)
    return 0
