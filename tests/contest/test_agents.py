"""`policy=contest` runs a contestant's agent, answers its API calls, and reports its failures."""

import json
import textwrap
from pathlib import Path

import psutil
import pytest

from fleet.core.errors import FleetError
from fleet.engine.journal import ModelAnswer, hash_request, is_recorded_request
from fleet.model.scripted import Fault
from fleet.model.stand_in import run_mock_server
from fleet.scenario.options import Scenario
from fleet.storage.journal import StoredJournal
from sims.workflows.simulation import run_scenario

SAMPLE_AGENT = Path(__file__).with_name("agent")
AGENT_PREAMBLE = """\
import json, os, sys
def exit_with_values(*values): raise SystemExit('<' + json.dumps(values) + '>')
class ModelDecisionService:
    def __init__(self, api): self.api = api
    def decide(self, driver_id):
        api = self.api
"""


@pytest.fixture
def run_agent(tmp_path):
    """A function that runs the agent in a directory, and returns the run's directory."""

    def run_simulation(agent_directory, driver_count=1, preferences=(), policy_settings=None, **options):
        driver = {"lat": 23.1, "lng": 113.3, "truck_length": 4.2, "preferences": preferences}
        drivers = [{"driver_id": f"D{index}", **driver} for index in range(driver_count)]
        (tmp_path / "drivers.json").write_text(json.dumps(drivers))
        scenario = {
            "days": 2,
            "out": str(tmp_path / f"run{len(list(tmp_path.glob('run*')))}"),
            "cargo": {"per_day": 2000},
            "drivers": {"path": str(tmp_path / "drivers.json"), "unreadable": "ignore"},
            "policy": {"name": "contest", "path": str(agent_directory), **(policy_settings or {})},
            "engine": {"kind": "inline"},
        }
        return run_scenario(Scenario.validate_input(scenario | options))

    return run_simulation


def write_test_agent(parent_directory, decide_body):
    """Return the directory of a new agent. `decide_body` can call `exit_with_values` to return test data."""
    agent_directory = parent_directory / "我的 agent"
    agent_directory.mkdir()
    source = AGENT_PREAMBLE + textwrap.indent(textwrap.dedent(decide_body), " " * 8)
    (agent_directory / "model_decision_service.py").write_text(source)
    return agent_directory


def read_driver_error(run_directory):
    return run_directory.read_summary()["drivers"][0]["error"]


def read_exit_values(run_directory):
    """Return the arguments of the agent's call to `exit_with_values`."""
    return json.loads(read_driver_error(run_directory).partition("<")[2].rpartition(">")[0])


def test_sample_agent_is_deterministic_and_leaves_no_file_or_process(run_agent):
    existing_children = set(psutil.Process().children())
    first, second = (
        run_agent(path, driver_count=3).read_summary() for path in (SAMPLE_AGENT, SAMPLE_AGENT.parent)
    )
    assert first["digest"] == second["digest"]
    assert first["orders"] > 3 and not first["dropped"]
    assert not (SAMPLE_AGENT / "state.txt").exists()
    assert set(psutil.Process().children()) <= existing_children


@pytest.mark.slow
def test_sample_agent_has_same_digest_inline_and_on_ray(run_agent):
    inline_summary, ray_summary = (
        run_agent(SAMPLE_AGENT, driver_count=4, days=4, engine=engine).read_summary()
        for engine in ({"kind": "inline"}, {"kind": "ray", "drivers_per_actor": 2})
    )
    assert inline_summary["digest"] == ray_summary["digest"]
    assert ray_summary["orders"] > 8 and not ray_summary["dropped"]


