"""Chooses the directory of a sweep, and that of each job inside it."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Self, cast

from omegaconf import DictConfig, OmegaConf

import fleet
from fleet.core.errors import FleetError
from fleet.storage.run_directory import RunDirectory
from sims.config.hydra_job import resolve_config_value
from sims.sweeps.search_space import SearchSpace

JOB_HASH_FILE = ".job"
"""Holds a job's hash, where the user chose the name of the job's directory."""


@dataclass(frozen=True)
class SweepLayout:
    """Where a sweep writes."""

    location: str
    """`out` or `hydra.sweep.dir`. It is empty if neither is set."""
    out_template: str | None = None
    """The option `out` if it differs between jobs, as `r/s${seed}` does. `location` is their parent."""

    @classmethod
    def from_space(cls, space: SearchSpace) -> Self:
        """Resolve the sweep's `out`. Raise FleetError if the jobs' directories have no common parent."""
        if not OmegaConf.is_interpolation(space.config, "out"):
            return cls(resolve_config_value(space.config, "out", "hydra.sweep.dir"))
        resolve_config_value(space.config, "hydra.run.dir")  # every job then has the same `${now:...}`
        template = cast(dict[str, str], OmegaConf.to_container(space.config))["out"]
        first = space.first_values
        samples = [
            first,
            *(first | {key: text} for key, text in space.last_values.items() if text != first[key]),
        ]
        paths = [
            resolve_config_value(space.compose_job(sample | {"out": template}, index), "out").split("/")
            for index, sample in enumerate(samples)
        ]
        common = [
            parts[0] for parts in takewhile(lambda parts: len(set(parts)) == 1, zip(*paths, strict=False))
        ]
        if not any(common):
            raise FleetError(f"out={template} needs a parent directory that all its jobs share")
        return cls("/".join(common), template if any(path != common for path in paths) else None)

    def get_subdirectory(self, job_config: DictConfig, job_hash: str) -> str:
        """Return a job's directory relative to the sweep's."""
        if self.out_template:
            return resolve_config_value(job_config, "out").removeprefix(f"{self.location}/")
        return resolve_config_value(job_config, "hydra.sweep.subdir") or f"jobs/{job_hash}"


def get_default_location(arguments: Sequence[str]) -> Path:
    """Hash the arguments and fleet's source, so that a command reuses its jobs until the code changes."""
    digest = hashlib.sha256(repr(sorted(arguments)).encode())
    for source_path in sorted(Path(fleet.__file__).parent.rglob("*.py")):
        digest.update(source_path.read_bytes())
    return Path("outputs") / f"sweep-{digest.hexdigest()[:10]}"


def record_job_hash(directory: RunDirectory, job_hash: str) -> None:
    """Record that `directory` belongs to the job `job_hash`, unless its name says so."""
    if job_hash not in directory.location:
        directory.write_bytes(JOB_HASH_FILE, job_hash.encode())


def check_job_directory(directory: RunDirectory, job_hash: str) -> None:
    """Raise FleetError if `directory` holds a run that is not the job `job_hash`."""
    if job_hash in directory.location or not directory.is_started:
        return
    if not directory.contains_file(JOB_HASH_FILE) or directory.read_bytes(JOB_HASH_FILE) != job_hash.encode():
        raise FleetError(f"{directory} holds a run with other options or inputs; choose another out=")
