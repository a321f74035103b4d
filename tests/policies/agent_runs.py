"""Small runs of `policy=agent` against a mock server, with or without native tool calls."""

import json

from fleet.model.scripted import Fault
from fleet.model.stand_in import run_mock_server
from fleet.scenario.inputs import RunInputs
from fleet.scenario.options import Scenario
from fleet.storage.run_directory import RunDirectory
from sims.workflows.manifest import build_manifest
from sims.workflows.simulation import SimulationWorkflow
from tests.builders import build_driver
from tests.model.scripted_runs import ScriptedRun, generate_cargo

NO_PARSER_FAULT = Fault('tool_choice="required" requires --tool-call-parser to be set', status=400)


def haul_first_load(messages):
    """Return the (name, arguments) of the next call: search, inspect, compute the net, and take."""
    last_content = messages[-1]["content"]
    if len(messages) == 2:
        return "search", {"sort": "fare"}
    for prefix, name in (("1:", "inspect"), ("note", "compute_net"), ("fare", "take")):
        if last_content.startswith(prefix):
            return name, {"load": 1}
    return "wait", {"minutes": 240}


def run_agent(
    choose_call, directory, is_native=False, preferences=(), cargo=None, days=1, model=None, **policy
):
    """Run two drivers. `choose_call` maps the messages to (name, arguments), or to any scripted answer."""
    requests = []

    def answer_request(request):
        if "tools" in request and not is_native:
            return NO_PARSER_FAULT
        if "Call a tool." in request["messages"][0]["content"]:
            call = "report", {"number": 7}
        elif "tools" in request or request["response_format"]["json_schema"]["name"] == "Call":
            requests.append(request)
            call = choose_call(request["messages"])
        else:
            return "{}"  # the preference parser's request, so that the sentence stays unparsed
        if not isinstance(call, tuple):
            return call
        if "tools" not in request:
            return {"name": call[0], "arguments": call[1]}
        function = {"name": call[0], "arguments": json.dumps(call[1])}
        return Fault(tool_calls=[{"id": "random", "type": "function", "function": function}])

    records = [{"content": sentence, "penalty_amount": 100} for sentence in preferences]
    drivers = [build_driver(index, (23.1, 113.3), preferences=records) for index in range(2)]
    run = RunDirectory(directory)
    with run_mock_server(answer_request) as server:
        options = {
            "days": days,
            "out": str(directory),
            "policy": {"name": "agent"} | policy,
            "model": {"kind": "endpoint", "url": server.url} | (model or {}),
            "engine": {"kind": "inline"},
            "drivers": {"unreadable": "ignore"},
            "cargo": {"per_day": 3000},
        }
        scenario = Scenario.validate_input(options)
        inputs = RunInputs.from_scenario(scenario, cargo or generate_cargo(days), drivers)
        SimulationWorkflow(scenario, inputs, run, build_manifest(scenario, inputs), write_report=False).run()
    summary = run.read_summary()
    assert [driver["error"] for driver in summary["drivers"]] == [None, None]
    return ScriptedRun(run, summary, requests)
