"""Compares the nets of paired runs. Each driver has a private market, so each is one paired sample."""

from collections.abc import Mapping, Sequence

import numpy as np

from fleet.storage.evaluation_schema import Earnings, StageResult
from fleet.storage.run_directory import RunDirectory
from fleet.training.evaluation.benchmark import REFERENCE_OPTIONS, Trial, hash_inputs
from fleet.training.evaluation.statistics import estimate_mean, estimate_ratio


def compare_earnings(trial: Trial, runs: Mapping[str, Sequence[RunDirectory]]) -> StageResult:
    """Return the result of `trial`, given a finished run for each seed of `model` and of each reference."""
    drivers = {
        name: [driver for run in arm_runs for driver in run.read_summary()["drivers"]]
        for name, arm_runs in runs.items()
    }
    nets = {name: np.array([driver["net"] for driver in drivers[name]]) / trial.days for name in runs}
    gaps = nets["oracle"] - nets["blind"]
    shares = {name: estimate_ratio(nets[name] - nets["blind"], gaps) for name in ("keywords", "model")}
    earnings = Earnings(
        seeds=trial.seeds,
        drivers=trial.driver_count,
        days=trial.days,
        nets={name: estimate_mean(values) for name, values in nets.items()},
        differences={name: estimate_mean(nets["model"] - nets[name]) for name in REFERENCE_OPTIONS},
        gap=estimate_mean(gaps),
        gap_shares={name: share for name, share in shares.items() if share},
        dropped_drivers=sum(bool(driver["error"]) for driver in drivers["model"]),
    )
    manifests = [run.read_manifest() for run in runs["blind"]]
    inputs = (
        [(manifest["portable_listings_crc32"], manifest["policy_revisions"]) for manifest in manifests],
        [[preference["content"] for preference in driver["preferences"]] for driver in drivers["blind"]],
    )
    return StageResult(inputs_hash=hash_inputs(inputs), earnings=earnings)
