"""Estimates the difference between the arms of a randomised experiment, with cluster-experiments."""

import math
import warnings
from collections.abc import Sequence
from typing import TypedDict

import numpy as np
import pandas as pd
from cluster_experiments import ClusteredOLSAnalysis, ConstantWashover, OLSAnalysis

from fleet.core.confidence import get_t_margin
from fleet.core.errors import FleetError
from fleet.core.limits import check_limit
from fleet.domain.clock import DAY_MINUTES

MAX_MATRIX_CELLS = 50_000_000
_MIN_BLOCKS_PER_SLOT = 4


class EffectEstimate(TypedDict):
    """An effect with its 95% interval. The keys are stored."""

    estimate: float
    standard_error: float
    low: float
    high: float
    clusters: int


def estimate_contrast(rows: pd.DataFrame, covariates: Sequence[str] = ()) -> EffectEstimate:
    """Regress `outcome` on `treated` and `covariates`, with errors clustered by `cluster` if `rows` has it.

    The library's intervals assume many clusters of equal size. This one uses Student's t with the effective
    number of clusters, less the coefficients that vary only between clusters.

    Raises:
        FleetError: There are too few clusters, or the covariates determine the treatment.
    """
    is_clustered = "cluster" in rows
    rows = rows.assign(cluster=pd.factorize(rows["cluster"])[0] if is_clustered else np.arange(len(rows)))
    control_count, treated_count = (rows["cluster"][rows["treated"] == arm].nunique() for arm in (0, 1))
    if min(control_count, treated_count) < 2:
        raise FleetError(
            f"each arm needs at least 2 randomised units, but there are {treated_count} treated and "
            f"{control_count} control"
        )
    level_count = sum(rows[name].nunique() for name in covariates if rows[name].dtype == "category")
    check_limit(len(rows) * level_count, MAX_MATRIX_CELLS, "rows times units; total the rows by block")
    options = {"target_col": "outcome", "treatment_col": "treated", "treatment": True}
    options["covariates"] = list(covariates)
    analysis = ClusteredOLSAnalysis(["cluster"], **options) if is_clustered else OLSAnalysis(**options)
    with warnings.catch_warnings(action="ignore"):  # A singular matrix matters only if the check below fails.
        result = analysis.get_inference_results(rows, alpha=0.05)
    matrix, names = result.fitted_model.model.exog, result.fitted_model.model.exog_names
    other_columns = np.delete(matrix, names.index("treated"), axis=1)
    if np.linalg.matrix_rank(matrix) == np.linalg.matrix_rank(other_columns):
        raise FleetError(f"the treatment is confounded with {' and '.join(covariates)}, which determine it")
    sizes, standard_error = np.bincount(rows["cluster"]), float(result.std_error)
    coefficient_count = 2 + sum(
        rows[name].nunique() - 1 if rows[name].dtype == "category" else 1
        for name in covariates
        if rows.groupby("cluster")[name].nunique().max() == 1
    )
    degrees_of_freedom = max(1.0, sizes.sum() ** 2 / (sizes**2).sum() - coefficient_count)
    if is_clustered:
        standard_error *= math.sqrt((degrees_of_freedom + coefficient_count - 1) / degrees_of_freedom)
    estimate, margin = float(result.ate), get_t_margin(standard_error, degrees_of_freedom)
    return {
        "estimate": estimate,
        "standard_error": standard_error,
        "low": estimate - margin,
        "high": estimate + margin,
        "clusters": len(sizes),
    }


def remove_washout(rows: pd.DataFrame, block_length: float, washout_length: float) -> pd.DataFrame:
    """Return the rows that are at least `washout_length` after their `unit`'s last switch.

    `rows` has `unit`, `treated`, the index of its `block`, and its `time` from the start of block 0.
    """
    if not washout_length:
        return rows
    # The library needs timestamps, so a block becomes one hour. It would drop a row at the washout's end.
    hour, origin = pd.Timedelta(hours=1), pd.Timestamp(0)
    timestamps = {
        "timestamp": origin + pd.to_timedelta(rows["time"] / block_length, unit="h"),
        "block_start": origin + pd.to_timedelta(rows["block"], unit="h"),
    }
    washover = ConstantWashover(hour * (washout_length / block_length) - pd.Timedelta(microseconds=10))
    kept = washover.washover(
        rows.assign(**timestamps), "block_start", "treated", ["unit", "block_start"], "timestamp"
    )
    return kept[rows.columns]


def estimate_switchback(rows: pd.DataFrame, block_minutes: float | None) -> EffectEstimate:
    """Compare treated and control blocks, net of each `unit`'s level and of the time of day.

    Errors are clustered by `block` across units, because units share the shocks of one time. The time of day
    is omitted if `block_minutes` is None, or if each time of day starts only a few blocks.
    """
    rows = rows.assign(cluster=rows["block"], unit=pd.Categorical(pd.factorize(rows["unit"])[0]))
    covariates = ["unit"] if rows["unit"].nunique() > 1 else []
    if block_minutes:
        rows["time_of_day"] = pd.Categorical(rows["block"] * block_minutes % DAY_MINUTES // 60)
        if 1 < rows["time_of_day"].nunique() <= rows["block"].nunique() / _MIN_BLOCKS_PER_SLOT:
            covariates.append("time_of_day")
    return estimate_contrast(rows, covariates)
