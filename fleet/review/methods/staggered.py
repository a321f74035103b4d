"""Methods for units that start at different times: Callaway and Sant'Anna, and two-way fixed effects."""

from dataclasses import replace
from functools import lru_cache, partial

import numpy as np
import pandas as pd
from diff_diff import CallawaySantAnna, LinearRegression
from diff_diff.utils import within_transform

from fleet.review.estimates import Inference, IntervalEstimate, MethodFit, compute_slope_weights
from fleet.review.imputation import impute_missing
from fleet.review.methods.base import ClusteredMethod
from fleet.review.panel import NEVER, Panel

_MAX_COHORT_CELLS = 50_000_000


class StaggeredDid(ClusteredMethod):
    """Callaway and Sant'Anna's "overall dynamic effect": the mean of the event study from the start on."""

    accepts_missing = True

    def find_unmet_requirement(self, panel: Panel) -> str | None:
        if len(panel.cohorts) * panel.outcome.size > _MAX_COHORT_CELLS:
            return f"starts times cells is over the limit of {_MAX_COHORT_CELLS:,}; total the rows by week"
        return None

    def estimate_fit_ms(self, panel: Panel) -> float:
        return 3 + panel.outcome.size / 1500 + len(panel.periods) / 5

    def count_effective_treated(self, panel: Panel) -> float:
        # Every length of exposure has the same weight, and only early cohorts reach the long ones.
        exposures = len(panel.periods) - panel.starts[panel.is_treated, None]
        is_exposed = np.arange(exposures.max()) < exposures
        weights = (is_exposed / is_exposed.sum(axis=0)).mean(axis=1)
        return round(float(1 / (weights @ weights)), 6)

    def fit_panel(self, panel: Panel) -> MethodFit:
        fit, _ = _fit_event_study(_align_cohorts(_impute_interior(panel)))
        return fit

    def compute_inference(self, panel: Panel) -> Inference:
        fit, covariance = _fit_with_covariance(panel)

        def combine_gaps(weights: np.ndarray, treated_count: float) -> IntervalEstimate:
            return _build_estimate(panel, treated_count, weights @ fit.gaps, weights @ covariance @ weights)

        # diff-diff cannot estimate the variance of leads that only a few late units reach.
        unit_counts, is_post = _count_treated_by_offset(panel, fit.offsets), fit.offsets >= 0
        leads = ~is_post & (unit_counts >= panel.treated_count / 3)
        drift = None
        if leads.sum() > 1:
            slope_weights = compute_slope_weights(np.where(leads, fit.offsets, 0))
            drift = combine_gaps(slope_weights, unit_counts[leads].mean())
        return Inference(combine_gaps(is_post / is_post.sum(), self.count_effective_treated(panel)), drift)

    def estimate_event_study(self, panel: Panel) -> list[IntervalEstimate]:
        fit, covariance = _fit_with_covariance(panel)
        unit_counts = _count_treated_by_offset(panel, fit.offsets)
        return list(map(partial(_build_estimate, panel), unit_counts, fit.gaps, covariance.diagonal()))


class TwoWayFixedEffects(StaggeredDid):
    """One regression on unit and period effects, with the event study of `StaggeredDid`.

    No rule chooses it, because it compares late cohorts with early ones and so is biased if effects vary.
    """

    def count_effective_treated(self, panel: Panel) -> float:
        return panel.treated_count

    def fit_panel(self, panel: Panel) -> MethodFit:
        return replace(super().fit_panel(panel), effect=_regress_with_fixed_effects(panel).value)

    def compute_inference(self, panel: Panel) -> Inference:
        return replace(super().compute_inference(panel), effect=_regress_with_fixed_effects(panel))


def to_long_form(panel: Panel) -> pd.DataFrame:
    """Return a row for each observed cell. diff-diff counts periods from 1, and a control's start is 0."""
    unit, period = np.nonzero(~panel.is_missing)
    return pd.DataFrame({"unit": unit, "period": period + 1, "outcome": panel.outcome[unit, period]}).assign(
        start=np.where(panel.is_treated, panel.starts + 1, 0)[unit],
        treated=panel.is_treated[unit].astype(float),
        on=(period >= panel.starts[unit]).astype(float),
        post=(period >= panel.first_start).astype(int),
    )


