"""`fleet trial design=`: experiment designs against the true effect of a full roll-out."""

import json
import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

from fleet.review.experiments.trial_results import score_design
from sims.cli import main

SMALL_MARKET = ["engine=inline", "days=3", "cargo.per_day=150", "drivers.count=12", "intervention.from_day=2"]


def read_trial(directory):
    return json.loads((directory / "trial.json").read_bytes())


def test_score_counts_coverage_and_power_in_the_true_direction():
    intervals = [(1, 3), (3, 5), (-3, -1), (-1, 5)]
    estimates = [{"estimate": (low + high) / 2, "low": low, "high": high} for low, high in intervals]
    score = score_design(estimates, [1.9, 2.1, 2, 2])
    assert (score["coverage"], score["power"]) == (0.5, 0.5)
    assert (score["bias"]["mean"], score["relative_bias"]) == pytest.approx((-0.5, -0.25))
    assert score["rmse"] == pytest.approx(5**0.5)
    assert score_design(estimates, [1, -1, 2, 0])["relative_bias"] is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["design=cities"], "switchback"),
        (["design=city", "seed=3"], "at least 2 seeds"),
        (["design=city", "days=5,6"], "give days one value"),
        (["design=city", "intervention=none"], "needs intervention="),
        (["design=city", "intervention.share=1"], "leaves one arm empty"),
        (["design=driver", "intervention=demand"], "design=driver: intervention=demand needs"),
        (["design=switchback", "washout_minutes=360"], "must be shorter"),
    ],
)
def test_invalid_trial_is_rejected_before_any_run(options, message, tmp_path, capsys):
    assert main(["trial", *options, f"out={tmp_path}/trial"]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "trial").exists()


@pytest.mark.slow
def test_trial_matches_its_runs_and_reuses_them(tmp_path):
    arguments = [
        "trial",
        "design=switchback,city,driver,listing",
        *SMALL_MARKET,
        "seed=4,1",
        f"out={tmp_path}",
    ]
    assert main([*arguments, "outcome=subsidy_cost"]) == 0
    summary_times = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("summary.json")}
    result = read_trial(tmp_path)
    assert (result["format"], result["baseline"], len(summary_times)) == (1, 0, 12)

    assert main([*arguments, "outcome=hauls"]) == 0
    assert {path: path.stat().st_mtime_ns for path in tmp_path.rglob("summary.json")} == summary_times
    estimates = pd.read_parquet(tmp_path / "estimates.parquet").set_index(["design", "seed"])

    def read_listings(sweep, key, value):
        jobs = pd.read_parquet(tmp_path / sweep / "sweep.parquet").set_index([key, "seed"])
        run = tmp_path / sweep / jobs.loc[(value, 1), "folder"]
        listings = pd.read_parquet(run / "market_listings.parquet").query("created >= 1440")
        return run, listings.assign(hauled=listings["status"] == "hauled")

    _, listings = read_listings("designs", "intervention.unit", "listing")
    means = listings.groupby("treated")["hauled"].mean()
    assert estimates.loc[("listing", 1), "estimate"] == pytest.approx(means[True] - means[False])
    run, listings = read_listings("designs", "intervention.unit", "driver")
    treated_ids = pd.read_parquet(run / "market_drivers.parquet").query("treated")["driver_id"]
    treated_share = listings["driver_id"].isin(treated_ids).mean()
    expected = 2 * treated_share - 2 * (listings["hauled"].mean() - treated_share)
    assert estimates.loc[("driver", 1), "estimate"] == pytest.approx(expected)
    assert "Switchback" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.slow
def test_design_without_enough_units_does_not_hide_the_others(tmp_path, capsys):
    options = ["design=switchback,listing", "intervention.block_minutes=1440", "seed=0,1", f"out={tmp_path}"]
    assert main(["trial", *SMALL_MARKET, *options]) == 1
    assert "design=switchback has no estimate: each arm needs" in capsys.readouterr().out
    assert ["score" in design for design in read_trial(tmp_path)["designs"]] == [False, True]


@pytest.mark.slow
@pytest.mark.parametrize(("scarce_side", "plentiful_side"), [("driver", "listing"), ("listing", "driver")])
def test_only_randomising_the_scarce_side_is_nearly_unbiased(scarce_side, plentiful_side, tmp_path):
    """Runs the commands in docs/trials.md that reproduce Johari and others (2022)."""
    page = (Path(__file__).parents[2] / "docs" / "trials.md").read_text("utf-8")
    [command] = re.findall(rf"^fleet (trial .*) out=scarce-{scarce_side}s$", page, re.MULTILINE)
    assert main([*shlex.split(command), "seed=0,1,2", f"out={tmp_path}"]) == 0
    scores = {design["design"]: design["score"] for design in read_trial(tmp_path)["designs"]}
    assert abs(scores[scarce_side]["relative_bias"]) < 0.25
    assert scores[plentiful_side]["relative_bias"] > 0.6
    assert scores[plentiful_side]["bias"]["low"] > 0
