"""Score action logs in the contest's format.

The scorer validates every step, and sums fares, costs and fines. A directory from `fleet export` needs only
logs=, because it holds its own cargo, drivers, days and world.
"""

from fleet.contest.score_options import ScoreOptions
from sims.config.options import parse_options
from sims.config.output_paths import choose_output_directory


def main(arguments: list[str]) -> int:
    """Score the logs, write the summary and the tables, and print the summary."""
    options = parse_options(ScoreOptions, arguments, __doc__, "score")
    from fleet.contest.scoring import score_logs  # loads the engine, which --help does not need
    from fleet.storage.run_directory import RunDirectory
    from sims.workflows.progress import print_summary

    output_path = choose_output_directory(options.out, "score")
    print_summary(score_logs(options, output_path), RunDirectory(output_path))
    return 0
