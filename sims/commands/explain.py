"""Show a driver's action at a given time, and the reasons for it."""

from datetime import datetime

from fleet.core.terminal import print_escaped
from fleet.core.validation import FrozenModel
from sims.config.options import parse_options


class ExplainOptions(FrozenModel):
    """The options of `fleet explain`."""

    run: str
    """The directory of a finished run."""
    driver: str
    """A driver's id."""
    at: datetime | None = None
    """A simulated time, such as 2026-03-10T14:00."""
    step: int | None = None
    """The index of a step, from 0, if `at` is not given. The default is the first step."""


def main(arguments: list[str]) -> int:
    """Print the explanation of one step."""
    options = parse_options(ExplainOptions, arguments, __doc__)
    from fleet.report.explanation import explain_step  # loads PyArrow, which --help does not need
    from fleet.storage.run_directory import RunDirectory

    print_escaped(explain_step(RunDirectory.open(options.run), options.driver, options.at, options.step))
    return 0
