"""The findings of a review: everything that its report may state, and the main content of review.json."""

from fleet.review.attribution import EffectBreakdown
from fleet.review.check_results import CheckResult
from fleet.review.data.validation import DataNote
from fleet.review.estimation import EstimationResult
from fleet.review.ground_truth import GroundTruth
from fleet.review.methods.selection import MethodChoice
from fleet.review.specification import Specification
from fleet.review.stored_schema import stored_dataclass


@stored_dataclass("rows", "treated", "controls", "periods_before", "periods_after", "starts", "notes")
class SampleSummary:
    """The size of the analysed panel, and the notes on its data."""

    row_count: int
    treated_count: int
    control_count: int
    pre_period_count: int
    post_period_count: int
    cohort_count: int
    notes: tuple[DataNote, ...]


@stored_dataclass(
    "method", "estimate", "interval", "grade", "standard_error", "p_value", "significant", "question",
    "read_from_question", "specification", "choice", "sample", "limits", "estimation", "checks",
    "attribution", "truth", "confidence",
)  # fmt: skip
class Findings:
    """The estimate, its evidence grade, and every result that they rest on."""

    method: str
    estimate: float
    """The effect per treated unit and period, in the outcome's unit or in logs."""
    interval: tuple[float, float]
    """The lower and upper end of the 95% confidence interval."""
    grade: str
    """The strength of the evidence, from A (strong) to D (unreliable)."""
    standard_error: float
    p_value: float
    is_significant: bool
    question: str | None
    inferred_options: dict[str, str]
    """The options that were inferred from the question."""
    specification: Specification
    method_choice: MethodChoice
    sample: SampleSummary
    limitations: tuple[str, ...]
    estimation: EstimationResult
    checks: dict[str, CheckResult]
    breakdowns: tuple[EffectBreakdown, ...]
    ground_truth: GroundTruth | None
    confidence: float = 0.95

    def format_summary(self) -> str:
        """Return the estimate, its interval and the grade on one line."""
        low, high = self.interval
        return f"{self.estimate:.5g}, 95% interval {low:.5g} to {high:.5g}, grade {self.grade}"
