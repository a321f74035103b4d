"""Settles the capabilities of a run's endpoints before its drivers start, and stores them with the run."""

from contextlib import closing

from fleet.core.directory import Directory
from fleet.core.validation import FrozenModel
from fleet.model.blocking import BlockingClient
from fleet.model.capabilities import CapabilitiesByServer, SettledReplicas
from fleet.model.settings import ModelSettings
from fleet.model.transport import Replicas

CAPABILITIES_FILE = "model_capabilities.json"
_FORMAT = 1


class _StoredCapabilities(FrozenModel):
    """The stored schema of CAPABILITIES_FILE."""

    format: int = _FORMAT
    servers: CapabilitiesByServer


def settle_capabilities(
    settings: ModelSettings, replicas: Replicas, run_directory: Directory, with_tools: bool = False
) -> Replicas:
    """Return `replicas` with their capabilities, so that no client of the run has to probe them.

    An endpoint that `run_directory` already records is not probed again. `with_tools` also settles whether
    each has native tool calls. A client probes that by itself on a server that the run has launched.

    Raises:
        ModelUnavailableError: An endpoint is unavailable, or it rejects every variant of a request.
    """
    if not replicas or (settings.kind != "endpoint" and not settings.others):
        return replicas
    settled = SettledReplicas(replicas, {})
    if run_directory.contains_file(CAPABILITIES_FILE):
        content = run_directory.read_versioned_json(CAPABILITIES_FILE, _FORMAT)
        stored = _StoredCapabilities.validate_input(content, f"{run_directory}/{CAPABILITIES_FILE}: ")
        settled.capabilities = stored.servers
    with closing(BlockingClient(settings, settled)) as client:
        settled.capabilities = client.probe_endpoints(with_tools)
    return settled


def write_capabilities(replicas: Replicas, run_directory: Directory) -> None:
    """Store the result of `settle_capabilities`. A run without an endpoint gets no file."""
    if isinstance(replicas, SettledReplicas):
        stored = _StoredCapabilities(servers=replicas.capabilities)
        run_directory.write_json(CAPABILITIES_FILE, stored.model_dump())
