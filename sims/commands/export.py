"""Write a run as the contest's action logs.

The output directory also gets the run's drivers and the listings that the logs name, so
`fleet score logs=DIR` needs no other option.
"""

import sys
from datetime import date
from pathlib import Path

from fleet.core.validation import FrozenModel
from sims.config.options import parse_options
from sims.config.output_paths import choose_output_directory

CONTEST_START_DATE = date(2026, 3, 1)


class ExportOptions(FrozenModel):
    """The options of `fleet export`."""

    run: str
    """The directory of a finished run."""
    out: Path | None = None
    """A new directory for the logs. The default is under outputs/."""


def main(arguments: list[str]) -> int:
    """Export the run, and warn if the contest's own scorer would reject its logs."""
    options = parse_options(ExportOptions, arguments, __doc__)
    from fleet.contest.export import export_run  # loads the engine, which --help does not need
    from fleet.storage.run_directory import RunDirectory
    from sims.workflows.resume import load_stored_inputs

    output_directory, run = choose_output_directory(options.out, "export"), RunDirectory.open(options.run)
    _, inputs = load_stored_inputs(run)
    world = inputs.world
    export_run(run, inputs.cargo, inputs.drivers, world, output_directory)
    if world.roads or (inputs.cargo.start, world.speed_kmh, world.detour) != (CONTEST_START_DATE, 60, 1):
        warning = f"The contest's own scorer assumes a start on {CONTEST_START_DATE}, 60 km/h and no detour"
        print(f"{warning}, so only `fleet score` accepts these logs.", file=sys.stderr)
    print(f"{len(inputs.drivers)} logs written to {output_directory}")
    return 0
