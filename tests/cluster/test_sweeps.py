"""Sweeps, comparisons and tuning on the inline engine, and the bundle that `fleet submit` uploads."""

import shutil

import pytest
from scipy import stats

from fleet.core.directory import Directory
from fleet.core.errors import FleetError
from fleet.scenario.option_fields import list_group_choices
from sims.cli import main
from sims.sweeps.comparison import compare_groups
from sims.sweeps.jobs import plan_jobs
from sims.sweeps.search_space import SearchSpace, TuningRange
from sims.sweeps.storage import SweepRow
from sims.sweeps.sweep import run_sweep
from sims.workflows.job_bundle import JobBundle
from tests.cluster.runs import POLICY_PATH, build_arguments, run_faulty_fleet

SMALL_RUN_OPTIONS = "engine=inline", "drivers.count=3", "days=1", "cargo.per_day=500"


def read_sweep_rows(path):
    return Directory(path).read_table("sweep").to_pylist()


def build_row(policy, seed, net, digest=None):
    return SweepRow("", {"policy": policy}, seed, {"drivers": 1, "net": net, "digest": digest or str(net)})


def test_search_space_parses_hydra_functions_and_keeps_file_names():
    space = SearchSpace.from_arguments(
        [
            "seed=range(3)",
            "policy=glob(gr*)",
            "cargo.path=货源.jsonl,a (1).csv,'b,c.csv'",
            "policy.without=[a,b],[]",
            "policy.spread=tag(log,interval(0.1,1.0))",
            "policy.search_size=int(interval(10,50))",
            "hydra.sweeper.n_trials=7",
        ]
    )
    assert space.axes == {
        "seed": ["0", "1", "2"],
        "policy": ["greedy"],
        "cargo.path": ["货源.jsonl", "a (1).csv", "'b,c.csv'"],
        "policy.without": ["[a,b]", "[]"],
        "policy.spread": TuningRange(0.1, 1.0, is_integer=False, is_logarithmic=True),
        "policy.search_size": TuningRange(10, 50, is_integer=True, is_logarithmic=False),
    }
    assert space.settings.trials == 7


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("seeed=0,1", "did you mean seed"),
        ("seed=range(1000000)", "limit"),
        ("experiment=x", "unknown experiment"),
    ],
)
def test_sweep_rejects_invalid_options_before_writing(tmp_path, argument, message):
    with pytest.raises(FleetError, match=message):
        run_sweep([argument, f"out={tmp_path / 'out'}"])
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", list_group_choices("experiment"))
def test_predefined_experiment_has_only_valid_jobs(name):
    space = SearchSpace.from_arguments([f"experiment={name}", "seed=0"])
    lower_ends = {key: str(axis.low) for key, axis in space.axes.items() if isinstance(axis, TuningRange)}
    assert {job.error for job in plan_jobs(space, space.expand_grid(lower_ends))} == {None}


def test_sweep_isolates_failed_jobs_and_skips_finished_jobs(tmp_path, capsys):
    policy_path, sweep_path = tmp_path / "mine.py", tmp_path / "sweep"
    shutil.copy(POLICY_PATH, policy_path)
    policy_options = f"policy=greedy,nosuch,{policy_path}", "policy.delay_seconds=0"
    arguments = ["run", "-m", *SMALL_RUN_OPTIONS, *policy_options, "seed=0,1", f"out={sweep_path}"]
    assert main(arguments) == 1
    rows = read_sweep_rows(sweep_path)
    assert [bool(row["error"]) for row in rows] == [False, False, True, True, False, False]
    single_run = run_faulty_fleet(tmp_path / "single", *SMALL_RUN_OPTIONS, "policy=greedy", "seed=1")
    assert rows[1]["digest"] == single_run["digest"]

    (sweep_path / rows[0]["folder"] / "summary.json").unlink()
    capsys.readouterr()
    assert main(["resume", f"run={sweep_path}"]) == 1
    assert "3 of 4 jobs are already finished" in capsys.readouterr().err
    assert [row["digest"] for row in read_sweep_rows(sweep_path)] == [row["digest"] for row in rows]

    policy_path.write_text(policy_path.read_text() + "\n")  # an edit makes the policy's two jobs new
    main(arguments)
    assert "2 of 4 jobs are already finished" in capsys.readouterr().err

    assert main(["compare", str(sweep_path), f"out={tmp_path / 'compared'}"]) == 0
    groups = Directory(tmp_path / "compared").read_json("comparison.json")["groups"]
    pair_counts = [(group["options"]["policy"], group["pairs"]) for group in groups]
    assert pair_counts == [("greedy", 0), (str(policy_path), 2)]


def test_compare_groups_pairs_intervals_by_seed():
    baseline_nets, variant_nets = [100, 900, 400, 50], [112, 909, 415]
    rows = [build_row("baseline", seed, net) for seed, net in enumerate(baseline_nets)]
    rows += [build_row("variant", seed, net) for seed, net in reversed(list(enumerate(variant_nets)))]
    rows += [build_row("constant", seed, 7, digest="same") for seed in range(2)]
    baseline, variant, constant = compare_groups(rows)
    expected_interval = stats.ttest_1samp(baseline_nets, 0).confidence_interval()
    expected_paired_interval = stats.ttest_rel(variant_nets, baseline_nets[:3]).confidence_interval()
    assert baseline["interval"] == pytest.approx(tuple(expected_interval))
    assert variant["difference_interval"] == pytest.approx(tuple(expected_paired_interval))
    assert (baseline["seed_changed_nothing"], constant["seed_changed_nothing"]) == (False, True)
    assert constant["interval"] is None


def test_tuning_records_the_best_trial_and_is_repeatable(tmp_path):
    tuning_options = "policy.idle_minutes=int(interval(5,2000))", "sweep.trials=5", "sweep.batch=2"
    arguments = build_arguments(*SMALL_RUN_OPTIONS, *tuning_options, f"out={tmp_path}")
    comparison = run_sweep(arguments).read_json("comparison.json")
    rows = read_sweep_rows(tmp_path)
    assert [row["policy.idle_minutes"] is None for row in rows] == [True, *[False] * 5]
    assert comparison["best"]["mean"] == max(row["net"] for row in rows)
    run_sweep(arguments)
    assert read_sweep_rows(tmp_path) == rows


def test_job_bundle_copies_policies_and_makes_data_paths_absolute(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "drivers.json").write_text("[]")
    (tmp_path / "user_module.py").write_text("")
    monkeypatch.syspath_prepend(tmp_path)
    (bundle_path := tmp_path / "bundle").mkdir()
    bundle = JobBundle(bundle_path, ["drivers.json"])
    arguments = [
        f"policy=greedy,{POLICY_PATH}:FaultyPolicy,user_module:X",
        "drivers.path=drivers.json",
        "cargo.path=a.csv,s3://b/c",
    ]
    assert list(map(bundle.rewrite_argument, arguments)) == [
        "policy=greedy,policies.py:FaultyPolicy,user_module:X",
        "drivers.path=drivers.json",
        f"cargo.path={tmp_path}/a.csv,s3://b/c",
    ]
    assert all((bundle_path / name).exists() for name in ("policies.py", "user_module.py", "conf/run.yaml"))
