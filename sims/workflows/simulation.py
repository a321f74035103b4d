"""One run from start to finish: load the inputs, run an engine, score the logs and write the results."""

import contextlib
import time
from dataclasses import dataclass, field, replace

from actors.session import prestart_local_ray
from fleet.core.errors import FleetError, RunAbortedError
from fleet.core.locks import lock_directory
from fleet.domain.records import concatenate_records
from fleet.engine.driver_state import DriverLog
from fleet.engine.inline import run_inline
from fleet.engine.metrics import ResourceUsage
from fleet.engine.spec import SimulationSpec
from fleet.engine.watchdog import StepWatchdog
from fleet.market.state import MarketState
from fleet.market.terms import check_plan
from fleet.model.endpoints import settle_capabilities, write_capabilities
from fleet.model.transport import Replicas
from fleet.preferences.rule_sets import FleetPreferences
from fleet.report.run import write_run_report
from fleet.scenario.inputs import RunInputs
from fleet.scenario.options import Scenario
from fleet.scenario.travel_inputs import describe_travel, write_road_table
from fleet.storage.checkpoints import remove_checkpoints
from fleet.storage.city_panel import write_panel
from fleet.storage.fleet_snapshot import SNAPSHOT_FILE, FleetSnapshot
from fleet.storage.journal import StoredJournal
from fleet.storage.past_digest import compute_past_digest
from fleet.storage.results import score_and_write_results, start_grouping_listings
from fleet.storage.run_directory import SUMMARY_FILE, RunDirectory
from fleet.storage.schemas import RunManifest
from fleet.storage.summary import add_timings
from sims.config.output_paths import generate_output_path
from sims.workflows.manifest import build_manifest
from sims.workflows.policy_revisions import restart_if_policies_changed
from sims.workflows.progress import Display
from sims.workflows.services import start_services


def run_scenario(
    scenario: Scenario, inputs: RunInputs | None = None, display: Display | None = None
) -> RunDirectory:
    """Start a new run, and return its directory when it has finished.

    Args:
        scenario: The options.
        inputs: The inputs, if they are already loaded.
        display: Shows progress. By default nothing is shown.

    Raises:
        FleetError: An input is invalid, `scenario.out` is not empty, or the run was aborted.
    """
    start_time, run_directory = time.perf_counter(), RunDirectory(scenario.out or generate_output_path("run"))
    run_directory.ensure_empty()
    with prestart_local_ray(scenario.engine.kind):
        inputs = inputs or RunInputs.from_scenario(scenario)
        manifest, display = build_manifest(scenario, inputs), display or Display()
        for name, report in inputs.import_reports.items():
            for line in report.lines:
                display.log_message(f"{name}: {line}")
        for line in describe_travel(inputs.cargo, inputs.drivers, scenario.world):
            display.log_message(line)
        return SimulationWorkflow(scenario, inputs, run_directory, manifest, display, start_time).run()


