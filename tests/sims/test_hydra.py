"""Hydra's flags, overrides, output files and launchers, as its users know them."""

import json
import os
import subprocess
import sys
from pathlib import Path

import hydra
import pytest
import yaml
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.experimental.callback import Callback
from hypothesis import given, settings
from hypothesis import strategies as st
from omegaconf import OmegaConf

from fleet.contest.score_options import ScoreOptions
from fleet.core.directory import Directory
from fleet.scenario.options import Scenario
from sims.cli import main
from sims.config.command_line import CommandLine
from sims.config.composer import Composer
from sims.config.options import parse_options
from sims.config.quoting import format_scalar, is_lossless_scalar, quote_value
from sims.sweeps.search_space import SearchSpace

SMALL_RUN = ["engine=inline", "policy=greedy", "days=1", "cargo.per_day=200", "drivers.count=2"]
MINIMAL_POLICY = """
import os
from sims.api import Policy, Wait

print(os.environ.get("SITE"), os.getcwd())


class Idle(Policy):
    async def decide(self):
        return Wait(600)
"""


class RecordingCallback(Callback):
    def __getattribute__(self, name):
        if name.startswith("on_"):
            return lambda **_: print(name, file=sys.stderr)
        return super().__getattribute__(name)


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_file(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text, "utf-8")


def list_names(directory="."):
    return sorted(path.name for path in Path(directory).iterdir())


def read_options(run_path):
    return json.loads(Path(run_path, "run.json").read_bytes())["options"]


def read_sweep_column(path, name):
    return Directory(path).read_table("sweep")[name].to_pylist()


def parse_scenario(*arguments):
    return parse_options(Scenario, list(arguments), None, "run")


