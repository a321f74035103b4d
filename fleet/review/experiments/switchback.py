"""Reviews a user's switchback, and writes `switchback.json` and its page. See docs/trials.md."""

from contextlib import suppress
from pathlib import Path
from typing import TypedDict

import pandas as pd
from pydantic import JsonValue

from fleet.core.directory import Directory
from fleet.core.errors import FleetError
from fleet.io.input_file import hash_file
from fleet.report.page import write_report
from fleet.review.experiments.contrast import EffectEstimate, estimate_switchback, remove_washout
from fleet.review.experiments.options import SwitchbackRequest
from fleet.review.experiments.switchback_table import read_switchback_rows

SWITCHBACK_FILE, SWITCHBACK_FORMAT = "switchback.json", 1
_WASHOUT_SHARES = (0, 0.25, 0.5)
_MIN_RELIABLE_BLOCKS = 20


class WashoutEstimate(EffectEstimate):
    """The effect with another washout."""

    washout: float


class SwitchbackFindings(TypedDict):
    """`switchback.json`. Changing a key needs a new SWITCHBACK_FORMAT and a migration."""

    format: int
    request: dict[str, JsonValue]
    sha256: str
    effect: EffectEstimate
    control_mean: float
    rows_used: int
    rows_in_washout: int
    rows_without_outcome: int
    washouts: list[WashoutEstimate]


def review_switchback(request: SwitchbackRequest, out: Path | str) -> SwitchbackFindings:
    """Estimate the treatment's effect on the outcome's mean per row, and write the findings to `out`.

    Raises:
        FleetError: The table is invalid or has too few blocks, or `out` holds something else.
    """
    directory, stored_request = Directory(out), request.model_dump(mode="json")
    sha256 = hash_file(request.panel)
    if not directory.contains_file(SWITCHBACK_FILE):
        directory.ensure_empty()
    else:
        stored: SwitchbackFindings = directory.read_versioned_json(SWITCHBACK_FILE, SWITCHBACK_FORMAT)
        if (stored["request"], stored["sha256"]) != (stored_request, sha256):
            raise FleetError(f"out={out} holds a review with other options or data; choose another directory")
    rows, is_clock_time = read_switchback_rows(request)
    block_minutes = request.block if is_clock_time else None

    def select_rows(washout: float) -> pd.DataFrame:
        return remove_washout(rows, request.block, washout).dropna(subset="outcome")

    used_rows, known_count = select_rows(request.washout), int(rows["outcome"].count())
    effect = estimate_switchback(used_rows, block_minutes)
    washouts: list[WashoutEstimate] = [{"washout": request.washout, **effect}]
    for washout in {share * request.block for share in _WASHOUT_SHARES} - {request.washout}:
        with suppress(FleetError):  # A longer washout can leave too few blocks.
            washouts.append({"washout": washout, **estimate_switchback(select_rows(washout), block_minutes)})
    findings: SwitchbackFindings = {
        "format": SWITCHBACK_FORMAT,
        "request": stored_request,
        "sha256": sha256,
        "effect": effect,
        "control_mean": float(used_rows["outcome"][~used_rows["treated"]].mean()),
        "rows_used": len(used_rows),
        "rows_in_washout": known_count - len(used_rows),
        "rows_without_outcome": len(rows) - known_count,
        "washouts": sorted(washouts, key=lambda item: item["washout"]),
    }
    directory.write_json(SWITCHBACK_FILE, findings)
    template = Path(__file__).parent / "templates" / "switchback.html"
    write_report(
        directory, template, title="Switchback review", findings=findings, lines=format_findings(findings)
    )
    return findings


def format_findings(findings: SwitchbackFindings) -> list[str]:
    """Return the sentences that state the effect and the data behind it."""
    effect = findings["effect"]
    lines = [
        f"Effect on {findings['request']['outcome']} by switchback: {effect['estimate']:+.4g} (95% interval "
        f"{effect['low']:.4g} to {effect['high']:.4g}), from a control mean of "
        f"{findings['control_mean']:.4g}.",
        f"It uses {findings['rows_used']:,} rows in {effect['clusters']:,} blocks, and omits "
        f"{findings['rows_in_washout']:,} in washouts and "
        f"{findings['rows_without_outcome']:,} without an outcome.",
    ]
    if effect["clusters"] < _MIN_RELIABLE_BLOCKS:
        lines.append(f"With fewer than {_MIN_RELIABLE_BLOCKS} blocks, the interval is only approximate.")
    return lines
