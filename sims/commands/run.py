"""Simulate a fleet.

With no options, ten generated drivers work a generated month on Ray. Each policy has settings of its
own, which docs/policies.md lists.

`fleet run -m policy=greedy,planner seed=0,1,2` sweeps every combination, and `experiment=NAME` runs a
predefined sweep: architectures, saturation or tuning. Hydra's flags work too, such as `--cfg job`,
`--config-dir` and `--config-name`. See docs/sweeps.md.
"""

from fleet.scenario.options import Scenario
from sims.config.options import print_requested_help


def main(arguments: list[str]) -> int:
    print_requested_help(Scenario, arguments, __doc__)
    from sims.sweeps.dispatch import run_job_or_sweep  # imported late to keep --help quick

    return run_job_or_sweep("run", arguments)
