"""Breaks the effect down by group of units, by period and by part of the outcome."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import Literal

import numpy as np

from fleet.review.estimates import IntervalEstimate
from fleet.review.methods.selection import MIN_PERIODS_TO_MATCH
from fleet.review.panel import Panel, to_log_scale
from fleet.review.stored_schema import stored_dataclass
from fleet.review.study import Study

_MAX_SEGMENTS = 12
_MIN_SEGMENT_CONTROLS = 5
_PARTS_TOLERANCE = 0.005

PartsRelation = Literal["sum", "product", "none"]


@stored_dataclass("label", "treated", "controls", "value", "estimate", "share")
class SubgroupEffect:
    """The effect on one group of units, range of periods or part of the outcome."""

    label: str
    treated_count: int
    control_count: int
    value: float
    estimate: IntervalEstimate | None
    share: float | None = None
    """The fraction of the breakdown's total, or None if that total is not distinguishable from zero."""


@stored_dataclass("kind", "shares", "column", "relation", "left_out")
class EffectBreakdown:
    """The effects of the subgroups along one dimension."""

    kind: Literal["segment", "size", "start", "phase", "parts"]
    subgroups: tuple[SubgroupEffect, ...]
    column: str = ""
    relation: PartsRelation = "none"
    """How the parts combine into the outcome. The factors of a product are reported in logs."""
    omitted_count: int = 0


def attribute_effect(study: Study, is_log_scale: bool) -> tuple[EffectBreakdown, ...]:
    """Refit the study by segment or size, by cohort or phase, and by part. Empty breakdowns are omitted."""
    panel = study.panel
    breakdowns = [_split_by_label(study, np.array(texts), name) for name, texts in panel.segments.items()]
    if panel.treated_count > 1 and not panel.segments:
        is_larger = panel.pre_means > np.median(panel.pre_means[panel.is_treated])
        # Units that are ranked on few periods regress to their mean, which only controls ranked alike offset.
        control_counts = np.bincount(is_larger[~panel.is_treated], minlength=2)
        if panel.first_start >= MIN_PERIODS_TO_MATCH or control_counts.min() >= _MIN_SEGMENT_CONTROLS:
            labels = np.where(is_larger, "larger", "smaller")
            breakdowns.append(replace(_split_by_label(study, labels), kind="size"))
    breakdowns.append(_split_by_cohort(study) if len(panel.cohorts) > 1 else _split_by_phase(study))
    if panel.parts:
        breakdowns.append(_split_by_part(study, is_log_scale))
    return tuple(breakdown for breakdown in breakdowns if breakdown.subgroups)


def _split_by_label(study: Study, labels: np.ndarray, column: str = "") -> EffectBreakdown:
    """Refit each segment against the controls that have its label if there are enough, or else all."""
    panel, is_control = study.panel, ~study.panel.is_treated
    counts = Counter(labels[panel.is_treated].tolist())

    def select_segment(mask: np.ndarray) -> Panel:
        has_controls = (mask & is_control).sum() >= _MIN_SEGMENT_CONTROLS
        return panel.select_units(mask if has_controls else mask | is_control)

    segments = sorted(label for label, _ in counts.most_common(_MAX_SEGMENTS))
    effects = _refit_subgroups(study, ((label, select_segment(labels == label)) for label in segments))
    if not (omitted_count := len(counts) - len(effects)):
        effects = _add_shares(study, effects, [effect.treated_count for effect in effects])
    return EffectBreakdown("segment", effects, column, omitted_count=omitted_count)


def _split_by_cohort(study: Study) -> EffectBreakdown:
    """Refit on up to four groups of consecutive cohorts."""
    panel, is_control = study.panel, ~study.panel.is_treated
    groups = np.array_split(panel.cohorts, min(4, len(panel.cohorts)))
    masks = {_format_range(panel, group): np.isin(panel.starts, group) | is_control for group in groups}
    panels = ((label, panel.select_units(mask)) for label, mask in masks.items())
    return EffectBreakdown("start", _refit_subgroups(study, panels))


def _split_by_phase(study: Study) -> EffectBreakdown:
    """Refit on the first and on the second half of the treated periods."""
    panel, periods = study.panel, np.arange(len(study.panel.periods))
    halves, is_pre = np.array_split(periods[panel.first_start :], 2), periods < panel.first_start
    if not len(halves[1]):
        return EffectBreakdown("phase", ())
    masks = {_format_range(panel, half): is_pre | np.isin(periods, half) for half in halves}
    effects = _refit_subgroups(study, ((label, panel.select_periods(mask)) for label, mask in masks.items()))
    if len(effects) == 2:
        effects = _add_shares(study, effects, list(map(len, halves)))
    return EffectBreakdown("phase", effects)


def _split_by_part(study: Study, is_log_scale: bool) -> EffectBreakdown:
    """Refit with each of the panel's parts as the outcome."""
    panel = study.observed_panel
    outcome = np.exp(panel.outcome) if is_log_scale else panel.outcome
    relation = _detect_relation(outcome, np.array(list(panel.parts.values())))

    def replace_outcome(part: np.ndarray) -> Panel:
        values = to_log_scale(part) if relation == "product" else part
        return replace(panel, outcome=values).drop_cells(panel.is_missing)

    effects = _refit_subgroups(study, ((name, replace_outcome(part)) for name, part in panel.parts.items()))
    if not (omitted_count := len(panel.parts) - len(effects)) and relation != "none":
        effects = _add_shares(study, effects, [1] * len(effects))
    return EffectBreakdown("parts", effects, relation=relation, omitted_count=omitted_count)


def _detect_relation(outcome: np.ndarray, parts: np.ndarray) -> PartsRelation:
    """Return whether the sum or the product of `parts` equals `outcome` in more than 95% of the cells."""

    def equals_outcome(values: np.ndarray) -> bool:
        mask = np.isfinite(outcome + values) & (outcome != 0)
        return bool(mask.any() and np.isclose(values[mask], outcome[mask], _PARTS_TOLERANCE, 0).mean() > 0.95)

    return "sum" if equals_outcome(parts.sum(0)) else "product" if equals_outcome(parts.prod(0)) else "none"


def _refit_subgroups(study: Study, panels: Iterable[tuple[str, Panel]]) -> tuple[SubgroupEffect, ...]:
    effects = []
    for label, panel in panels:
        if refit := study.apply_to_panel(panel):
            treated_count, control_count = refit.panel.treated_count, refit.panel.control_count
            estimate = refit.effect if refit.inference else None
            effects.append(SubgroupEffect(label, treated_count, control_count, refit.fit.effect, estimate))
    return tuple(effects)


def _add_shares(
    study: Study, effects: tuple[SubgroupEffect, ...], weights: list[int]
) -> tuple[SubgroupEffect, ...]:
    """Set each effect's share of the weighted total, if that has the sign of a significant overall effect."""
    amounts = np.array([effect.value for effect in effects]) * weights
    if not study.effect.is_significant or amounts.sum() * study.effect.value <= 0:
        return effects
    shares = (amounts / amounts.sum()).tolist()
    return tuple(replace(effect, share=share) for effect, share in zip(effects, shares, strict=True))


def _format_range(panel: Panel, period_indexes: np.ndarray) -> str:
    return " ~ ".join(dict.fromkeys((panel.periods[period_indexes[0]], panel.periods[period_indexes[-1]])))
