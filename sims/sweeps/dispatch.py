"""Runs the command line of `fleet run` or `fleet fork`, as one job or as a sweep."""

from actors.session import prestart_local_ray
from fleet.scenario.options import Scenario
from fleet.storage.run_directory import RunDirectory
from sims.config.command_line import CommandLine
from sims.config.composer import Composer
from sims.config.fork_options import OPTIONS_BY_COMMAND, ForkOptions
from sims.config.hydra_job import run_single_job
from sims.workflows.progress import TerminalDisplay, print_run_result


def run_job_or_sweep(command: str, arguments: list[str]) -> int:
    """Run `command`, print its result, and return the exit code."""
    composer = Composer(OPTIONS_BY_COMMAND[command], command, CommandLine.from_arguments(arguments))
    composer.print_requested_config()
    if (config := composer.compose_single_run()) is not None:
        return print_run_result(run_single_job(composer, config, _start_job))
    from sims.sweeps.printing import print_sweep_result
    from sims.sweeps.sweep import run_sweep  # this loads SciPy, which a single run does not need

    return print_sweep_result(run_sweep(arguments, TerminalDisplay(), command=command))


def _start_job(options: Scenario) -> None:
    # These load the simulator, so each is imported only after the options have been validated.
    if isinstance(options, ForkOptions):
        from sims.workflows.fork import prepare_fork, run_fork

        parent = RunDirectory.open(options.run)
        run_fork(prepare_fork(parent, options.at, options.changes, options.driver_ids), TerminalDisplay())
    else:
        with prestart_local_ray(options.engine.kind):  # Ray starts while the simulator is imported
            from sims.workflows.simulation import run_scenario

            run_scenario(options, display=TerminalDisplay())
