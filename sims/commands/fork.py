"""Continue a finished run from some time with other options, in a new directory.

  fleet fork run=DIR at=2026-03-10T14:00 policy=hourly driver_ids=[D0001] out=DIR
  fleet fork -m run=DIR at=2026-03-10,2026-03-20 intervention=subsidy,commission

The fork has exactly its parent's past, and repeats none of its model calls. It may change the policy, the
model, the engine, the intervention and the platform. Any option that is not given keeps the parent's value,
and not the default below. `fleet compare FORK` shows where the two runs diverge. See docs/sweeps.md.
"""

from sims.config.fork_options import ForkOptions
from sims.config.options import print_requested_help


def main(arguments: list[str]) -> int:
    print_requested_help(ForkOptions, arguments, __doc__)
    from sims.sweeps.dispatch import run_job_or_sweep  # imported late to keep --help quick

    return run_job_or_sweep("fork", arguments)