def test_api_results_have_contest_format(run_agent, tmp_path):
    decide_body = """
        if not api.query_decision_history(driver_id, -1)["records"]:
            return {"action": "wait", "params": {"duration_minutes": 600}}
        search = api.query_cargo(driver_id, 23.1, 113.3, 25)
        exit_with_values(search, api.get_driver_status(driver_id), api.query_decision_history(driver_id, 5))
    """
    future_preference = {
        "content": "每天至少休息8小时",
        "penalty_amount": 9,
        "start_time": "2026-03-02 00:00:00",
    }
    visible_preference = {"content": "不接水果", "penalty_amount": 300, "penalty_cap": None}
    preferences = [visible_preference, future_preference, "不接蔬菜，每次罚100元"]
    run_directory = run_agent(write_test_agent(tmp_path, decide_body), preferences=preferences)
    search, status, history = read_exit_values(run_directory)
    distances_km = [item["distance_km"] for item in search["items"]]
    assert len(distances_km) == 25 and distances_km == sorted(distances_km)
    assert 50 < search["items"][0]["cargo"]["price"] < 5000
    assert status["simulation_wall_time"] == "2026-03-01 10:03:00"
    assert status["preferences"] == [visible_preference, "不接蔬菜，每次罚100元"]
    assert status["truck_length"] == "4.2米" and "cost_per_km" not in status
    assert history["records"][0]["action"] == {"action": "wait", "params": {"duration_minutes": 600}}


def test_chat_calls_reach_run_model_without_exposing_its_key(run_agent, tmp_path, monkeypatch):
    monkeypatch.setenv("FLEET_MODEL_KEY", "secret")
    decide_body = """
        messages = [{"role": "user", "content": "ping"}]
        reply = api.model_chat_completion({"model": "vendor", "messages": messages})
        exit_with_values(reply["choices"][0]["message"]["content"], os.environ.get("FLEET_MODEL_KEY"))
    """
    agent_directory = write_test_agent(tmp_path, decide_body)
    assert "this run has no model" in read_driver_error(run_agent(agent_directory))
    with run_mock_server(lambda request: request["messages"][0]["content"] + " pong", 0) as server:
        run_directory = run_agent(agent_directory, model={"kind": "endpoint", "url": server.url})
    assert read_exit_values(run_directory) == ["ping pong", None]
    assert run_directory.read_table("model_calls")["text"].to_pylist() == ["ping pong"]


@pytest.mark.parametrize(
    ("decide_body", "expected_error"),
    [
        ("return 1 / 0", "ZeroDivisionError: division by zero (agent/model_decision_service.py, line 7)"),
        ("os._exit(3)", "process ended"),
        ("return {'action': 'fly'}", "not one of the contest's actions"),
        ("return {'action': 'wait', 'params': {'duration_minutes': 0}}", "not one of the contest's actions"),
        ("api.get_driver_status('D9')", "drives D0, not D9"),
        ("while True: pass", "took over 1 s"),
        ("return {'action': 'take_order', 'params': {'cargo_id': 'none'}}", "5 steps used"),
    ],
)
def test_agent_failure_terminates_driver_with_cause(run_agent, tmp_path, decide_body, expected_error):
    settings = {"decision_seconds": 1 if "while" in decide_body else 60, "max_steps": 5}
    run_directory = run_agent(write_test_agent(tmp_path, decide_body), policy_settings=settings)
    assert expected_error in read_driver_error(run_directory)


def test_run_rejects_directory_without_agent(run_agent, tmp_path):
    with pytest.raises(FleetError, match=r"has no model_decision_service\.py"):
        run_agent(tmp_path)


def write_files(directory, contents_by_path):
    for path, content in contents_by_path.items():
        (directory / path).parent.mkdir(parents=True, exist_ok=True)
        (directory / path).write_text(content)


@pytest.mark.parametrize(("package", "policy_path"), [("core", "kit"), ("src/logic", "kit/agent")])
def test_entry_file_may_be_in_subpackage(run_agent, tmp_path, package, policy_path):
    imports = "from agent.limits import MAX_KM\nfrom .names import NAME\nimport names\n"
    source = f"{imports}{AGENT_PREAMBLE}        exit_with_values(MAX_KM, NAME, names.NAME)"
    files = {f"{package}/model_decision_service.py": source, f"{package}/names.py": "NAME = 'nested'"}
    files |= {"limits.py": "MAX_KM = 70", ".backup/model_decision_service.py": ""}
    write_files(tmp_path / "kit/agent", files)
    assert read_exit_values(run_agent(tmp_path / policy_path)) == [70, "nested", "nested"]


