"""One estimation method applied to one panel."""

import zlib
from functools import cached_property, partial
from typing import Literal

import numpy as np
from diff_diff import LinearRegression

from fleet.review.estimates import Inference, IntervalEstimate, MethodFit
from fleet.review.imputation import impute_missing
from fleet.review.methods.base import ClusteredMethod
from fleet.review.methods.selection import METHODS, MIN_CLUSTER_COUNT
from fleet.review.panel import Panel
from fleet.review.placebos import MIN_PLACEBOS_TO_RANK, PlaceboDistribution

_CHECK_BUDGET_MS = 2500
_MIN_REFITS = 3
_MIN_PLACEBOS_FOR_INTERVAL = 16
_MAX_BLOCKS = 4

VarianceSource = Literal["units", "placebos", "periods"]


class Study:
    """A method's fit and intervals on one panel, each computed on first use.

    Checks and attribution derive their studies with `apply_to_panel`, so they cannot change the method.

    Attributes:
        observed_panel: The panel as it was given. It must be a result of `Panel.drop_incomparable`.
        panel: The panel that is fitted. Missing values are imputed unless the method accepts them.
        max_refits: The number of refits that one check may make, which is lower if a fit is slow.
    """

    def __init__(self, panel: Panel, name: str, seed: int = 0, refits: int = 200) -> None:
        """Apply the method called `name` to `panel`."""
        self.method_name, self.seed, self.observed_panel = name, seed, panel
        self.method = METHODS[name]
        self.panel = panel if self.method.accepts_missing else impute_missing(panel)
        affordable_refits = int(_CHECK_BUDGET_MS / self.method.estimate_fit_ms(panel))
        self.max_refits = min(refits, max(_MIN_REFITS, affordable_refits))

    def apply_to_panel(self, panel: Panel) -> "Study | None":
        """Return a study of `panel` with the same method, or None if the method cannot run on it."""
        comparable = panel.drop_incomparable()
        if comparable is None or self.method.find_unmet_requirement(comparable):
            return None
        return Study(comparable, self.method_name, self.seed, self.max_refits)

    def create_rng(self, purpose: str) -> np.random.Generator:
        """Return a generator that is seeded by `seed` and `purpose`. Renaming a purpose changes results."""
        return np.random.default_rng([self.seed, zlib.crc32(purpose.encode())])

    @cached_property
    def fit(self) -> MethodFit:
        return self.method.fit_panel(self.panel)

    @cached_property
    def placebos(self) -> PlaceboDistribution:
        # The minimum overrides the time budget, because an interval needs a spread to measure.
        min_count = _MIN_PLACEBOS_FOR_INTERVAL if self.variance_source == "placebos" else MIN_PLACEBOS_TO_RANK
        count = max(self.max_refits, min_count)
        return PlaceboDistribution.from_panel(self.panel, self.method, count, self.create_rng("placebos"))

    @property
    def variance_source(self) -> VarianceSource | None:
        """The variation from which intervals are computed, or None if the panel is too small for any."""
        panel = self.panel
        if not isinstance(self.method, ClusteredMethod):
            return "placebos"
        effective_count = self.method.count_effective_treated(panel)
        if effective_count < MIN_CLUSTER_COUNT and panel.control_count > effective_count + 2:
            return "placebos"
        if min(panel.treated_count, panel.control_count) > 1:
            return "units"
        return "periods" if min(panel.first_start, len(panel.periods) - panel.first_start) > 1 else None

    @cached_property
    def inference(self) -> Inference | None:
        """The intervals of the effect and the drift, or None if the panel is too small for them."""
        if self.variance_source == "units" and isinstance(self.method, ClusteredMethod):
            return self.method.compute_inference(self.panel)
        if self.variance_source == "periods":
            return _infer_from_period_blocks(self.fit, self.panel.tolerance)
        if self.variance_source is None or len(self.placebos.fits) < 2:
            return None
        drift = self.placebos.estimate_interval(self.fit, lambda fit: fit.drift)
        effect = self.placebos.estimate_interval(self.fit, lambda fit: fit.effect)
        return Inference(effect, drift if (self.fit.offsets < 0).sum() > 1 else None)

    @property
    def effect(self) -> IntervalEstimate:
        """The effect of a study that is known to have an `inference`, such as a review's main study."""
        assert self.inference is not None
        return self.inference.effect

    def estimate_event_study(self) -> list[IntervalEstimate]:
        """Return an estimate of the gap at each of the fit's offsets."""
        if self.variance_source == "units" and isinstance(self.method, ClusteredMethod):
            return self.method.estimate_event_study(self.panel)
        if self.variance_source == "placebos":
            statistics = [partial(MethodFit.get_gap, offset=offset) for offset in self.fit.offsets]
            return [self.placebos.estimate_interval(self.fit, statistic) for statistic in statistics]
        gaps, tolerance = self.fit.gaps, self.panel.tolerance
        pre_gaps = gaps[self.fit.offsets < 0]
        error = pre_gaps.std(ddof=1) * np.sqrt(1 + 1 / len(pre_gaps))
        return [IntervalEstimate.from_error(gap, error, len(pre_gaps) - 1, tolerance) for gap in gaps]


def _infer_from_period_blocks(fit: MethodFit, tolerance: float) -> Inference:
    """Compute intervals from the gap's means over long blocks of periods, which are nearly independent.

    This is the only variation that is available if a group has a single unit.
    """

    def average_blocks(values: np.ndarray) -> np.ndarray:
        return np.array([block.mean() for block in np.array_split(values, min(_MAX_BLOCKS, len(values)))])

    def estimate_slope(value: float, regressor: np.ndarray, gaps: np.ndarray) -> IntervalEstimate:
        slope = LinearRegression(vcov_type="classical").fit(regressor[:, None], gaps).get_inference(1)
        return IntervalEstimate.from_error(value, slope.se, len(gaps) - 2, tolerance)

    is_pre = fit.offsets < 0
    pre, post = average_blocks(fit.gaps[is_pre]), average_blocks(fit.gaps[~is_pre])
    effect = estimate_slope(fit.effect, np.repeat([0.0, 1.0], [len(pre), len(post)]), np.r_[pre, post])
    drift = estimate_slope(fit.drift, average_blocks(fit.offsets[is_pre]), pre) if len(pre) > 2 else None
    return Inference(effect, drift)
