"""Run a command on a Ray cluster, follow its log and return its exit code.

    fleet submit address=http://127.0.0.1:8265 run -m policy=greedy,planner seed=0,1,2 out=/shared/sweep
    fleet submit address=http://127.0.0.1:8265 stop=JOB

If the cluster uses a token, it comes from $RAY_AUTH_TOKEN, $RAY_AUTH_TOKEN_PATH or ~/.ray/auth_token. The
command is `run` unless you name another. The code, the config and your policy are uploaded. Inputs and out=
are paths or URIs that the cluster's head node can open.
"""

import os
import shlex
import sys
import tempfile
from pathlib import Path

from actors.submission import RayJobClient
from fleet.core.errors import FleetError
from fleet.core.validation import FrozenModel
from sims.config.options import HELP_FLAGS, parse_options

COMMANDS_WITH_OUTPUT = ("run", "replay", "fork", "compare", "learn", "trial", "bench")
OUTPUT_PREFIXES = ("out=", "hydra.run.dir=", "hydra.sweep.dir=")
ENTRYPOINT_MODULE = "sims.workflows.job_entrypoint"


class SubmitOptions(FrozenModel):
    """The options of `fleet submit`. Every other argument belongs to the submitted command."""

    address: str | None = None
    """The head node's dashboard URL. By default it is $RAY_API_SERVER_ADDRESS."""
    ship: tuple[str, ...] = ()
    """More files or directories to upload to the job's working directory, as [drivers.json,my_package]."""
    python: str = "python"
    """The cluster's Python interpreter."""
    wait: bool = True
    """If false, print the job's id and return at once."""
    status: str | None = None
    """The id of a job whose status to print, instead of a command."""
    follow: str | None = None
    """The id of a job whose log to follow."""
    stop: str | None = None
    """The id of a job to stop. A stopped run can be resumed."""


def main(arguments: list[str]) -> int:
    submit_keys = {*SubmitOptions.model_fields, *HELP_FLAGS}
    submit_arguments = [argument for argument in arguments if argument.partition("=")[0] in submit_keys]
    options = parse_options(SubmitOptions, submit_arguments, __doc__)
    command = [argument for argument in arguments if argument not in (*submit_arguments, "--")]
    if not (address := options.address or os.environ.get("RAY_API_SERVER_ADDRESS")):
        raise FleetError("option address is required: the dashboard URL, as in address=http://127.0.0.1:8265")
    if job_id := options.status or options.follow or options.stop:
        if command:
            raise FleetError(f"status=, follow= and stop= take no command, but got {command[0]}")
        client = RayJobClient(address)
    else:
        client, job_id = _submit_command(address, options, command)
        print(job_id, flush=True)
        if not options.wait:
            return 0
    if options.stop:
        client.stop_job(job_id)
    try:
        status = client.get_status(job_id) if options.status else client.follow_job(job_id, not options.stop)
    except KeyboardInterrupt:
        print(f"the job continues; to stop it: fleet submit address={address} stop={job_id}", file=sys.stderr)
        raise
    print(f"job {job_id} {status.name}{f': {status.message}' if status.message else ''}")
    return 0 if options.stop else status.exit_code


def _submit_command(address: str, options: SubmitOptions, command: list[str]) -> tuple[RayJobClient, str]:
    """Upload the code and start `command`. Return the connected client and the job's id."""
    from sims.workflows.job_bundle import JobBundle  # imported late to keep --help quick

    if not command or "=" in command[0] or command[0].startswith("-"):
        command = ["run", *command]
    has_output = any(argument.lstrip("+").startswith(OUTPUT_PREFIXES) for argument in command)
    if command[0] in COMMANDS_WITH_OUTPUT and not has_output:
        raise FleetError("give out= on shared storage or as a URI: Ray deletes a job's working directory")
    with tempfile.TemporaryDirectory(prefix="fleet-bundle-") as directory:
        bundle = JobBundle(Path(directory), options.ship)
        entrypoint = [options.python, "-u", "-m", ENTRYPOINT_MODULE, *bundle.rewrite_command(command)]
        client = RayJobClient(address)
        return client, client.submit_job(shlex.join(entrypoint), Path(directory))
