"""Copies the source of policies that are named by a path to other processes and machines."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from fleet.core.atomic_write import write_atomically
from fleet.core.cache import get_cache_directory
from fleet.core.errors import FleetError
from fleet.policies.registry import split_policy_name


@dataclass(frozen=True)
class PolicyFile:
    """A policy file's absolute path, and its content when it was read."""

    path: Path
    source: bytes
    suffix: str
    """`:CLASS`, or empty."""

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.source).hexdigest()

    def resolve_local_name(self) -> str:
        """Return the policy's name in this process: `path` if its content is `source`, or else a copy."""
        path = self.path
        if not (path.is_file() and path.read_bytes() == self.source):
            path = get_cache_directory(f"policies/{self.sha256[:16]}") / path.name
            write_atomically(path, self.source)
        return f"{path}{self.suffix}"


def read_policy_files(names: Iterable[str]) -> dict[str, PolicyFile]:
    """Return the file of each policy name that is a path. Raise FleetError if a file does not exist."""
    files = {}
    for name in dict.fromkeys(names):
        source, _ = split_policy_name(name)
        if source.endswith(".py"):
            if not (path := Path(source).absolute()).is_file():
                raise FleetError(f"policy file {source} does not exist")
            files[name] = PolicyFile(path, path.read_bytes(), name.removeprefix(source))
    return files


def resolve_local_names(files: Mapping[str, PolicyFile]) -> dict[str, str]:
    """Map each policy name to the name by which this process can import it."""
    return {name: file.resolve_local_name() for name, file in files.items()}
