"""`fleet train` from end to end, on a tiny model."""

import signal
import subprocess
import sys
import time

import pytest

from fleet.core.directory import Directory
from fleet.storage.run_directory import RunDirectory
from fleet.training.finetuning.record import TrainingRecord
from sims.cli import main
from tests.training.tiny_model import write_tiny_model

SCENARIO = ["days=5", "drivers.count=60", "cargo.per_day=2000"]
DECISIONS = [
    "examples.decisions=1600",
    "examples.notes=0",
    "examples.sentences=0",
    "batch_size=16",
    "learning_rate=0.005",
]


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ([], "model.name is required"),
        (["model.name=m", "policy=greedy"], "policy cannot be set"),
        (["model.name=m", "examples.notes=0", "examples.decisions=0"], "decisions or notes must be above 0"),
        (["model.name=m", "out=s3://bucket/model"], "must be a local directory"),
        (["model.name=m", "rounds=0"], "rounds"),
    ],
)
def test_invalid_option_is_refused(arguments, expected_message, capsys):
    assert main(["train", *arguments]) == 2
    assert expected_message in capsys.readouterr().err


@pytest.mark.slow
def test_killed_training_continues_and_keeps_a_model_that_earns_more(tmp_path, capsys):
    output_directory = tmp_path / "模型 1"
    arguments = ["train", f"model.name={write_tiny_model(tmp_path / 'tiny')}", f"out={output_directory}"]
    arguments += [*SCENARIO, *DECISIONS, "rounds=2"]
    with subprocess.Popen([sys.executable, "-m", "sims.cli", *arguments]) as process:
        while process.poll() is None and not (output_directory / "checkpoint.pt").exists():
            time.sleep(0.05)
        process.kill()
    assert process.returncode == -signal.SIGKILL

    assert main([*arguments, "engine=inline"]) == 0
    record = TrainingRecord.from_directory(Directory(output_directory))
    assert [round_.example_counts for round_ in record.rounds] == [
        {},
        {"decisions": 1600},
        {"decisions": 1600},
    ]
    assert len(record.losses) == 2 * 100
    assert sum(record.rounds[record.kept_round_number].nets) > sum(record.rounds[0].nets)
    assert {"model.safetensors", "config.json", "tokenizer.json", "report.html"} <= {
        path.name for path in output_directory.iterdir()
    }

    [student_run] = map(RunDirectory, output_directory.glob("runs/student/*"))
    assert student_run.read_manifest()["options"]["seed"] not in record.seeds
    counters = student_run.read_summary()["counters"]
    assert counters["fallbacks"] == 0
    assert counters["takes chosen by the model"] > 0.9 * counters["takes"]
    assert not any("worth" in text for text in student_run.read_table("agent_io")["instructions"].to_pylist())

    assert main([*arguments, "rank=8"]) == 2
    assert "holds a training with another rank" in capsys.readouterr().err


@pytest.mark.slow
def test_model_that_earns_no_more_is_not_kept(tmp_path, capsys):
    arguments = [
        "train",
        f"model.name={write_tiny_model(tmp_path / 'tiny')}",
        f"out={tmp_path / 'out'}",
        "rounds=1",
    ]
    arguments += [
        "days=2",
        "drivers.count=4",
        "cargo.note_texts=4",
        "cargo.per_day=1000",
        "engine=inline",
        "learning_rate=1e-9",
    ]
    assert main([*arguments, "examples.decisions=8", "examples.notes=8", "examples.sentences=8"]) == 1
    assert "no round earned more" in capsys.readouterr().out
    record = TrainingRecord.from_directory(Directory(tmp_path / "out"))
    assert {loss.job for loss in record.losses} == {"decisions", "notes", "sentences"}
    assert record.rounds[1].accuracies.keys() == {"notes", "sentences"}
    assert not (tmp_path / "out" / "model.safetensors").exists()
