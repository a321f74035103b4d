"""Computes the upper bound on each driver's net, and stores it in `bound.json`."""

from fleet.core.directory import Directory
from fleet.core.errors import FleetError
from fleet.domain.clock import DAY_MINUTES
from fleet.engine.upper_bound import compute_upper_bounds
from fleet.report.run import write_run_report
from fleet.scenario.inputs import RunInputs
from fleet.scenario.options import Scenario
from fleet.storage.run_directory import RunDirectory
from sims.workflows.resume import load_stored_inputs

BOUND_FILE, BOUND_FORMAT = "bound.json", 1


def compute_driver_bounds(scenario: Scenario, inputs: RunInputs) -> dict[str, float]:
    """Return each driver's upper bound in yuan, by driver id. Raise FleetError if prices can change."""
    if inputs.build_market_plan(scenario).needs_platform:
        raise FleetError(
            "a bound needs list prices, so it takes no platform option, shippers=responsive or"
            " intervention.unit=driver"
        )
    bounds = compute_upper_bounds(inputs.cargo, inputs.drivers, inputs.world, inputs.days * DAY_MINUTES)
    return {driver.driver_id: bound for driver, bound in zip(inputs.drivers, bounds, strict=True)}


def compute_scenario_bounds(scenario: Scenario) -> dict[str, float]:
    """Return the bounds by driver id. If `scenario.out` is set, store them in that empty directory."""
    if scenario.out:
        RunDirectory(scenario.out).ensure_empty()
    bounds = compute_driver_bounds(scenario, RunInputs.from_scenario(scenario))
    if scenario.out:
        _write_bounds(Directory(scenario.out), bounds)
    return bounds


def add_bounds_to_run(location: str) -> tuple[dict[str, float], dict[str, float]]:
    """Add the bounds to a finished run and to its report. Return the nets and the bounds, by driver id."""
    run = RunDirectory.open(location)
    bounds = compute_driver_bounds(*load_stored_inputs(run))
    _write_bounds(run, bounds)
    write_run_report(run)
    return {driver["driver_id"]: driver["net"] for driver in run.read_summary()["drivers"]}, bounds


def _write_bounds(directory: Directory, bounds: dict[str, float]) -> None:
    """Write `bound.json`. These literal keys are its stored schema, so a change needs a new BOUND_FORMAT."""
    drivers = [{"driver_id": driver_id, "bound": round(bound, 2)} for driver_id, bound in bounds.items()]
    directory.write_json(BOUND_FILE, {"format": BOUND_FORMAT, "drivers": drivers})
