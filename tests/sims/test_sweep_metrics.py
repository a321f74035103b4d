"""Market figures and currencies in comparisons, tuning for a figure, and the search for a target."""

import json
from pathlib import Path

import pytest
from scipy import stats

from fleet.core.directory import Directory
from fleet.core.errors import FleetError
from fleet.report.sweep_metrics import MARKET_METRICS
from fleet.storage.run_directory import RunDirectory
from sims.cli import main
from sims.sweeps.comparison import compare_groups, write_comparison
from sims.sweeps.printing import print_sweep_result
from sims.sweeps.search_space import SearchSpace
from sims.sweeps.storage import SweepRow
from sims.sweeps.sweep import run_sweep
from sims.sweeps.target_search import search_targets

SMALL_RUN = ["engine=inline", "policy=greedy", "days=1", "cargo.per_day=60", "drivers.count=2"]


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def build_row(options, seed, currency="CNY", **market):
    metrics = {"drivers": 1, "dropped": 0, "net": 100.0 + seed, "digest": str(seed), "currency": currency}
    return SweepRow("job", options, seed, metrics | {"market": market})


def search_fill_rate(get_fill_rate, *arguments):
    """Search with a formula instead of the simulator. Return the results and the fleet sizes tried."""
    space, tried = SearchSpace.from_arguments(["sweep.metric=fill_rate", *arguments]), []

    def run_grid(grid):
        tried.extend(int(options["drivers.count"]) for options in grid)
        return [build_row({}, int(options.get("seed", 0)), **get_fill_rate(options)) for options in grid]

    return search_targets(space, run_grid), tried


def test_market_figure_has_paired_intervals_unless_a_run_lacks_it():
    board, dispatch = [0.5, 0.7, 0.6], [0.62, 0.8, 0.75]
    rows = [build_row({"platform": "board"}, seed, fill_rate=rate) for seed, rate in enumerate(board)]
    rows += [build_row({"platform": "dispatch"}, seed, fill_rate=rate) for seed, rate in enumerate(dispatch)]
    rows += [build_row({"platform": "old"}, 0), build_row({"platform": "old"}, 1, fill_rate=0.1)]
    _, variant, partial = compare_groups(rows)
    estimate = variant["metrics"]["fill_rate"]
    assert estimate["interval"] == pytest.approx(tuple(stats.ttest_1samp(dispatch, 0).confidence_interval()))
    expected_paired_interval = tuple(stats.ttest_rel(dispatch, board).confidence_interval())
    assert estimate["difference_interval"] == pytest.approx(expected_paired_interval)
    assert "fill_rate" not in partial["metrics"]


def test_amounts_show_their_currency_and_have_no_difference_across_currencies(capsys):
    directory = RunDirectory("compared")
    rows = [build_row({"file": code}, 0, code, fill_rate=0.5) for code in ("USD", "EUR")]
    comparison = {"format": 1, "options": ["file"], "failed": 0, "groups": compare_groups(rows[:1])}
    write_comparison(directory, rows[:1], comparison)
    print_sweep_result(directory)
    page = Path("compared/report.html").read_text("utf-8").rpartition("<h1")[2].partition("<script>")[0]
    assert "100 USD" in page
    assert not any(word in page for word in ("yuan", "¥", "CNY"))
    assert "USD" in capsys.readouterr().out
    _, other = compare_groups(rows)
    assert (other["difference"], other["metrics"]["fill_rate"]["difference"]) == (None, 0)


@pytest.mark.parametrize("least", [3, 4, 37, 499, 500, 501])
def test_target_search_finds_the_least_value_in_few_steps(least):
    def get_fill_rate(options):
        return {"fill_rate": 0.9 if int(options["drivers.count"]) >= least else 0.89}

    [result], tried = search_fill_rate(get_fill_rate, "drivers.count=interval(3,500)", "sweep.target=0.9")
    assert result["value"] == (least if least <= 500 else None)
    assert len(set(tried)) == len(tried) <= 16
    assert max(tried) <= 2 * least


def test_target_search_runs_for_each_listed_value_on_the_mean_of_the_seeds():
    def get_fill_rate(options):
        slope = {"greedy": 0.01, "rules": 0.02}.get(options["policy"])
        return (
            {"fill_rate": slope * int(options["drivers.count"]) + 0.1 * int(options["seed"])} if slope else {}
        )

    arguments = "policy=greedy,single,rules", "drivers.count=interval(1,99)", "seed=0,1", "sweep.target=0.505"
    results, _ = search_fill_rate(get_fill_rate, *arguments)
    assert [(result["value"], result.get("failed")) for result in results] == [
        (46, None),
        (None, True),
        (23, None),
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["sweep.metric=fillrate"], "did you mean fill_rate"),
        (["sweep.metric=fill_rate", "sweep.target=90"], "share from 0 to 1"),
        (["sweep.target=1"], "exactly one option with a range"),
    ],
)
def test_sweep_rejects_an_invalid_aim(arguments, message):
    with pytest.raises(FleetError, match=message):
        run_sweep([*SMALL_RUN, *arguments])


@pytest.mark.slow
def test_sweep_stores_every_market_figure_and_tunes_in_its_direction():
    tuning_options = "sweep.metric=empty_share", "sweep.trials=2", "drivers.count=interval(3,9)"
    comparison = run_sweep([*SMALL_RUN, *tuning_options, "out=sweep"]).read_json("comparison.json")
    rows = Directory("sweep").read_table("sweep").to_pylist()
    assert comparison["best"]["mean"] == min(row["empty_share"] for row in rows)
    market = json.loads(Path("sweep", rows[0]["folder"], "summary.json").read_bytes())["market"]
    market |= {f"unfilled_{reason}": count for reason, count in market.pop("unfilled").items()}
    assert {name: rows[0][name] for name in MARKET_METRICS} == market


@pytest.mark.slow
def test_least_fleet_for_a_fill_rate_is_printed_and_plotted(capsys):
    search_options = "drivers.count=interval(2,200)", "sweep.metric=fill_rate", "sweep.target=0.1"
    assert main(["run", "-m", *SMALL_RUN, *search_options, "seed=0,1", "out=sweep"]) == 0
    comparison = Directory("sweep").read_json("comparison.json")
    rates = {
        int(group["options"]["drivers.count"]): group["metrics"]["fill_rate"]["mean"]
        for group in comparison["groups"]
    }
    least = comparison["targets"][0]["value"]
    assert rates[least - 1] < 0.1 <= rates[least]
    assert f"the least is drivers.count={least}," in capsys.readouterr().out
    assert f"<b>drivers.count={least}</b> is the least" in Path("sweep/report.html").read_text("utf-8")
