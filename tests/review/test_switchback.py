"""`fleet review design=switchback`, on generated switchbacks with a known effect."""

import json

import numpy as np
import pandas as pd
import pytest

from fleet.review.experiments.contrast import estimate_switchback, remove_washout
from sims.cli import main

COLUMN_OPTIONS = ["design=switchback", "time=time", "outcome=outcome", "treated=treated", "unit=unit"]
TRUE_EFFECT = 2


def generate_switchback(seed=0, block_count=96, noise=0.1, lag_steps=0):
    """Two units that switch separately, with a row every 20 minutes in blocks of an hour."""
    rng, frames = np.random.default_rng(seed), []
    minutes, shocks = np.arange(block_count * 3) * 20, rng.normal(0, noise, block_count).repeat(3)
    for unit, level in (("North", 10), ("South", 50)):
        treated = rng.integers(2, size=block_count).repeat(3)
        outcomes = level + TRUE_EFFECT * np.roll(treated, lag_steps) + 5 * np.sin(minutes // 60 * np.pi / 12)
        outcomes += shocks + rng.normal(0, noise, block_count).repeat(3)
        frames.append(pd.DataFrame({"unit": unit, "time": minutes, "treated": treated, "outcome": outcomes}))
    return pd.concat(frames, ignore_index=True)


def add_timestamps(rows):
    return rows.assign(time=pd.Timestamp("2026-03-13") + pd.to_timedelta(rows["time"], unit="min"))


@pytest.fixture
def review_rows(tmp_path):
    def run_review(rows, *options, name="review", **csv_options):
        rows.to_csv(path := tmp_path / f"{name}.csv", index=False, **csv_options)
        out = tmp_path / name
        assert main(["review", *COLUMN_OPTIONS, f"panel={path}", "block=60", f"out={out}", *options]) == 0
        return json.loads((out / "switchback.json").read_bytes())

    return run_review


def test_washout_removes_the_bias_of_carry_over(review_rows, tmp_path):
    findings = review_rows(add_timestamps(generate_switchback(lag_steps=1)), "washout=20")
    assert findings["format"] == 1
    assert findings["effect"]["estimate"] == pytest.approx(TRUE_EFFECT, abs=0.06)
    assert findings["washouts"][0]["washout"] == 0
    assert findings["washouts"][0]["high"] < 0.8 * TRUE_EFFECT
    assert "Carry-over" in (tmp_path / "review" / "report.html").read_text("utf-8")


@pytest.mark.parametrize("washout", [0, 20, 30, 40])
def test_washout_matches_a_reference(washout):
    rows = generate_switchback().assign(block=lambda frame: frame["time"] // 60)
    arms = rows.set_index(["unit", "block"])["treated"].to_dict()
    expected = [
        (row.unit, row.time)
        for row in rows.itertuples()
        if row.time % 60 >= washout or arms.get((row.unit, row.block - 1)) == row.treated
    ]
    kept = remove_washout(rows, 60, washout)
    assert sorted(zip(kept["unit"], kept["time"], strict=True)) == expected


def test_exported_file_gives_the_same_effect_as_a_clean_one(review_rows):
    rows = add_timestamps(generate_switchback())
    exported = rows.sample(frac=1, random_state=0).assign(
        treated=rows["treated"].map({0: "A", 1: "B"}), time=rows["time"].dt.strftime("%d.%m.%Y %H:%M")
    )
    exported.loc[len(rows)] = ["Total", None, None, rows["outcome"].sum()]
    findings = review_rows(exported, "treated_value=B", name="exported", sep=";", decimal=",")
    assert findings["effect"] == pytest.approx(review_rows(rows)["effect"])


def test_numeric_times_flag_outcomes_and_gaps_are_accepted(review_rows):
    rows = generate_switchback()
    outcomes = rows["treated"].map({0: "no", 1: "yes"}).mask(rows.index < 4)
    findings = review_rows(rows.assign(outcome=outcomes))
    assert findings["effect"]["estimate"] == pytest.approx(1)
    assert (findings["rows_without_outcome"], findings["rows_used"]) == (4, len(rows) - 4)


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({}, ["block=120"], "changes within a block"),
        ({}, ["block=60", "washout=60"], "must be shorter than block=60"),
        ({}, [], "block"),
        ({}, ["block=60", "method=did"], "method= does not apply"),
        ({"treated": 1}, ["block=60"], "0 control"),
        ({"treated": "B"}, ["block=60"], "treated_value="),
        ({"treated": lambda rows: rows["time"].dt.hour % 2}, ["block=60"], "confounded"),
    ],
)
def test_invalid_switchback_is_rejected(changes, options, message, tmp_path, capsys):
    add_timestamps(generate_switchback()).assign(**changes).to_csv(path := tmp_path / "rows.csv", index=False)
    assert main(["review", *COLUMN_OPTIONS, f"panel={path}", f"out={tmp_path}/review", *options]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "review").exists()


@pytest.mark.slow
@pytest.mark.parametrize("block_count", [20, 96])
def test_intervals_cover_the_true_effect(block_count):
    covered_count = 0
    for seed in range(200):
        rows = generate_switchback(seed, block_count, noise=3)
        effect = estimate_switchback(rows.assign(block=rows["time"] // 60), 60)
        covered_count += effect["low"] <= TRUE_EFFECT <= effect["high"]
    assert 182 <= covered_count <= 198
