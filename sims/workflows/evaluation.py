"""The workflow of `fleet eval`: run each stage on one model server, and write the results after each."""

import time
from collections.abc import Callable
from contextlib import chdir
from importlib.metadata import version
from pathlib import Path

from fleet.core.directory import Directory
from fleet.core.errors import FleetError, RunAbortedError
from fleet.core.locks import lock_directory
from fleet.io.weights import hash_weights
from fleet.model.blocking import BlockingClient, open_model
from fleet.model.capabilities import SettledReplicas
from fleet.model.client import build_transports
from fleet.model.settings import ModelSettings
from fleet.report.evaluation import write_evaluation_report
from fleet.scenario.policy_assignment import validate_policy_settings
from fleet.storage.evaluation_schema import EVALUATION_FILE, Evaluation
from fleet.storage.run_directory import RunDirectory
from fleet.training.evaluation.benchmark import BENCHMARK_VERSION, POLICY_OPTIONS, SIZES
from fleet.training.evaluation.call_log import CALLS_FILE, CallLog, LoggedTransport
from sims.config.eval_options import EvalOptions
from sims.config.output_paths import generate_output_path
from sims.workflows.evaluation_stages import StageRunner, build_stage_scenario
from sims.workflows.progress import LOG_INTERVAL_SECONDS, Display

_NO_FAILURE_LIMIT = 10**9
_SCORED_MODEL_OPTIONS = ("extra_body", "tokens_per_day", "prompt_tokens")
"""The `model` options that change the results, apart from the model itself."""


def evaluate_model(options: EvalOptions, display: Display) -> Directory:
    """Run the stages of `options.parts` that `options.out` does not have yet, and return that directory.

    Raises:
        FleetError: An option is invalid, the directory holds something else, or the model is unavailable.
    """
    options.model.require_model("fleet eval")
    directory = Directory(options.out or generate_output_path("eval"))
    if not directory.contains_file(EVALUATION_FILE):
        directory.ensure_empty()
    evaluation = _describe_evaluation(options)
    with lock_directory(directory):
        _restore_results(evaluation, directory)  # a mismatch is refused before the server starts
        with open_model(_apply_model_defaults(options)) as client:
            names = sorted({name for names in client.probe_endpoints().values() for name in names})
            identity = {"model_names": tuple(names), "label": evaluation.label or ", ".join(names)}
            evaluation = _restore_results(evaluation.model_copy(update=identity), directory)
            evaluation.write_file(directory)
            try:
                _run_stages(evaluation, options, client, directory, display)
            except (RunAbortedError, KeyboardInterrupt):
                display.log_message(
                    f"the evaluation has stopped; continue it with: fleet resume run={directory}"
                )
                raise
        write_evaluation_report(directory)
    return directory


def resume_evaluation(directory: Directory, url: str | None, display: Display) -> None:
    """Continue an evaluation with its stored options. `url` replaces the endpoint's, if it has moved."""
    evaluation = Evaluation.from_directory(directory)
    if not evaluation.pending_stages:
        write_evaluation_report(directory)
        return
    options = evaluation.options | {"out": str(directory.path)}
    if url and isinstance(model := options["model"], dict):
        options["model"] = model | {"url": url}
    with chdir(evaluation.directory if Path(evaluation.directory).is_dir() else "."):
        evaluate_model(EvalOptions.validate_input(options, f"{directory}/{EVALUATION_FILE}: "), display)


def _run_stages(
    evaluation: Evaluation,
    options: EvalOptions,
    client: BlockingClient,
    directory: Directory,
    display: Display,
) -> None:
    assert directory.path
    log = CallLog(directory.path / CALLS_FILE, _build_call_reporter(display))
    replicas = _build_logged_replicas(client, log)
    runner = StageRunner(options, client.settings, replicas, RunDirectory(directory.path), display)
    for stage in evaluation.pending_stages:
        display.log_message(f"stage {options.stages.index(stage) + 1} of {len(options.stages)}: {stage}")
        log.stage = stage
        result = runner.run_stage(stage).model_copy(update={"usage": log.summarize_usage(stage)})
        evaluation = evaluation.add_results({stage: result})
        evaluation.write_file(directory)


def _describe_evaluation(options: EvalOptions) -> Evaluation:
    """Return an evaluation with no results and no served names, or raise FleetError for a policy option."""
    policies: dict[str, dict[str, object]] = {}
    for stage in ("team", "agent"):
        choice = build_stage_scenario(options, stage, options.model).policy
        policies |= validate_policy_settings([stage], choice, options.model)
    return Evaluation(
        version=version("fleet"),
        benchmark=BENCHMARK_VERSION,
        size=options.size,
        label=options.label or options.model.name or "",
        weights_sha256=hash_weights(options.model),
        options=options.model_dump(mode="json", exclude_unset=True, exclude={"out"}),
        directory=str(Path.cwd()),
        policies=policies,
        pending_stages=options.stages,
    )


def _restore_results(evaluation: Evaluation, directory: Directory) -> Evaluation:
    """Add the results that `directory` has, or raise FleetError if they are of another model or benchmark."""
    if not directory.contains_file(EVALUATION_FILE):
        return evaluation
    stored = Evaluation.from_directory(directory)
    stored_identity = _get_identity(stored)
    for name, value in _get_identity(evaluation).items():
        if value != (stored_value := stored_identity.get(name, value)):
            raise FleetError(
                f"out={directory} holds an evaluation with {name}={stored_value!s:.200}, not {value!s:.200};"
                " choose another out="
            )
    return evaluation.add_results(stored.stages)


def _get_identity(evaluation: Evaluation) -> dict[str, object]:
    """Return what must not change while an evaluation is continued."""
    model = ModelSettings.validate_input(evaluation.options["model"])
    return {
        "benchmark": evaluation.benchmark,
        "size": evaluation.size,
        **({"model.name": ", ".join(evaluation.model_names)} if evaluation.model_names else {}),
        "weights_sha256": evaluation.weights_sha256,
        **{f"model.{name}": getattr(model, name) for name in _SCORED_MODEL_OPTIONS},
        **{
            f"{name}.{key}": value
            for name, settings in evaluation.policies.items()
            for key, value in settings.items()
        },
    }


def _apply_model_defaults(options: EvalOptions) -> ModelSettings:
    """Return the `model` options. By default, invalid answers lower the score instead of stopping a run."""
    defaults = {"concurrency": SIZES[options.size].concurrency, "failures_in_a_row": _NO_FAILURE_LIMIT}
    return ModelSettings.validate_input(defaults | options.model.model_dump(exclude_unset=True))


def _build_logged_replicas(client: BlockingClient, log: CallLog) -> SettledReplicas:
    """Return transports to the servers of `client`, which store their calls in `log`."""
    servers = build_transports(client.settings, client.replicas)
    return SettledReplicas([LoggedTransport(server, log) for server in servers], client.probe_endpoints())


def _build_call_reporter(display: Display) -> Callable[[str, int], None]:
    next_log_time = time.monotonic() + LOG_INTERVAL_SECONDS

    def report_calls(stage: str, call_count: int) -> None:
        nonlocal next_log_time
        if stage not in POLICY_OPTIONS and time.monotonic() > next_log_time:  # a run shows its own progress
            next_log_time = time.monotonic() + LOG_INTERVAL_SECONDS
            display.log_message(f"{stage}: {call_count:,} model calls answered")

    return report_calls
