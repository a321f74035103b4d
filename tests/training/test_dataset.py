"""`fleet dataset`: rewards, options, exact messages, splits, and loading with the `datasets` library."""

import json
from collections import defaultdict
from pathlib import Path
from random import Random

import pyarrow.parquet as pq
import pytest

from fleet.core.errors import FleetError
from fleet.generators.notes import load_phrasings
from fleet.io.options import CargoSettings
from fleet.io.sources import load_note_pool
from fleet.model.prompts import quote_text
from fleet.model.questions import get_choices
from fleet.model.scripted import Fault
from fleet.model.stand_in import run_mock_server
from fleet.storage.run_directory import RunDirectory
from fleet.training.datasets import export
from fleet.training.datasets.splits import FamilyIndex, SourceRun, assign_seed_splits
from sims.cli import main
from tests.model.scripted_readers import combine_scripts, read_correctly
from tests.model.scripted_runs import run_with_script

RELEASE = Path(__file__).parents[1] / "compatibility/release-0.1.0"
SMALL_RUN = ["engine=inline", "days=2", "drivers.count=3", "cargo.per_day=1000"]


def export_runs(run, output_directory, *options):
    """Run the command, and return the rows of the steps and those of the chat, each with its `split`."""
    assert main(["dataset", f"run={run}", f"out={output_directory}", *options]) == 0
    steps = [
        row | {"split": path.name.partition("-")[0]}
        for path in sorted(output_directory.glob("steps/*.parquet"))
        for row in pq.read_table(path).to_pylist()
    ]
    chat = [
        json.loads(line) | {"split": path.name.partition("-")[0]}
        for path in sorted(output_directory.glob("chat/*.jsonl"))
        for line in path.read_bytes().splitlines()
    ]
    return steps, chat


def get_key(row):
    return row["run"], row["driver_id"], row["step"]


def check_rewards(steps, chat):
    """Assert that each driver's rewards add up to its net, and that the returns are their suffix sums."""
    rows_by_driver = defaultdict(list)
    for row in steps:
        rows_by_driver[row["run"], row["driver_id"]].append(row)
    for run in {row["run"] for row in steps}:
        for driver in RunDirectory(run).read_summary()["drivers"]:
            rows = rows_by_driver[run, driver["driver_id"]]
            rewards = [row["reward"] for row in rows]
            assert sum(rewards) == pytest.approx(driver["net"], abs=0.011)
            assert [row["return"] for row in rows] == pytest.approx(
                [sum(rewards[i:]) for i in range(len(rows))], abs=1e-6
            )
            assert [row["observation"]["net"] for row in rows] == pytest.approx(
                [sum(rewards[:i]) for i in range(len(rows))], abs=1e-6
            )
            assert [row["done"] for row in rows] == [False] * (len(rows) - 1) + [True]
    returns = {get_key(row): row["return"] for row in steps}
    assert chat and all(row["return"] == returns[get_key(row)] for row in chat)


@pytest.mark.parametrize(
    ("name", "source"),
    [("finished", "planner"), ("team", "model"), ("single", "model"), ("class-policy", "policy")],
)
def test_released_run_gives_rewards_that_add_up_to_each_net(tmp_path, capsys, name, source):
    steps, chat = export_runs(RELEASE / name, tmp_path / "dataset")
    check_rewards(steps, chat)
    assert source in {row["source"] for row in chat}
    assert {row["split"] for row in steps} == {"train"}
    assert "one seed" in capsys.readouterr().err


def test_fixed_costs_and_final_fines_are_in_the_rewards_of_a_dollar_run(tmp_path):
    quota = {"content": "Take at least 40 loads a month", "penalty_amount": 70}
    driver = {
        "driver_id": "a",
        "current_lat": 23.1,
        "current_lng": 113.3,
        "cost_per_day": 90,
        "preferences": [quota],
    }
    (tmp_path / "drivers.json").write_text(json.dumps([driver]))
    options = ["engine=inline", "days=20", "cargo.per_day=5", "policy=greedy", "policy.idle_minutes=900"]
    options += ["world.currency=USD", f"drivers.path={tmp_path / 'drivers.json'}"]
    assert main(["run", *options, f"out={tmp_path / 'run'}"]) == 0
    steps, chat = export_runs(tmp_path / "run", tmp_path / "dataset")
    check_rewards(steps, chat)
    assert steps[-1]["fine"] > 0
    assert all(row["cost"] > 0 and row["currency"] == "USD" for row in steps)
    assert json.loads(chat[0]["messages"][-1]["content"])["action"] == steps[0]["action"]["kind"]


