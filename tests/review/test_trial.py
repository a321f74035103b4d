"""`fleet trial`, and reviews of simulated runs against their counterfactual runs."""

import json

import pandas as pd
import pytest

from sims.cli import main

pytestmark = pytest.mark.usefixtures("empty_charts")


@pytest.fixture(scope="module")
def run_options(tmp_path_factory):
    path = tmp_path_factory.mktemp("drivers") / "drivers.json"
    drivers = [{"driver_id": f"D{i}", "current_lat": 23, "current_lng": 112.5 + i / 40} for i in range(80)]
    path.write_text(json.dumps(drivers))
    return [f"drivers.path={path}", "cargo.per_day=600", "days=10", "policy=greedy", "engine=inline"]


@pytest.fixture(scope="module")
def trial_directory(run_options, tmp_path_factory):
    directory = tmp_path_factory.mktemp("trial")
    subsidy = ["intervention.from_day=6", "intervention.rate=1", "intervention.cities=[佛山,东莞,中山]"]
    assert main(["trial", *run_options, *subsidy, "review.refits=20", f"out={directory}"]) == 0
    return directory


def read_table(run_directory, name):
    return pd.read_parquet(run_directory / f"{name}.parquet")


def test_trial_reports_estimate_and_true_effect(trial_directory):
    treated, counterfactual = (read_table(trial_directory / name, "panel") for name in ("run", "twin"))
    findings = json.loads((trial_directory / "review" / "review.json").read_bytes())
    truth, effects = findings["truth"], treated.income_yuan - counterfactual.income_yuan
    is_reviewed = (treated.treated == 1) & (treated.date < treated.date.max())
    assert truth["effect"] == pytest.approx(effects[is_reviewed].mean())
    assert findings["estimate"] == pytest.approx(truth["effect"] - truth["spillover"], rel=0.3)
    assert findings["attribution"][-1]["relation"] == "sum"
    assert "Against the twin run" in (trial_directory / "review" / "report.md").read_text("utf-8")


def test_run_panel_totals_orders_by_city_and_day(trial_directory):
    panel, all_orders = (read_table(trial_directory / "run", name) for name in ("panel", "orders"))
    orders = all_orders[all_orders.origin.str.contains("佛山市") & (all_orders.created // 1440 == 6)]
    row = panel[panel.city == "佛山市"].iloc[6]
    assert (str(row.date), row.treated, row.orders) == ("2026-03-07", 1, len(orders))
    assert row.income_yuan == pytest.approx(orders.fare_yuan.sum() - orders.cost_yuan.sum())
    assert row.deadhead_km == pytest.approx(orders.deadhead_km.sum())
    assert row.fill_rate == len(orders) / row.listings > 0


def test_counterfactual_run_is_identical_before_the_intervention(trial_directory):
    logs = [read_table(trial_directory / name, "steps") for name in ("run", "twin")]
    treated, counterfactual = (steps[steps.ended < 5 * 1440].reset_index(drop=True) for steps in logs)
    assert len(treated) > 500
    pd.testing.assert_frame_equal(treated, counterfactual)


def test_review_accepts_only_a_matching_run_as_twin(trial_directory, run_options, tmp_path, capsys):
    review_arguments = ["review", f"run={trial_directory / 'run'}", "refits=20"]
    for seed, expected_status in ((0, 0), (1, 2)):
        twin = tmp_path / f"twin{seed}"
        assert main(["run", *run_options, f"seed={seed}", f"out={twin}"]) == 0
        assert main([*review_arguments, f"twin={twin}", f"out={twin}-review"]) == expected_status
    assert "they differ in seed" in capsys.readouterr().err
    expected = (trial_directory / "review/review.json").read_bytes()
    assert (tmp_path / "twin0-review/review.json").read_bytes() == expected
    assert main(["review", f"run={tmp_path / 'twin0'}"]) == 2
    assert "has no intervention" in capsys.readouterr().err
