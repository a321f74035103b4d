"""Compute an upper bound on each driver's net: with foresight, alone in the market and without fines.

With run=DIR, it bounds that run, and the run's report then shows the share that was reached.
Otherwise it takes the options of `fleet run`.
"""

from fleet.core.errors import FleetError
from fleet.core.terminal import print_escaped
from fleet.scenario.options import Scenario
from sims.config.options import parse_options


class BoundOptions(Scenario):
    """The options of `fleet bound`."""

    run: str | None = None
    """A finished run, instead of every other option."""


def main(arguments: list[str]) -> int:
    options = parse_options(BoundOptions, arguments, __doc__, "run")
    from sims.workflows import bounds as workflow  # imported late to keep --help quick

    if not options.run:
        for driver_id, bound in workflow.compute_scenario_bounds(options).items():
            print_escaped(f"{driver_id:<12}{bound:>12,.0f}")
        return 0
    if len(arguments) > 1:
        raise FleetError(f"run={options.run} takes no other option, because the run stores its own")
    nets, bounds = workflow.add_bounds_to_run(options.run)
    print(f"{'':<12}{'net':>12}{'bound':>12}{'reached':>9}")
    for driver_id, net in nets.items():
        _print_row(driver_id, net, bounds[driver_id])
    _print_row("all", sum(nets.values()), sum(bounds.values()))
    return 0


def _print_row(label: str, net: float, bound: float) -> None:
    print_escaped(f"{label:<12}{net:>12,.0f}{bound:>12,.0f}{f'{net / bound:.0%}' if bound else '':>9}")