def test_options_are_those_of_the_decisions_table_and_the_answer_has_the_best_value(tmp_path):
    steps, chat = export_runs(RELEASE / "finished", tmp_path / "dataset")
    expected = defaultdict(list)
    for row in RunDirectory(RELEASE / "finished").read_table("decisions").to_pylist():
        expected[row["driver_id"], row["step"]].append((row["kind"], row["cargo_id"], row["value_yuan"]))
    for row in steps:
        options = [(option["kind"], option["cargo_id"], option["value"]) for option in row["options"]]
        assert options == expected[row["driver_id"], row["step"]]
        assert row["best_value"] == max((value for *_, value in options), default=None)
        assert row["chosen_value"] == (options[0][2] if options else None)
        assert (row["action"]["category"] is not None) == (row["outcome"] == "hauled")
    for row in [row for row in chat if row["source"] == "planner"]:
        assert (
            row["messages"][-1]["content"] == max(row["choices"], key=lambda item: item["weight"])["answer"]
        )


def test_messages_are_exactly_those_that_the_server_received_even_after_a_retry(tmp_path):
    def fail_some_first_attempts(request):
        question = request["messages"][-1]["content"]
        return Fault("?") if "sent back" not in question and len(question) % 2 else get_choices(request)

    run = run_with_script(fail_some_first_attempts, tmp_path / "run", name="single", days=1, driver_count=2)
    _, chat = export_runs(run.directory, tmp_path / "dataset")
    answered = [
        request for request in run.requests if not isinstance(fail_some_first_attempts(request), Fault)
    ]
    assert sorted(json.dumps(row["messages"][:-1]) for row in chat) == sorted(
        json.dumps(request["messages"]) for request in answered
    )
    assert any("sent back" in row["messages"][1]["content"] for row in chat)


def build_sources(seeds, phrasing_set=None):
    return [SourceRun(RunDirectory("absent"), seed, phrasing_set) for seed in seeds]


@pytest.mark.parametrize(
    ("runs", "requested", "expected"),
    [
        (build_sources([5, 5]), (None, None), {"train": [5]}),
        (build_sources([1, 0]), (None, None), {"train": [0], "test": [1]}),
        (
            build_sources(range(20)),
            (None, None),
            {"train": [*range(16)], "validation": [16, 17], "test": [18, 19]},
        ),
        (build_sources(range(3)), ((), (0,)), {"train": [1, 2], "test": [0]}),
        (
            build_sources([0, 1], "test") + build_sources([2, 3], "train"),
            (None, None),
            {"train": [2, 3], "test": [0, 1]},
        ),
    ],
)
def test_seed_splits(runs, requested, expected):
    assert assign_seed_splits(runs, *requested) == {
        seed: split for split in expected for seed in expected[split]
    }


@pytest.mark.parametrize(
    ("requested", "message"), [(((7,), None), "validation_seeds has 7"), (((1,), (1,)), "in both")]
)
def test_invalid_seeds_are_refused(requested, message):
    with pytest.raises(FleetError, match=message):
        assign_seed_splits(build_sources(range(3)), *requested)


def test_family_is_found_whatever_the_number_and_in_a_truncated_quote():
    families = FamilyIndex(build_sources([0, 1], "train"), {0: "train", 1: "test"})
    for phrasing in load_phrasings("train")[::20]:
        text, _ = phrasing.render_text(Random(0))
        for max_bytes in (400, 20):
            found = families.find_quoted_families([f"A: load, note {quote_text(text, max_bytes)}"])
            assert phrasing.family in {family.name for family in found}
    assert families.find_quoted_families(['"steel"']) == set()


