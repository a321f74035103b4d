"""Applies the chosen handling of outliers, which gives the panel that is analysed."""

from dataclasses import replace

from fleet.core.errors import FleetError
from fleet.review.data.validation import ValidatedPanel
from fleet.review.imputation import compute_outlier_excess
from fleet.review.panel import Panel
from fleet.review.stored_schema import stored_dataclass


@stored_dataclass("panel", "outliers", "other_handling", "candidates", "every_row")
class PreparedPanel:
    """The panel that is analysed, and the variants of it that the checks refit on."""

    panel: Panel
    outlier_handling: str = "keep"
    outlier_variant: Panel | None = None
    """If there are outliers, the panel without them if they are kept, and otherwise with them."""
    other_controls_panel: Panel | None = None
    unbalanced_panel: Panel | None = None


def prepare_panel(validated: ValidatedPanel, handling: str) -> PreparedPanel:
    """Keep, drop or clip the outliers as `handling` says. Raise FleetError if nothing comparable remains."""
    panel, variant = validated.panel, None
    if validated.outliers.count:
        excess = compute_outlier_excess(panel)
        dropped, clipped = panel.drop_cells(excess != 0), replace(panel, outcome=panel.outcome - excess)
        variant = replace(dropped if handling == "keep" else panel, parts={})
        comparable = {"keep": panel, "drop": dropped, "clip": clipped}[handling].drop_incomparable()
        if comparable is None:
            raise FleetError("outliers=drop leaves nothing to compare; use outliers=keep or outliers=clip")
        panel = comparable
    return PreparedPanel(panel, handling, variant, validated.other_controls_panel, validated.unbalanced_panel)