@dataclass
class SimulationWorkflow:
    """Starts or resumes the run in `run_directory`."""

    scenario: Scenario
    inputs: RunInputs
    run_directory: RunDirectory
    manifest: RunManifest | None
    """The manifest of a new run, or None to resume."""
    display: Display = field(default_factory=Display)
    start_time: float = field(default_factory=time.perf_counter)
    replicas: Replicas | None = None
    """The servers of a model that is already running. If empty, every answer comes from the journal."""
    in_worker: bool = False
    """Whether this process may exit to stop a hung policy, because a sweep will replace it."""
    write_report: bool = True

    def run(self) -> RunDirectory:
        """Run to the end, and return `run_directory`. A new run writes nothing until its inputs are valid."""
        preferences = self._get_preferences_without_model()
        scenario, inputs, directory = self.scenario, self.inputs, self.run_directory
        inputs.prepare_policies()
        recorded_hashes = (self.manifest or directory.read_manifest()).get("mechanism_files", {})
        check_plan(inputs.build_market_plan(scenario), inputs.cargo, recorded_hashes)
        loaded_time = time.perf_counter()
        with contextlib.ExitStack() as stack:
            if not self.manifest:
                stack.enter_context(lock_directory(directory))
                if directory.is_finished:
                    return directory
                if message := restart_if_policies_changed(directory, inputs):
                    self.display.log_message(message)
            stack.push(self._log_resume_hint)
            with self._start_services() as servers:
                with_tools = "agent" in inputs.all_policy_names
                replicas = settle_capabilities(scenario.model, servers, directory, with_tools)
                if preferences is None:
                    preferences = inputs.parse_preferences(scenario, replicas)
                fleet = FleetSnapshot(inputs.drivers, inputs.policy_names, preferences)
                if self.manifest:
                    stack.enter_context(lock_directory(directory))
                    directory.create_run(self.manifest)
                if not directory.contains_file(SNAPSHOT_FILE):
                    fleet.write_snapshot(directory)
                write_capabilities(replicas, directory)
                spec, started_time = inputs.build_spec(scenario, preferences), time.perf_counter()
                market_state = MarketState.from_listing_count(len(inputs.cargo.listings))
                groups = start_grouping_listings(inputs.cargo, spec.context.clock, spec.market_plan)
                logs, usage = self._run_engine(spec, replicas, market_state)
                driven_time = time.perf_counter()
            self._verify_past(logs)
            summary = score_and_write_results(
                directory, logs, fleet, inputs.cargo, spec.context, spec.market_plan, market_state, groups
            )
            if scenario.intervention.kind != "none":
                write_panel(directory, inputs.cargo, scenario.intervention, inputs.days, scenario.seed)
            write_road_table(directory, inputs.world)
            phase_seconds = {
                "loading": loaded_time - self.start_time,
                "starting": started_time - loaded_time,
                "driving": driven_time - started_time,
                "finishing": time.perf_counter() - driven_time,
            }
            add_timings(summary, phase_seconds, scenario.engine.kind, usage)
            directory.write_json(SUMMARY_FILE, summary)
            remove_checkpoints(directory)
            if self.write_report:
                write_run_report(directory)
        return directory

    def _get_preferences_without_model(self) -> FleetPreferences | None:
        """Parse before Ray starts, so that errors come early. Return None if parsing needs the model."""
        if not self.manifest and self.run_directory.contains_file(SNAPSHOT_FILE):
            fleet = FleetSnapshot.from_directory(self.run_directory)
            self.inputs = replace(self.inputs, drivers=fleet.drivers)  # the generator may have changed since
            return fleet.preferences
        return self.inputs.parse_preferences(self.scenario) if self.scenario.model.kind == "none" else None

    def _start_services(self) -> contextlib.AbstractContextManager[Replicas]:
        if self.replicas is not None:
            return contextlib.nullcontext(self.replicas)
        return start_services(self.scenario.model, self.scenario.engine.kind == "ray")

    def _run_engine(
        self, spec: SimulationSpec, replicas: Replicas, market_state: MarketState
    ) -> tuple[list[DriverLog], ResourceUsage]:
        engine, cargo, directory = self.scenario.engine, self.inputs.cargo, self.run_directory
        with self.display.track_progress(spec.context.clock, len(spec.drivers)) as on_progress:
            if engine.kind == "inline":
                watchdog = StepWatchdog(engine.step_seconds, exit_on_hang=self.in_worker)
                return run_inline(
                    spec, cargo, StoredJournal(directory), replicas, on_progress, watchdog, market_state
                )
            from actors.supervisor import Supervisor  # this imports Ray, which must be configured first

            log_message = self.display.log_message
            return Supervisor(spec, cargo, directory, engine, replicas, on_progress, log_message).run(
                market_state
            )

    def _verify_past(self, logs: list[DriverLog]) -> None:
        """Raise FleetError if the run is a fork, and has not repeated its parent's past."""
        if self.inputs.earlier_phases:
            fork = self.run_directory.read_manifest()["fork"]
            steps = concatenate_records([log.steps for log in logs])
            if compute_past_digest(steps, fork["minute"]) != fork["past_digest"]:
                raise FleetError(
                    f"the past of {fork['parent']} could not be repeated: a policy is not repeatable, or"
                    " its code or input files have changed"
                )

    def _log_resume_hint(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        is_resumable = isinstance(error, RunAbortedError | OSError | KeyboardInterrupt | SystemExit)
        # A run that borrows another command's model is continued by that command.
        if is_resumable and self.run_directory.is_started and not self.replicas:
            self.display.log_message(
                f"the run has stopped; continue it with: fleet resume run={self.run_directory}"
            )