def test_cfg_prints_every_option_and_runs_nothing(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(
            ["run", "cargo.path=货源 (1).csv", "--cfg", "job", "policy=greedy", "out=r/s${seed}", "--resolve"]
        )
    config = yaml.safe_load(capsys.readouterr().out)
    assert config.keys() == Scenario.model_fields.keys()
    assert (config["cargo"]["path"], config["policy"]["name"], config["out"]) == (
        "货源 (1).csv",
        "greedy",
        "r/s0",
    )
    assert not list_names()


def test_config_dir_adds_primary_configs_and_group_choices():
    write_file("mine/small.yaml", "defaults: [run, _self_]\nsize: 3\ndrivers:\n  count: ${size}\n")
    write_file("mine/policy/patient.yaml", "name: greedy\nidle_minutes: 20\n")
    write_file("mine/site/slow.yaml", "# @package _global_\nworld:\n  speed_kmh: 40\n")
    scenario = parse_scenario(
        "--config-dir", "mine", "policy=patient", "-cn", "small", "size=4", "+site=slow"
    )
    assert (scenario.drivers.count, scenario.world.speed_kmh) == (4, 40)
    assert (scenario.policy.name, scenario.policy.settings) == ("greedy", {"idle_minutes": "20"})


def test_tilde_restores_a_default_and_plus_is_optional():
    scenario = parse_scenario("+experiment=gpu_fleet", "~drivers.count", "~model", "+seed=3", "++days=2")
    assert (scenario.policy.name, scenario.drivers.count, scenario.model.kind) == ("team", 10, "none")
    assert (scenario.seed, scenario.days) == (3, 2)


def test_only_typed_or_changed_options_count_as_set():
    assert parse_scenario("seed=0", "world=private").model_dump(exclude_unset=True) == {
        "seed": 0,
        "world": {"kind": "private"},
    }


@pytest.mark.parametrize(
    "name",
    [
        "货源.jsonl",
        "a (1).csv",
        "a,b.csv",
        "[x]",
        "it's=1#.csv",
        "2024",
        "1.50",
        "true",
        "a\\b\\",
        "${x}.csv",
    ],
)
def test_file_name_works_as_typed(name):
    write_file(name, "")
    composer = Composer(Scenario, "run", CommandLine.from_arguments([f"cargo.path={name}", f"out={name}"]))
    scenario = composer.build_options(composer.compose_single_run())
    assert (scenario.cargo.path, scenario.out) == (name, name)


def test_plain_option_may_have_the_name_of_a_config_group():
    assert parse_options(ScoreOptions, ["logs=a", "world=private"], None, "score").world == "private"


def test_dotted_key_may_have_any_characters():
    scenario = parse_scenario("policy.faults.司机 1=a", "policy.faults.org/x=2", "policy.faults.D1=3")
    assert scenario.policy.settings == {"faults": {"司机 1": "a", "org/x": "2", "D1": "3"}}


def test_containers_keep_any_text():
    scenario = parse_scenario(
        "intervention=subsidy",
        "intervention.cities=[佛山,007,1.50]",
        "policy.mix={我的 (1).py:1,greedy:3}",
        "policy.levels.low=1.50",
    )
    assert scenario.intervention.cities == ("佛山", "007", "1.50")
    assert (scenario.policy.mix, scenario.policy.settings) == (
        {"我的 (1).py": 1, "greedy": 3},
        {"levels": {"low": "1.50"}},
    )


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(text=st.text("01.-_eE:/\\'\" ,=[]{}()nulinf货", max_size=6))
def test_hydra_reads_back_a_quoted_value(text):
    parser = OverridesParser.create()
    for value in (text, [text, None], {"key": text}):
        assert parser.parse_override(f"a={quote_value(value)}").value() == value
    if is_lossless_scalar(text):
        assert format_scalar(parser.parse_override(f"a={text}").value()) == text


def test_run_writes_hydra_files_that_repeat_it():
    assert main(["run", *SMALL_RUN, "seed=3", "out=r/s${seed}"]) == 0
    assert list_names("r/s3/.hydra") == ["config.yaml", "hydra.yaml", "overrides.yaml"]
    assert yaml.safe_load(Path("r/s3/.hydra/overrides.yaml").read_bytes())[:-1] == [*SMALL_RUN, "seed=3"]
    stored_config = Path("r/s3/.hydra/config.yaml").read_bytes()
    assert main(["run", *SMALL_RUN, "out=r/s3"]) == 2
    assert Path("r/s3/.hydra/config.yaml").read_bytes() == stored_config

    assert (
        main(["run", "--config-path=r/s3/.hydra", "--config-name=config", "~out", "hydra.run.dir=结果"]) == 0
    )
    assert read_options("结果") == read_options("r/s3") | {"out": "结果"}


@pytest.mark.slow
def test_run_writes_hydra_files_to_a_uri_and_no_local_directory(tmp_path, monkeypatch):
    monkeypatch.setattr("fleet.core.directory.LocalFileSystem", type("OtherFileSystem", (), {}))
    Path("remote/.hydra").mkdir(parents=True)  # an object store needs no directories
    assert main(["run", *SMALL_RUN, f"out=file://{tmp_path}/remote"]) == 0
    assert OmegaConf.load("remote/.hydra/config.yaml").days == 1
    assert list_names() == ["remote"]


@pytest.mark.slow
def test_run_calls_callbacks_and_applies_job_settings(capsys):
    job_settings = "+hydra.job.env_set.SITE=north", "hydra.job.chdir=true", "hydra.output_subdir=null"
    callback = f"+hydra.callbacks.record._target_={__name__}.RecordingCallback"
    write_file("mine.py", MINIMAL_POLICY)
    assert main(["run", *SMALL_RUN, f"policy={Path.cwd()}/mine.py", *job_settings, callback, "out=run"]) == 0
    stdout, stderr = capsys.readouterr()
    assert f"north {Path.cwd()}/run\n" in stdout
    events = [line for line in stderr.splitlines() if line.startswith("on_")]
    assert events == ["on_run_start", "on_job_start", "on_job_end", "on_run_end"]
    assert Path("run/summary.json").exists()
    assert not Path("run/.hydra").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--cfg", "job", "dayz=1"], "unknown option dayz; did you mean days"),
        (["--cfg", "jobs"], "invalid choice: 'jobs'"),
        (["--confg"], "expected key=value, got '--confg'"),
        (["--config-dir", "absent"], "absent is not a directory"),
        (["--config-name", "absent"], "Cannot find primary config 'absent'"),
        (["-cd", "mine", "-cn", "typo"], "unknown option world.sped_kmh; did you mean world.speed_kmh"),
        (["-cd", "mine", "-cn", "broken"], "broken.yaml"),
        (["~dayz"], "'dayz' does not exist"),
        (["out=r/${sed}"], "option out: Interpolation key 'sed' not found"),
        (["+unused=1"], "unknown option unused"),
        (["seed=0,1"], "seed=0,1 is for a sweep; add -m"),
        (["hydra.run.dri=x"], "Could not override 'hydra.run.dri'"),
        (["-m", "hydra/launcher=shard"], "did you mean shared"),
        (["-m", "seed=0,1", "out=s${seed}"], "needs a parent directory"),
        (["-m", "seed=0,1", "hydra.sweep.subdir=same", "out=r"], "have the same directory"),
        (["cargo.path=absent.csv", "out=deep/er/run"], "absent.csv"),
    ],
)
def test_error_is_one_line_and_writes_nothing(arguments, message, capsys):
    write_file("mine/typo.yaml", "world:\n  sped_kmh: 40\n")
    write_file("mine/broken.yaml", "days: [1\n")
    assert main(["run", *arguments]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert message in line
    assert list_names() == ["mine"]


def test_options_are_parsed_inside_another_hydra_application():
    write_file("mine/app.yaml", "size: 3\n")
    with hydra.initialize_config_dir(str(Path("mine").absolute()), version_base="1.3"):
        assert parse_scenario("days=2").days == 2
        assert hydra.compose("app").size == 3


@pytest.mark.slow
def test_sweep_interpolates_out_for_each_job_and_never_reuses_another_run(capsys):
    arguments = ["run", *SMALL_RUN, "-m", "seed=0,1", "out=r/${policy.name}/s${seed}"]
    assert main(arguments) == 0
    assert read_sweep_column("r/greedy", "folder") == ["s0", "s1"]
    assert OmegaConf.load("r/greedy/s1/.hydra/config.yaml").seed == read_options("r/greedy/s1")["seed"] == 1
    assert Path("r/greedy/multirun.yaml").exists()
    assert main(["resume", "run=r/greedy"]) == 0
    assert "2 of 2 jobs are already finished" in capsys.readouterr().err
    assert main([*arguments, "drivers.count=3"]) == 2
    assert "holds a run with other options" in capsys.readouterr().err
    assert main(["resume", "run=r/greedy"]) == 0


def test_experiment_file_gives_options_and_a_sweep_with_file_names_as_typed():
    parameters = "cargo.region: 地区 (1).yaml,guangdong\n      policy.spread: 0.10"
    write_file(
        "实验 (1).yaml", f"days: 2\nhydra:\n  sweeper:\n    n_trials: 3\n    params:\n      {parameters}\n"
    )
    space = SearchSpace.from_arguments(["experiment=实验 (1).yaml"])
    assert (space.axes["cargo.region"], space.axes["policy.spread"]) == (
        ["地区 (1).yaml", "guangdong"],
        ["0.10"],
    )
    assert (space.config.days, space.settings.trials) == (2, 3)


def test_job_copied_for_another_seed_equals_one_that_hydra_composes():
    space = SearchSpace.from_arguments(["seed=0,17", "hydra.sweep.subdir=${hydra.job.override_dirname}"])
    overrides = {"policy": "greedy", "seed": "17", "cargo.path": "c${seed}.csv"}
    space.compose_job(overrides | {"seed": "5"}, 0)
    expected = space.composer.compose_config(overrides, space.config)
    expected.hydra.job.id = expected.hydra.job.num = 1
    actual = space.compose_job(overrides, 1)
    assert OmegaConf.to_yaml(actual) == OmegaConf.to_yaml(expected)
    assert space.composer.build_options(actual).cargo.path == "c17.csv"


@pytest.mark.slow
def test_primary_config_defines_a_sweep():
    write_file(
        "mine/study.yaml",
        """
defaults: [run, _self_]
hydra:
  mode: MULTIRUN
  sweep: {dir: study, subdir: "${hydra.job.num}"}
  sweeper:
    params:
      +policy.idle_minutes: 10,20
      seed: 4
""",
    )
    assert main(["run", "-cd", "mine", "-cn", "study", *SMALL_RUN]) == 0
    assert read_sweep_column("study", "policy.idle_minutes") == ["10", "20"]
    assert read_options("study/1")["seed"] == 4


@pytest.mark.parametrize("launcher", ["basic", "submitit_local"])
@pytest.mark.slow
def test_launcher_plugin_gives_the_default_launchers_jobs(launcher, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]), prepend=os.pathsep)
    write_file("地区 (1).yaml", "not a region")
    arguments = ["run", "-m", *SMALL_RUN, "cargo.region=guangdong,地区 (1).yaml", "seed=0"]
    assert main([*arguments, "out=expected"]) == 1
    assert main([*arguments, "engine=ray", f"hydra/launcher={launcher}", "out=结果 (1)"]) == 1
    for name in ("folder", "digest", "error"):
        assert read_sweep_column("结果 (1)", name) == read_sweep_column("expected", name)
    job_path = Path("结果 (1)", read_sweep_column("expected", "folder")[0])
    assert (job_path / ".hydra/config.yaml").exists()
    assert Path("结果 (1)/.submitit").exists() == (launcher == "submitit_local")

    (job_path / "summary.json").unlink()
    assert main(["resume", "run=结果 (1)"]) == 1
    assert read_sweep_column("结果 (1)", "digest") == read_sweep_column("expected", "digest")


@pytest.mark.slow
def test_job_that_submitit_loses_stops_the_sweep_with_one_line(monkeypatch, capsys):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]), prepend=os.pathsep)
    write_file("mine.py", MINIMAL_POLICY.replace("return Wait(600)", "os._exit(9)"))
    assert (
        main(["run", "-m", *SMALL_RUN, "policy=mine.py", "hydra/launcher=submitit_local", "out=sweep"]) == 2
    )
    last_line = capsys.readouterr().err.splitlines()[-1]
    assert last_line.startswith("fleet: hydra/launcher=submitit_local failed")
    assert last_line.endswith("fleet resume run=sweep")


@pytest.mark.slow
def test_command_without_config_groups_does_not_import_hydra():
    program = "import sys, sims.cli; sims.cli.main(['report', 'run=absent']); print('hydra' in sys.modules)"
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    assert subprocess.check_output([sys.executable, "-c", program], text=True, env=environment) == "False\n"
