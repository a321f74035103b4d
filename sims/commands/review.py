"""Estimate the causal effect of a change from a panel of units and periods.

  fleet review panel=sales.csv unit=city time=day outcome=orders treated=on out=DIR
  fleet review run=RUN outcome=income_yuan
  fleet review resume=DIR accept=yes
  fleet review design=switchback panel=orders.csv time=created outcome=filled treated=arm block=60 washout=10

The exit status is 1 if the report fails verification, and 3 while the review waits for approval.
"""

from typing import Literal

from fleet.core.directory import Directory
from fleet.core.errors import FleetError
from fleet.core.terminal import print_escaped
from fleet.model.settings import ModelSettings
from fleet.review.experiments.options import SwitchbackRequest
from fleet.review.request import Request
from sims.config.extras import require_extra
from sims.config.options import parse_options
from sims.config.output_paths import generate_output_path


class ReviewOptions(Request):
    """The options of `fleet review`."""

    run: str | None = None
    """Instead of panel=, the directory of a run with an intervention. twin= is then a run too."""
    out: str | None = None
    """The review directory or URI. Repeating the command continues the review that it holds."""
    resume: str | None = None
    """The directory of a review to continue with its stored options."""
    accept: str | None = None
    """With resume=, the answer that the review is waiting for: yes, or another choice."""
    model: ModelSettings = ModelSettings()
    design: Literal["switchback"] | None = None
    """switchback, if the treatment was switched on and off at random in blocks of time."""
    block: float | None = None
    """With design=switchback, a block's length: in minutes, or in the units of a numeric time column."""
    washout: float = 0
    """With design=switchback, the time after each switch to omit, in the same units."""
    treated_value: str | None = None
    """With design=switchback, the treated arm's label in treated=, such as B, if that is not 0 and 1."""


def main(arguments: list[str]) -> int:
    """Run `fleet review`, and return its exit status."""
    options = parse_options(ReviewOptions, arguments, __doc__, "review")
    out = options.out or str(generate_output_path("review"))
    if options.design:
        return _review_switchback(options, out)
    if names := options.model_fields_set & {"block", "washout", "treated_value"}:
        raise FleetError(f"{min(names)}= requires design=switchback")
    if sum(map(bool, (options.panel, options.run, options.resume))) != 1:
        raise FleetError("give one of panel=FILE, run=DIR and resume=DIR; see `fleet review --help`")
    if options.accept and not options.resume:
        raise FleetError(f"accept={options.accept} requires resume=DIR")
    require_extra("review")
    from sims.workflows import terminal_review  # It needs the review extra.

    if options.resume:
        if changed := options.model_fields_set - {"resume", "accept", "model"}:
            raise FleetError(f"a resumed review keeps its options; {min(changed)}= needs a new review")
        settings = options.model if any(argument.startswith("model") for argument in arguments) else None
        return terminal_review.resume_in_terminal(options.resume, settings, options.accept)
    request = Request.validate_input(options.model_dump(include=set(Request.model_fields)))
    if options.run:
        from sims.workflows.run_panels import build_run_request  # It loads the simulator, which is slow.

        request = build_run_request(request, options.run)
    return terminal_review.review_in_terminal(request, out, options.model)


def _review_switchback(options: ReviewOptions, out: str) -> int:
    names = options.model_fields_set - {"design", "out"}
    if options.model == ModelSettings():  # The config always sets the model's kind.
        names -= {"model"}
    if unused_names := names - SwitchbackRequest.model_fields.keys():
        raise FleetError(f"{min(unused_names)}= does not apply to design=switchback")
    request = SwitchbackRequest.validate_input(options.model_dump(include=names), "option ")
    require_extra("review")
    from fleet.review.experiments.switchback import format_findings, review_switchback  # It needs the extra.

    print_escaped("\n".join(format_findings(review_switchback(request, out))))
    print_escaped(f"Report: {Directory(out) / 'report.html'}")
    return 0
