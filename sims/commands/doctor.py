"""Check that a run can start on this machine or cluster, and print the remedy for each problem.

    fleet doctor experiment=gpu_fleet
    RAY_ADDRESS=HOST:PORT fleet doctor model=vllm
    fleet submit address=http://127.0.0.1:8265 doctor model=vllm

It takes the options of the run to check, but starts no driver and no model server. It exits with 1 if a
check fails.
"""

from fleet.core.terminal import print_escaped
from fleet.scenario.options import Scenario
from sims.config.options import parse_options


def main(arguments: list[str]) -> int:
    scenario = parse_options(Scenario, arguments, __doc__, "run")
    from sims.workflows.diagnosis import diagnose_scenario  # imported late to keep --help quick

    failure_count = 0
    for section in diagnose_scenario(scenario):
        print_escaped(section.title)
        for finding in section.findings:
            print_escaped(f"  {finding.status:<8}{finding.name:<14}{finding.message}")
            failure_count += finding.status == "FAILED"
    print(f"{failure_count} check(s) failed" if failure_count else "no check failed")
    return 1 if failure_count else 0