def test_nonempty_output_and_unfinished_run_are_refused(tmp_path, capsys):
    (tmp_path / "kept.txt").write_text("kept")
    assert main(["dataset", f"run={RELEASE / 'finished'}", f"out={tmp_path}"]) == 2
    assert main(["dataset", f"run={RELEASE / 'unfinished'}", f"out={tmp_path / 'new'}"]) == 2
    assert [path.name for path in tmp_path.iterdir()] == ["kept.txt"]
    assert "unfinished" in capsys.readouterr().err


@pytest.mark.slow
def test_datasets_library_loads_a_sweep_with_runs_of_every_kind(tmp_path, monkeypatch):
    datasets = pytest.importorskip("datasets")
    monkeypatch.setattr(export, "MAX_CHAT_FILE_BYTES", 50_000)
    runs = f"[{RELEASE / 'sweep'},{RELEASE / 'team'},{RELEASE / 'finished'}]"
    steps, chat = export_runs(runs, tmp_path / "dataset")
    check_rewards(steps, chat)
    for path, rows in ((tmp_path / "dataset", steps), (tmp_path / "dataset/chat", chat)):
        dataset = datasets.load_dataset(str(path), cache_dir=str(tmp_path / "cache"))
        assert list(dataset) == ["train", "test"]
        for split in dataset:
            assert [row | {"split": split} for row in dataset[split]] == [
                row for row in rows if row["split"] == split
            ]
        assert not set(dataset["train"]["seed"]) & set(dataset["test"]["seed"])


@pytest.mark.slow
def test_no_seed_and_no_phrasing_family_is_in_two_splits(tmp_path):
    options = [*SMALL_RUN, "cargo.notes=0.8", "cargo.phrasings=train", "cargo.note_texts=60", "policy=team"]
    with run_mock_server(combine_scripts(read_correctly)) as server:
        for seed in range(3):
            arguments = [
                "model=endpoint",
                f"model.url={server.url}",
                f"seed={seed}",
                f"out={tmp_path / str(seed)}",
            ]
            assert main(["run", *options, *arguments]) == 0
    steps, chat = export_runs(f"[{','.join(str(tmp_path / name) for name in '012')}]", tmp_path / "dataset")
    check_rewards(steps, chat)
    assert {(row["seed"], row["split"]) for row in steps + chat} == {
        (0, "train"),
        (1, "validation"),
        (2, "test"),
    }
    families = {note.text: note.phrasing.family for note in load_note_pool(CargoSettings(phrasings="train"))}
    splits_by_family = defaultdict(set)
    for row in steps:
        for listing in (row["action"], *row["options"]):
            assert listing["family"] == families.get(listing["notes"])
            splits_by_family[listing["family"]].add(row["split"])
    for row in [row for row in chat if row["job"] == "note_reader"]:
        for text in [text for text in families if quote_text(text, 400) == row["messages"][1]["content"]]:
            assert row["families"] == [families[text]]
            splits_by_family[families[text]].add(row["split"])
    assert any(row["families"] for row in chat) and "quiz" not in {row["job"] for row in chat}
    del splits_by_family[None]
    assert len(splits_by_family) > 20 and {len(splits) for splits in splits_by_family.values()} == {1}
    assert any(option["notes_withheld"] for row in steps for option in row["options"])
    assert (
        json.loads((tmp_path / "dataset/dataset.json").read_bytes())["splits"]["test"][
            "dropped_conversations"
        ]
        > 0
    )


@pytest.mark.slow
def test_agent_run_gives_its_messages_with_tool_calls_and_tools(tmp_path):
    datasets = pytest.importorskip("datasets")
    with run_mock_server() as server:
        options = ["policy=agent", "policy.calls_per_step=2", "model=endpoint", f"model.url={server.url}"]
        assert main(["run", *SMALL_RUN, *options, f"out={tmp_path / 'run'}"]) == 0
    steps, chat = export_runs(tmp_path / "run", tmp_path / "dataset")
    check_rewards(steps, chat)
    loaded = datasets.load_dataset(str(tmp_path / "dataset/chat"), cache_dir=str(tmp_path / "cache"))["train"]
    assert list(loaded["messages"]) == [row["messages"] for row in chat]
    assert all(row["messages"][-1]["tool_calls"] and json.loads(row["tools"]) for row in loaded)
