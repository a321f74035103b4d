"""The `report.html` of `fleet train`: the earnings after each round, and the loss of each job."""

from pathlib import Path
from statistics import fmean

import numpy as np

from fleet.core.confidence import get_mean_interval
from fleet.core.directory import Directory
from fleet.report.estimate_figures import PlottedEstimate, build_interval_figure
from fleet.report.page import GAIN_COLOUR, MUTED_COLOUR, PlotlyJson, write_report
from fleet.report.units import DisplayUnits
from fleet.training.finetuning.record import TrainingRecord

MAX_LOSS_POINTS = 60


def estimate_round_net(record: TrainingRecord, round_number: int) -> PlottedEstimate:
    """Return a round's mean net, with the 95% interval of its paired difference from the planner's."""
    round_, planner_yuan = record.rounds[round_number], fmean(record.planner_nets)
    low, high = get_mean_interval(np.subtract(round_.nets, record.planner_nets))
    label = f"round {round_number}" if round_number else "base model"
    colour = GAIN_COLOUR if round_.kept else MUTED_COLOUR
    return PlottedEstimate(label, fmean(round_.nets), planner_yuan + low, planner_yuan + high, colour)


def describe_round(record: TrainingRecord, round_number: int) -> str:
    """Return one line with a round's net, its accuracies, and whether it was kept."""
    estimate, planner_yuan = estimate_round_net(record, round_number), fmean(record.planner_nets)
    parts = [f"{estimate.label}: net {estimate.value:,.0f} a driver"]
    if planner_yuan > 0:
        low, high = ((bound or 0) / planner_yuan for bound in (estimate.lower_bound, estimate.upper_bound))
        parts.append(f"{estimate.value / planner_yuan:.0%} of the planner ({low:.0%} to {high:.0%})")
    round_ = record.rounds[round_number]
    parts += [f"{job} {share:.0%} right" for job, share in round_.accuracies.items()]
    return ", ".join(parts) + ("" if not round_number else "; kept" if round_.kept else "; rejected")


def write_training_report(directory: Directory) -> None:
    """Write `report.html` from the record in `directory`, or raise FleetError if that is invalid."""
    record = TrainingRecord.from_directory(directory)
    currency_name, round_numbers = DisplayUnits(record.currency).currency_name, range(len(record.rounds))
    estimates = [estimate_round_net(record, number) for number in round_numbers]
    estimates.append(PlottedEstimate("planner", fmean(record.planner_nets)))
    write_report(
        directory,
        Path(__file__).with_name("training.html"),
        title=f"Training of {record.base_model}",
        record=record,
        round_lines=[describe_round(record, number) for number in round_numbers],
        net_figure=build_interval_figure(estimates, f"net in {currency_name} a driver", include_zero=True),
        loss_figure=_build_loss_figure(record),
    )


def _build_loss_figure(record: TrainingRecord) -> PlotlyJson:
    traces = []
    for job in sorted({loss.job for loss in record.losses}):
        points = np.array(
            [(step, loss.loss) for step, loss in enumerate(record.losses, 1) if loss.job == job]
        )
        chunks = np.array_split(points, min(len(points), MAX_LOSS_POINTS))
        steps, losses = np.transpose([chunk.mean(axis=0) for chunk in chunks])
        traces.append({"name": job, "x": steps, "y": losses, "mode": "lines"})
    y_axis = {"title": {"text": "cross-entropy of an answer token"}, "type": "log"}
    return {
        "data": traces,
        "layout": {"xaxis": {"title": {"text": "step"}}, "yaxis": y_axis, "showlegend": True},
    }
