import json

import pytest

from fleet.model.scripted import Fault
from fleet.model.stand_in import run_mock_server
from sims.cli import main
from tests.cluster.runs import POLICY_PATH, build_model_arguments

DRIVER_ID = "D\x1b[2J\x9b0m\u202e1"
ESCAPED_DRIVER_ID = r"D\x1b[2J\x9b0m\u202e1"
SMALL_RUN = ["days=1", "cargo.per_day=300", "engine=inline"]


@pytest.fixture(autouse=True)
def drivers_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    driver = {"driver_id": DRIVER_ID, "current_lat": 23, "current_lng": 113.2}
    (tmp_path / "drivers.json").write_text(json.dumps([driver]))


def assert_id_is_escaped(capsys, arguments, expected_exit_code=0):
    assert main(arguments) == expected_exit_code
    output = "".join(capsys.readouterr())
    assert ESCAPED_DRIVER_ID in output
    assert not {"\x1b", "\x9b", "\u202e"} & set(output)


def test_commands_escape_control_characters_in_ids(capsys):
    assert_id_is_escaped(capsys, ["run", *SMALL_RUN, "drivers.path=drivers.json", "policy=greedy", "out=run"])
    assert_id_is_escaped(capsys, ["bound", "run=run"])
    assert_id_is_escaped(capsys, ["explain", "run=run", f"driver={DRIVER_ID}", "step=0"])
    assert_id_is_escaped(capsys, ["explain", "run=run", "driver=unknown"], expected_exit_code=2)


def test_progress_reports_a_stalled_model_call(capsys, monkeypatch):
    monkeypatch.setattr("fleet.engine.driver_group.STALLED_CALL_SECONDS", 0.1)
    delays = iter([1.5])
    with run_mock_server(lambda request: Fault("A", delay_seconds=next(delays, 0))) as server:
        options = [f"policy={POLICY_PATH}", "drivers.count=1", *build_model_arguments(server.url)]
        assert main(["run", *SMALL_RUN, *options]) == 0
    assert capsys.readouterr().err.count("1 model calls in flight, 1 unanswered for over") == 1
