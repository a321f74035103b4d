"""A review's directory: request.json, progress.json, each node's output in nodes/, and the reports."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from fleet.core.directory import Directory
from fleet.core.errors import FleetError
from fleet.core.locks import lock_directory
from fleet.core.validation import FrozenModel
from fleet.model.settings import ModelSettings
from fleet.review.request import Request
from fleet.review.stored_schema import REVIEW_FORMAT, get_adapter, stored_dataclass

MANIFEST_FILE, PROGRESS_FILE = "request.json", "progress.json"

NodeStatus = Literal["pending", "running", "done", "waiting", "failed"]


class ReviewManifest(FrozenModel):
    """The stored schema of request.json. Its field names are stored keys, so they must not be renamed."""

    version: int = REVIEW_FORMAT
    request: Request
    fingerprints: tuple[str, ...]
    """The SHA-256 of the panel file, and of the twin file if there is one."""
    model: ModelSettings = ModelSettings()


@stored_dataclass("status", "seconds", "summary", "sha256")
class NodeProgress:
    """One node's entry in progress.json."""

    status: NodeStatus = "pending"
    seconds: float = 0.0
    summary: str = ""
    output_sha256: str = ""


ProgressCallback = Callable[[dict[str, NodeProgress]], None]
_PROGRESS_ADAPTER = get_adapter(dict[str, NodeProgress])


class CheckpointStore:
    """Saves each node's output and status, so that a stopped review can be resumed.

    `on_progress` is called with the progress of every node after each change.
    """

    def __init__(self, location: Path | str, on_progress: ProgressCallback | None = None) -> None:
        self.directory = Directory(location)
        self._progress: dict[str, NodeProgress] = {}
        self._on_progress, self._progress_lock = on_progress, threading.Lock()

    def read_manifest(self) -> ReviewManifest:
        """Return request.json, or raise FleetError if it is missing, damaged or from a newer release."""
        if not self.directory.contains_file(MANIFEST_FILE):
            raise FleetError(f"{self.directory} is not a review directory: it has no request.json")
        try:
            manifest = ReviewManifest.model_validate_json(self.directory.read_bytes(MANIFEST_FILE))
        except ValidationError:
            raise FleetError(
                f"{self.directory / MANIFEST_FILE} is damaged, or comes from a newer release"
            ) from None
        if manifest.version > REVIEW_FORMAT:
            raise FleetError(f"{self.directory} comes from a newer release (format {manifest.version})")
        return manifest

    def read_progress(self) -> dict[str, NodeProgress]:
        """Return progress.json, or an empty dict if there is none. Raise FleetError if it is damaged."""
        if not self.directory.contains_file(PROGRESS_FILE):
            return {}
        try:
            return _PROGRESS_ADAPTER.validate_json(self.directory.read_bytes(PROGRESS_FILE))
        except ValidationError:
            path = self.directory / PROGRESS_FILE
            raise FleetError(f"{path} is damaged; start a new review with another out=") from None

    @contextmanager
    def open_review(self, manifest: ReviewManifest) -> Iterator[None]:
        """Lock the directory, and start or continue the review that `manifest` describes.

        Raises:
            FleetError: The directory is locked, or holds other files or another review's specification.
        """
        with lock_directory(self.directory):
            if self.directory.list_files():
                self._load_existing_review(manifest)
            self.directory.write_bytes(MANIFEST_FILE, manifest.model_dump_json(indent=1).encode())
            yield

    def restore_outputs(self, node_names: list[str]) -> dict[str, bytes]:
        """Return the saved output of each finished node, and reset the other nodes to pending.

        Raises:
            FleetError: An output was changed after it was saved.
        """
        done = {name: node for name, node in self._progress.items() if node.status == "done"}
        self._progress = {name: done.get(name, NodeProgress()) for name in node_names}
        outputs = {
            name: self.directory.read_bytes(_get_output_file(name)) for name in node_names if name in done
        }
        for name, output in outputs.items():
            if sha256(output).hexdigest() != done[name].output_sha256:
                path = self.directory / _get_output_file(name)
                raise FleetError(f"{path} was changed after it was saved; start a new review elsewhere")
        return outputs

    def save_output(self, node_name: str, output: bytes, seconds: float, summary: str) -> None:
        """Write a node's output, and then mark the node as done."""
        self.directory.write_bytes(_get_output_file(node_name), output)
        self.set_progress(node_name, NodeProgress("done", seconds, summary, sha256(output).hexdigest()))

    def set_progress(self, node_name: str, progress: NodeProgress) -> None:
        """Update progress.json and call `on_progress`. This is thread-safe."""
        with self._progress_lock:
            self._progress[node_name] = progress
            content = _PROGRESS_ADAPTER.dump_json(self._progress, indent=1, by_alias=True)
            self.directory.write_bytes(PROGRESS_FILE, content)
            if self._on_progress:
                self._on_progress(dict(self._progress))

    def _load_existing_review(self, manifest: ReviewManifest) -> None:
        """Load the progress of the same review, or discard another review that has no specification yet."""
        if not self.directory.contains_file(MANIFEST_FILE):
            raise FleetError(f"out={self.directory} is not empty; choose another directory")
        stored, self._progress = self.read_manifest(), self.read_progress()
        if (stored.request, stored.fingerprints) == (manifest.request, manifest.fingerprints):
            return
        if self._progress.get("specification", NodeProgress()).status == "done":
            difference = "other data" if stored.request == manifest.request else "other options"
            raise FleetError(
                f"out={self.directory} holds a review with {difference}; choose another directory"
            )
        self._progress = {}
        if self.directory.contains_file(PROGRESS_FILE):
            self.directory.remove_file(PROGRESS_FILE)


def _get_output_file(node_name: str) -> str:
    return f"nodes/{node_name}.json"
