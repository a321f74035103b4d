"""Write runs as a training dataset, with rewards and returns.

    fleet dataset run=DIR out=DIR

`datasets.load_dataset(OUT)` loads a Parquet row for each step, and `load_dataset(OUT/chat)` the same
decisions as conversations. No seed and no phrasing family of notes is in two splits.
"""

import sys
from functools import partial
from typing import Annotated

from pydantic import Field

from fleet.core.errors import FleetError
from fleet.core.validation import ONE_OR_MANY, FrozenModel
from sims.config.options import parse_options
from sims.config.output_paths import generate_output_path


class DatasetOptions(FrozenModel):
    """The options of `fleet dataset`."""

    run: Annotated[tuple[str, ...], ONE_OR_MANY] = Field(min_length=1)
    """The directory of a finished run or sweep, or several as [A,B]."""
    out: str | None = None
    """A new directory or URI. By default it is under outputs/."""
    validation_seeds: Annotated[tuple[int, ...] | None, ONE_OR_MANY] = None
    """The seeds of the validation split, as [7,8]. By default it has a tenth of the seeds."""
    test_seeds: Annotated[tuple[int, ...] | None, ONE_OR_MANY] = None
    """The seeds of the test split. By default it has the highest tenth."""


def main(arguments: list[str]) -> int:
    """Run `fleet dataset` with `key=value` arguments, and return the exit status."""
    options = parse_options(DatasetOptions, arguments, __doc__)
    from fleet.core.directory import Directory  # these imports load PyArrow, which --help does not need
    from fleet.training.datasets.export import export_dataset
    from sims.sweeps.collect_runs import open_runs

    runs = {
        str(run.path.resolve() if run.path else run): run for path in options.run for run in open_runs(path)
    }
    if not runs:
        raise FleetError(f"run={','.join(options.run)} has no successful run")
    output_directory = Directory(options.out or generate_output_path("dataset"))
    manifest = export_dataset(
        list(runs.values()), output_directory, options.validation_seeds, options.test_seeds
    )
    print_warning = partial(print, file=sys.stderr)
    for name, split in manifest["splits"].items():
        dropped = f" ({split['dropped_conversations']:,} more quote a phrasing family of another split)"
        counts = f"{split['steps']:,} steps, {split['conversations']:,} conversations"
        print(f"{name}: seeds {split['seeds']}, {counts}{dropped if split['dropped_conversations'] else ''}")
    if len({source["seed"] for source in manifest["runs"]}) == 1:
        print_warning("The runs have one seed, so there is one split. Sweep seed= for held-out splits.")
    if any((source["split"], source["phrasings"]) == ("train", "test") for source in manifest["runs"]):
        print_warning("The train split has the phrasings that `fleet eval` tests. Use cargo.phrasings=train.")
    print(f"written to {output_directory}")
    return 0
