"""Small runs against a mock server, whose scripts read the same prompts as a real model."""

import re
from dataclasses import dataclass
from functools import cache

from fleet.io.sources import load_cargo
from fleet.model.stand_in import run_mock_server
from fleet.preferences.drivers import Driver
from fleet.scenario.inputs import RunInputs
from fleet.scenario.options import Scenario
from fleet.storage.run_directory import RunDirectory
from sims.workflows.manifest import build_manifest
from sims.workflows.simulation import SimulationWorkflow

CARGO_OPTIONS = {"per_day": 3000}


@dataclass
class ScriptedRun:
    """A finished run, with every request that its agents sent to the mock server."""

    directory: RunDirectory
    summary: dict
    requests: list

    def read_rows(self, table_name):
        return self.directory.read_table(table_name).to_pylist()

    def read_trace(self, agent):
        """Return the `agent_io` rows of one agent."""
        return [row for row in self.read_rows("agent_io") if row["agent"] == agent]


def get_instructions(request):
    return request["messages"][0]["content"]


def get_question(request):
    return request["messages"][1]["content"]


def get_agent_name(request):
    """Return the role that the instructions start with, such as `search`, `analyst` or `coach`."""
    return re.match(r"You (?:are the (?:cargo )?)?(\w+)", get_instructions(request))[1]


def parse_option_lines(request):
    """Return the description of each option in the question, by letter."""
    return dict(re.findall(r"(?m)^([A-T]): (.*)$", get_question(request)))


def build_ranking_script(label_pattern, highest_first=True):
    """Return a script that ranks options by the number after `label_pattern`, and those without one last."""

    def get_sort_key(description):
        match = re.search(rf"(?:{label_pattern}) (-?\d+)", description)
        return (-1 if highest_first else 1) * int(match[1]) if match else float("inf")

    def rank_options(request):
        descriptions = parse_option_lines(request)
        return sorted(descriptions, key=lambda letter: get_sort_key(descriptions[letter]))

    return rank_options


@cache
def generate_cargo(days):
    return load_cargo(Scenario.validate_input({"cargo": CARGO_OPTIONS}).cargo, None, days, 0)


def build_scenario(output_directory, url, days=4, model=None, world=None, **policy_options):
    """Return an inline scenario of four drivers on the endpoint at `url`. The default policy is `team`."""
    options = {
        "days": days,
        "seed": 0,
        "out": str(output_directory),
        "policy": {"name": "team"} | policy_options,
        "world": world or {},
        "model": {"kind": "endpoint", "url": url} | (model or {}),
        "engine": {"kind": "inline"},
        "drivers": {"count": 4, "unreadable": "ignore"},
        "cargo": CARGO_OPTIONS,
    }
    return Scenario.validate_input(options)


def run_with_script(script, output_directory, preferences=(), cargo=None, driver_count=4, **options):
    """Run identical drivers against a mock server that follows `script`, and assert that none fails.

    Args:
        script: Maps an agent's request to the answer.
        output_directory: The run directory.
        preferences: Each driver's preferences, as records or as sentences with a fine of 100 yuan.
        cargo: The market. By default it is generated.
        driver_count: The number of drivers.
        options: Arguments for `build_scenario`.
    """
    requests = []

    def record_and_answer(request):
        if "structured_outputs" not in request and get_agent_name(request) != "decision":
            return "{}"  # the preference parser's request, so that the sentence stays unparsed
        requests.append(request)
        return script(request)

    records = [
        {"content": preference, "penalty_amount": 100} if isinstance(preference, str) else preference
        for preference in preferences
    ]
    fields = {"current_lat": 23.1, "current_lng": 113.3, "preferences": records}
    drivers = [Driver.validate_input({"driver_id": f"d{index}"} | fields) for index in range(driver_count)]
    directory = RunDirectory(output_directory)
    with run_mock_server(record_and_answer) as server:
        scenario = build_scenario(output_directory, server.url, **options)
        inputs = RunInputs.from_scenario(scenario, cargo or generate_cargo(scenario.days), drivers)
        SimulationWorkflow(
            scenario, inputs, directory, build_manifest(scenario, inputs), write_report=False
        ).run()
    summary = directory.read_summary()
    assert [driver["error"] for driver in summary["drivers"]] == [None] * driver_count
    return ScriptedRun(directory, summary, requests)
