"""Prepares simulated runs for review: their city panels, and the counterfactual run that `twin=` names."""

from datetime import date, timedelta

from fleet.core.currency_columns import to_internal_name, to_stored_name
from fleet.core.directory import Directory
from fleet.core.errors import FleetError
from fleet.market.intervention_settings import InterventionSettings
from fleet.review.request import Request
from fleet.scenario.inputs import RunInputs
from fleet.scenario.options import Scenario
from fleet.storage.city_panel import OUTCOME_COMPONENTS, PANEL_FILE, write_panel
from fleet.storage.run_directory import MANIFEST_FILE, SUMMARY_FILE, RunDirectory
from sims.workflows.progress import Display
from sims.workflows.resume import load_stored_inputs
from sims.workflows.simulation import run_scenario


def build_run_request(request: Request, run: str) -> Request:
    """Return `request` with the panel, columns and window of the run directory `run` filled in.

    `request.twin` is a run directory too, and is replaced by that run's panel.

    Raises:
        FleetError: `run` has no intervention, or the twin differs from it in more than the intervention.
    """
    options = {"panel": _ensure_panel_file(run), "unit": "city", "time": "date"}
    manifest = RunDirectory.open(run).read_manifest()
    scenario = Scenario.validate_input(manifest["options"], f"{run}/{MANIFEST_FILE}: ")
    first_date, start_days = date.fromisoformat(manifest["start"]), scenario.intervention.from_day
    days = manifest["options"]["days"]
    # All drivers are idle on the first day, and hauls that the last day leaves unfinished earn nothing.
    if not request.since and min(start_days) > 3:
        options["since"] = str(first_date + timedelta(days=1))
    if not request.until and max(start_days) < days - 1:
        options["until"] = str(first_date + timedelta(days=days - 2))
    if not (request.treated_units or request.first_treated):
        if scenario.intervention.kind == "none":
            raise FleetError(f"run={run} has no intervention; use intervention=subsidy, commission or demand")
        options["treated"] = "treated"
    if request.twin:
        expected, actual = _read_conditions(run), _read_conditions(request.twin)
        if differences := [name for name in expected if expected[name] != actual[name]]:
            raise FleetError(f"twin={request.twin} does not match run={run}: they differ in {differences[0]}")
        options["twin"] = _ensure_panel_file(request.twin)
    currency = RunDirectory(run).read_currency()
    outcome = request.outcome or (None if request.question else to_stored_name("income_yuan", currency))
    components = OUTCOME_COMPONENTS.get(to_internal_name(outcome or "", currency), ())
    parts = request.parts or tuple(to_stored_name(name, currency) for name in components)
    return request.model_copy(update=options | {"outcome": outcome, "parts": parts})


def simulate_with_counterfactual(
    scenario: Scenario, out: str, display: Display | None = None
) -> tuple[str, str]:
    """Run `scenario` into `out`/run, and the same drivers and cargo without its intervention into `out`/twin.

    Returns:
        The two run directories.

    Raises:
        FleetError: `scenario` has no intervention, or a run dropped a driver.
    """
    if scenario.intervention.kind == "none":
        raise FleetError("a trial needs intervention=subsidy, commission or demand")
    treated = scenario.model_copy(update={"out": str(Directory(out) / "run")})
    untreated = scenario.model_copy(
        update={"out": str(Directory(out) / "twin"), "intervention": InterventionSettings()}
    )
    untreated_inputs = RunInputs.from_scenario(untreated)
    treated_inputs = RunInputs.from_scenario(treated, untreated_inputs.cargo, untreated_inputs.drivers)
    for variant, inputs in ((treated, treated_inputs), (untreated, untreated_inputs)):
        directory = run_scenario(variant, inputs, display)
        if directory.read_summary()["dropped"]:
            raise FleetError(f"the runs are not comparable: {directory}/{SUMMARY_FILE} lists dropped drivers")
    directory = RunDirectory(str(untreated.out))
    write_panel(
        directory, untreated_inputs.cargo, untreated.intervention, untreated_inputs.days, scenario.seed
    )
    return str(treated.out), str(untreated.out)


def _ensure_panel_file(run: str) -> str:
    """Return the path of a run's panel. If the run has none yet, write it from the run's stored inputs."""
    directory = RunDirectory.open(run)
    if not directory.contains_file(PANEL_FILE):
        scenario, inputs = load_stored_inputs(directory)
        write_panel(directory, inputs.cargo, scenario.intervention, inputs.days, scenario.seed)
    return str(directory / PANEL_FILE)


def _read_conditions(run: str) -> dict[str, object]:
    """Return the options and input hashes that a run and its counterfactual must share."""
    manifest = RunDirectory.open(run).read_manifest()
    conditions = {name: manifest["options"][name] for name in ("seed", "days", "world", "policy")}
    for name in ("cargo", "drivers"):
        source = manifest["inputs"].get(name)
        conditions[name] = source["sha256"] if source else manifest["options"][name]
    return conditions | {"start": manifest["start"]}
