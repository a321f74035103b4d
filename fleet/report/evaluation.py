"""The `report.html` of `fleet eval`, for one model or for several that ran the same benchmark."""

from collections import Counter
from collections.abc import Iterable, Sequence

from fleet.core.directory import Directory
from fleet.core.errors import FleetError
from fleet.core.validation import FrozenModel
from fleet.report.estimate_figures import PlottedEstimate, build_interval_figure
from fleet.report.evaluation_tables import (
    READER_NAMES,
    Evaluations,
    build_tables,
    format_estimate,
    get_earnings,
)
from fleet.report.page import MUTED_COLOUR, PALETTE, TEMPLATE_DIRECTORY, write_report
from fleet.storage.evaluation_schema import EVALUATION_FILE, EVALUATION_FORMAT, Estimate, Evaluation

LEADERBOARD_FILE = "evaluations.json"


class _Leaderboard(FrozenModel):
    """The stored schema of LEADERBOARD_FILE, which has a copy of each compared evaluation."""

    format: int = EVALUATION_FORMAT
    evaluations: dict[str, Evaluation]


def contains_evaluations(directory: Directory) -> bool:
    """Return whether `directory` holds an evaluation or a comparison of several."""
    return directory.contains_file(EVALUATION_FILE) or directory.contains_file(LEADERBOARD_FILE)


def read_evaluations(directory: Directory) -> Evaluations:
    """Return the evaluation in `directory`, or those that it compares."""
    if not directory.contains_file(LEADERBOARD_FILE):
        evaluation = Evaluation.from_directory(directory)
        return {evaluation.label: evaluation}
    content = directory.read_versioned_json(LEADERBOARD_FILE, EVALUATION_FORMAT)
    return _Leaderboard.validate_input(content, f"{directory}/{LEADERBOARD_FILE}: ").evaluations


def compare_evaluations(directories: Sequence[Directory], output_directory: Directory) -> None:
    """Write one page for the evaluations in `directories`.

    Raises:
        FleetError: `output_directory` is not empty, a directory has no evaluation, or two evaluations differ
            in the benchmark's version, size or inputs.
    """
    output_directory.ensure_empty()
    sources = {
        (str(directory), label): evaluation
        for directory in directories
        for label, evaluation in read_evaluations(directory).items()
    }
    _check_comparable((location, evaluation) for (location, _), evaluation in sources.items())
    label_counts = Counter(label for _, label in sources)
    evaluations = {
        f"{label} ({location})" if label_counts[label] > 1 else label: evaluation
        for (location, label), evaluation in sources.items()
    }
    output_directory.write_json(
        LEADERBOARD_FILE, _Leaderboard(evaluations=evaluations).model_dump(mode="json")
    )
    write_evaluation_report(output_directory)


def get_headlines(evaluations: Evaluations) -> dict[str, Estimate]:
    """Return the share of the gap that each model recovers as a reader, highest first."""
    earnings = get_earnings(evaluations, "reader")
    shares = {label: item.gap_shares["model"] for label, item in earnings.items() if item.gap_shares}
    return dict(sorted(shares.items(), key=lambda pair: -pair[1].value))


def write_evaluation_report(directory: Directory) -> None:
    """Write `report.html` from the results in `directory`, or raise FleetError if they are invalid."""
    evaluations = read_evaluations(directory)
    headlines, first = get_headlines(evaluations), next(iter(evaluations.values()))
    shares = [_to_plotted_share(label, share, PALETTE[0]) for label, share in headlines.items()]
    if headlines:
        keyword_share = get_earnings(evaluations, "reader")[next(iter(headlines))].gap_shares["keywords"]
        shares.append(_to_plotted_share(READER_NAMES["keywords"], keyword_share, MUTED_COLOUR))
    write_report(
        directory,
        TEMPLATE_DIRECTORY / "evaluation.html",
        title=f"Evaluation of {first.label if len(evaluations) == 1 else f'{len(evaluations)} models'}",
        evaluations=evaluations,
        first=first,
        headlines={label: format_estimate(share) for label, share in headlines.items()},
        figure=build_interval_figure(shares, "percent of the gap from blind to oracle", include_zero=True),
        tables=list(build_tables(evaluations)),
    )


def _to_plotted_share(label: str, share: Estimate, colour: str) -> PlottedEstimate:
    return PlottedEstimate(label, 100 * share.value, 100 * share.low, 100 * share.high, colour)


def _check_comparable(evaluations: Iterable[tuple[str, Evaluation]]) -> None:
    first_values: dict[str, tuple[str, object]] = {}
    for location, evaluation in evaluations:
        values: dict[str, object] = {"benchmark version": evaluation.benchmark, "size": evaluation.size}
        values |= {
            f"inputs of stage {stage}": result.inputs_hash for stage, result in evaluation.stages.items()
        }
        for name, value in values.items():
            first_location, first_value = first_values.setdefault(name, (location, value))
            if value != first_value:
                raise FleetError(
                    f"{first_location} and {location} cannot be compared, as they differ in the {name}:"
                    f" {first_value} and {value}"
                )