def _impute_interior(panel: Panel) -> Panel:
    """Impute the missing values between each unit's first and last observation.

    A unit is measured from its last untreated period, so one missing value there would drop the unit.
    """
    is_leading = np.minimum.accumulate(panel.is_missing, axis=1)
    is_trailing = np.minimum.accumulate(panel.is_missing[:, ::-1], axis=1)[:, ::-1]
    return impute_missing(panel).drop_cells(is_leading | is_trailing)


def _align_cohorts(panel: Panel) -> Panel:
    """Return the treated units, net of the controls and shifted to one start, with one constant control.

    Its event study has the same gaps as that of `panel`, but not their errors. The time that diff-diff takes
    grows with the number of cohorts, so this serves the many refits that need no interval.
    """
    last_start, period_count = int(panel.cohorts[-1]), len(panel.periods)
    treated, controls = panel.select_units(panel.is_treated), panel.control_outcome
    outcome = np.full((len(treated.units) + 1, period_count + last_start - panel.first_start), np.nan)
    outcome[-1] = 0
    for start in panel.cohorts:
        rows, shift = np.flatnonzero(treated.starts == start), last_start - start
        control_trend = np.nanmean(controls - controls[:, [start - 1]], axis=0)
        outcome[rows, shift : shift + period_count] = treated.outcome[rows] - control_trend
    periods = tuple(map(str, range(outcome.shape[1])))
    return Panel((*treated.units, ""), periods, outcome, np.r_[[last_start] * len(treated.units), NEVER])


@lru_cache(maxsize=16)
def _fit_with_covariance(panel: Panel) -> tuple[MethodFit, np.ndarray]:
    return _fit_event_study(_impute_interior(panel))


def _fit_event_study(panel: Panel) -> tuple[MethodFit, np.ndarray]:
    """Return the Callaway and Sant'Anna fit, and the covariance matrix of its gaps."""
    estimator = CallawaySantAnna(estimation_method="reg", base_period="universal")
    events = estimator.fit(to_long_form(panel), "outcome", "unit", "period", "start").aggregate("event_study")
    is_finite = np.isfinite(events.att)
    offsets, gaps = np.asarray(events.event_time[is_finite], int), events.att[is_finite]
    covariance = np.zeros((len(offsets), len(offsets)))
    if events.vcov is not None:
        mask = np.isin(events.vcov_index, offsets)
        indexes = np.searchsorted(offsets, np.asarray(events.vcov_index)[mask])
        covariance[np.ix_(indexes, indexes)] = np.nan_to_num(events.vcov[np.ix_(mask, mask)])
    return MethodFit(float(gaps[offsets >= 0].mean()), offsets, gaps), covariance


def _count_treated_by_offset(panel: Panel, offsets: np.ndarray) -> np.ndarray:
    """Return the number of treated units that have a period at each of `offsets`."""
    periods = panel.starts[panel.is_treated, None] + offsets
    return ((periods >= 0) & (periods < len(panel.periods))).sum(axis=0)


def _build_estimate(panel: Panel, treated_count: float, value: float, variance: float) -> IntervalEstimate:
    """Correct diff-diff's asymptotic `variance` with the degrees of freedom of the smaller group."""
    unit_count = max(2, min(treated_count, panel.control_count))
    error = np.sqrt(max(variance, 0) * unit_count / (unit_count - 1))
    return IntervalEstimate.from_error(value, error, unit_count - 1, panel.tolerance)


def _regress_with_fixed_effects(panel: Panel) -> IntervalEstimate:
    rows = within_transform(to_long_form(panel), ["outcome", "on"], "unit", "period")
    regression = LinearRegression(cluster_ids=rows["unit"].to_numpy(), df_convention="cluster")
    regression.fit(rows[["on_demeaned"]].to_numpy(), rows["outcome_demeaned"].to_numpy())
    slope, degrees_of_freedom = regression.get_inference(1), min(panel.treated_count, panel.control_count) - 1
    return IntervalEstimate.from_error(slope.coefficient, slope.se, degrees_of_freedom, panel.tolerance)
