"""Run a finished run again from its journal, with no model server.

The exit code is 1 if the digest differs from the recorded one, as it may after a change of code.
"""

import sys

from fleet.core.validation import FrozenModel
from sims.commands.resume import CargoOverride
from sims.config.options import parse_options
from sims.config.output_paths import generate_output_path


class ReplayOptions(FrozenModel):
    """The options of `fleet replay`."""

    run: str
    """The recorded run's directory."""
    out: str | None = None
    """A new directory or URI. By default it is under outputs/."""
    cargo: CargoOverride = CargoOverride()


def main(arguments: list[str]) -> int:
    options = parse_options(ReplayOptions, arguments, __doc__)
    from fleet.storage.run_directory import RunDirectory  # imported late to keep --help quick
    from sims.workflows.progress import TerminalDisplay, print_run_result
    from sims.workflows.resume import replay_run

    recorded = RunDirectory.open(options.run)
    replayed = RunDirectory(options.out or generate_output_path("replay"))
    replay_run(recorded, replayed, options.cargo.to_overrides(), TerminalDisplay())
    exit_code = print_run_result(replayed)
    if replayed.read_summary()["digest"] != recorded.read_summary()["digest"]:
        cause = "the code has changed, or a policy is not repeatable"
        print(f"the digest is not that of {recorded}: {cause}", file=sys.stderr)
        return 1
    print(f"the digest is that of {recorded}")
    return exit_code
