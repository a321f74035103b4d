"""Simulate a run with and without an intervention, review it, and show the estimate beside the true effect.

  fleet trial out=DIR
  fleet trial intervention=demand 'intervention.cities=[佛山,东莞]' review.outcome=orders

It takes the options of `fleet run`, and those of `fleet review` after `review.`. By default, 400 greedy
drivers work for 28 days, and a third of the cities get a subsidy from day 15.

With design=, it runs experiment designs beside a full roll-out, and reports their bias, coverage and power.
`fleet trial design=city --help` lists those options.

  fleet trial design=city,driver,listing,switchback
"""

from fleet.core.directory import Directory
from fleet.review.experiments.options import DesignOptions
from fleet.review.request import Request
from fleet.scenario.options import Scenario
from sims.config.extras import require_extra
from sims.config.options import parse_options, print_requested_help
from sims.config.output_paths import generate_output_path

_DESIGN_HELP = """Run experiment designs beside a full roll-out, and report their bias, coverage and power.

  fleet trial design=city,driver,listing,switchback out=DIR
  fleet trial design=switchback intervention=platform intervention.platform.pricing=surge 'seed=range(0,20)'

It also takes the options of `fleet run`. By default, 40 greedy drivers share 400 listings a day for 8 days,
half of the units get a subsidy from day 3, and there are 10 seeds. Repeat the command to continue it.
"""


class TrialOptions(Scenario):
    """The options of `fleet trial`."""

    review: Request = Request()


def main(arguments: list[str]) -> int:
    """Run `fleet trial`, and return its exit status."""
    if any(argument.lstrip("+").startswith("design=") for argument in arguments):
        return _compare_designs(arguments)
    options = parse_options(TrialOptions, arguments, __doc__, "trial")
    require_extra("review")
    # These load the simulator and the review extra, which --help does not need.
    from sims.workflows.progress import TerminalDisplay
    from sims.workflows.run_panels import build_run_request, simulate_with_counterfactual
    from sims.workflows.terminal_review import review_in_terminal

    output_directory = Directory(options.out or generate_output_path("trial"))
    output_directory.ensure_empty()
    scenario = Scenario(**{name: getattr(options, name) for name in Scenario.model_fields})
    run, counterfactual = simulate_with_counterfactual(scenario, str(output_directory), TerminalDisplay())
    request = build_run_request(options.review.model_copy(update={"twin": counterfactual}), run)
    return review_in_terminal(request, str(output_directory / "review"), options.model)


def _compare_designs(arguments: list[str]) -> int:
    print_requested_help(DesignOptions, arguments, _DESIGN_HELP)
    values, sweep_arguments = {}, []
    for argument in arguments:
        key, _, text = argument.lstrip("+").partition("=")
        if key in DesignOptions.model_fields:
            values[key] = text
        else:
            sweep_arguments.append(argument)
    options = DesignOptions.validate_input(values, "option ")
    require_extra("review")
    # These load the simulator and the review extra, which --help does not need.
    from sims.sweeps.design_trial import print_trial_result, run_design_trial
    from sims.workflows.progress import TerminalDisplay

    return print_trial_result(*run_design_trial(options, sweep_arguments, TerminalDisplay()))
