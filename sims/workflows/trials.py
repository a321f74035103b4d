"""The trial runs of `fleet learn` and `fleet train`, which repeat one scenario with different candidates."""

from collections.abc import Collection

from fleet.model.transport import Replicas
from fleet.scenario.inputs import RunInputs
from fleet.scenario.options import Scenario
from fleet.storage.run_directory import RunDirectory
from sims.workflows.manifest import build_manifest
from sims.workflows.progress import Display
from sims.workflows.simulation import SimulationWorkflow


def run_trial(
    scenario: Scenario, seed: int, run: RunDirectory, replicas: Replicas, display: Display
) -> RunDirectory:
    """Run `scenario` inline with `seed`, and return `run`. If `run` has been started, it is continued.

    `replicas` are the servers of a model that is already running.
    """
    if not run.is_finished:
        engine = scenario.engine.model_copy(update={"kind": "inline"})
        scenario = scenario.model_copy(update={"engine": engine, "seed": seed, "out": str(run)})
        inputs = RunInputs.from_scenario(scenario)
        manifest = None if run.is_started else build_manifest(scenario, inputs)
        SimulationWorkflow(
            scenario, inputs, run, manifest, display, replicas=replicas, write_report=False
        ).run()
    return run


def read_nets(run: RunDirectory, policy_names: Collection[str]) -> list[float]:
    """Return the net of each driver of `run` whose policy is one of `policy_names`."""
    return [driver["net"] for driver in run.read_summary()["drivers"] if driver["policy"] in policy_names]
