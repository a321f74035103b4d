"""Handles stored runs whose policies decide differently in this release."""

from importlib.metadata import version

from fleet.core.errors import FleetError
from fleet.engine.journal import ModelAnswer
from fleet.scenario.inputs import RunInputs
from fleet.storage.checkpoints import remove_checkpoints
from fleet.storage.journal import JOURNAL_DIRECTORY, StoredJournal, write_inherited_answers
from fleet.storage.run_directory import RunDirectory
from fleet.storage.schemas import RunManifest


def require_recorded_policies(run: RunDirectory, inputs: RunInputs, operation: str) -> None:
    """Raise FleetError, naming the release that `operation` needs, if a policy of `run` has changed."""
    manifest = run.read_manifest()
    if change := _describe_changes(manifest, inputs):
        raise FleetError(
            f"{change}, which wrote {run}; {operation} of that run needs fleet {manifest['version']}"
        )


def restart_if_policies_changed(run: RunDirectory, inputs: RunInputs) -> str | None:
    """Discard an unfinished run's history if its policies have changed, and return a message that says so.

    The recorded model answers are kept for any question that is asked again. The caller must hold the
    run's lock. An interruption is safe, because the manifest is updated last.
    """
    manifest = run.read_manifest()
    if not (change := _describe_changes(manifest, inputs)):
        return None
    if "fork" in manifest:
        require_recorded_policies(run, inputs, "a resume")
    remove_checkpoints(run)
    write_inherited_answers(
        run, (entry for entry in StoredJournal(run).entries if isinstance(entry, ModelAnswer))
    )
    for name in reversed(run.list_files(JOURNAL_DIRECTORY)):
        run.remove_file(f"{JOURNAL_DIRECTORY}/{name}")
    revisions = inputs.policy_revisions
    run.write_manifest({**manifest, "version": version("fleet"), "policy_revisions": revisions})
    return (
        f"{change}, so the run restarts from its first minute and its result may differ from that release's"
    )


def _describe_changes(manifest: RunManifest, inputs: RunInputs) -> str:
    recorded, current = manifest.get("policy_revisions", {}), inputs.policy_revisions
    names = [name for name, revision in current.items() if revision != recorded.get(name, 1)]
    return f"policy {', '.join(names)} has changed since fleet {manifest['version']}" if names else ""