def test_run_rejects_two_entry_files_at_equal_depth(run_agent, tmp_path):
    write_files(tmp_path, {f"agent/{name}/model_decision_service.py": "" for name in ("v1", "v2")})
    with pytest.raises(FleetError, match=r"has both v1/model_decision_service\.py and v2/"):
        run_agent(tmp_path)


@pytest.mark.parametrize("has_ports", [False, True])
def test_agent_imports_simkit_from_directory_beside_it(run_agent, tmp_path, has_ports):
    decide_body = """
        from simkit import ports
        from simkit.simulation_actions import SPEED_KMH
        exit_with_values(SPEED_KMH, hasattr(ports, "SimulationApiPort"), hasattr(ports, "KIT_VERSION"))
    """
    files = {"__init__.py": "", "simulation_actions.py": "SPEED_KMH = 55"}
    if has_ports:
        files["ports.py"] = "SimulationApiPort, KIT_VERSION = object, 2"
    write_files(tmp_path / "simkit", files)
    assert read_exit_values(run_agent(write_test_agent(tmp_path, decide_body))) == [55, True, has_ports]


@pytest.mark.parametrize(
    ("latitude", "world", "is_zeroed"),
    [
        (23.204, {"kind": "contest"}, False),  # 11.6 km, logged as 11.1
        (23.196, {"kind": "contest"}, True),  # 10.7 km, logged as 11.1
        (23.196, {"kind": "contest", "round_positions": False}, False),
        (23.196, {"kind": "private"}, False),
    ],
)
def test_contest_world_zeroes_agent_that_kit_would_zero(run_agent, tmp_path, latitude, world, is_zeroed):
    decide_body = f"""
        if api.query_decision_history(driver_id, 1)["records"]:
            return {{"action": "wait", "params": {{"duration_minutes": 3000}}}}
        return {{"action": "reposition", "params": {{"latitude": {latitude}, "longitude": 113.3}}}}
    """
    [driver] = run_agent(write_test_agent(tmp_path, decide_body), world=world).read_summary()["drivers"]
    assert (driver["net"] == 0) == is_zeroed
    assert ("two decimals" in (driver["error"] or "")) == is_zeroed


def test_agent_completes_native_tool_call_that_journal_keeps(run_agent, tmp_path):
    decide_body = """
        tools = [{"type": "function", "function": {"name": "get_fare"}}]
        messages = [{"role": "user", "content": "What is the fare?"}]
        [choice] = api.model_chat_completion({"messages": messages, "tools": tools})["choices"]
        [call] = choice["message"]["tool_calls"]
        messages += [choice["message"], {"role": "tool", "tool_call_id": call["id"], "content": "700"}]
        [final_choice] = api.model_chat_completion({"messages": messages, "tools": tools})["choices"]
        exit_with_values(choice["finish_reason"], call, final_choice["message"]["content"])
    """
    call = {"id": "c1", "type": "function", "function": {"name": "get_fare", "arguments": "{}"}}

    def call_tool_once(request):
        assert request["tools"][0]["function"]["name"] == "get_fare"
        last_message = request["messages"][-1]
        return last_message["content"] if last_message["role"] == "tool" else Fault(tool_calls=[call])

    with run_mock_server(call_tool_once) as server:
        model = {"kind": "endpoint", "url": server.url}
        run_directory = run_agent(write_test_agent(tmp_path, decide_body), model=model)
    assert read_exit_values(run_directory) == ["tool_calls", call, "700"]
    assert run_directory.read_table("model_calls")["tool_calls"].to_pylist() == [json.dumps([call]), None]
    answers = [entry for entry in StoredJournal(run_directory).entries if isinstance(entry, ModelAnswer)]
    assert answers[0].reply["tool_calls"] == [call]


def test_answer_recorded_without_tool_fields_still_matches():
    request = {"messages": [{"role": "user", "content": "ping"}], "max_tokens": 512, "temperature": 0}
    answer = ModelAnswer(0, 0, hash_request(request), {})
    for changes, expected in [({"tools": [], "tool_choice": "auto"}, True), ({"max_tokens": 9}, False)]:
        assert is_recorded_request(answer, request | changes, hash_request(request | changes)) == expected
