"""Builds the working directory that `fleet submit` uploads: fleet's code and config, and the user's files."""

import importlib.util
import shutil
import sysconfig
from collections.abc import Sequence
from importlib.metadata import metadata, requires
from pathlib import Path

from fleet.core.errors import FleetError
from fleet.core.limits import check_limit
from fleet.market.settings import MECHANISM_OPTIONS, is_mechanism_file
from fleet.policies.policy_files import read_policy_files
from fleet.policies.registry import list_built_in_policies
from sims.config.output_paths import to_absolute_location
from sims.config.sweep_syntax import SWEEP_FUNCTION, split_sweep_values

PACKAGES = ("fleet", "actors", "sims", "conf")
MAX_UPLOAD_BYTES = 100 << 20
"""Ray's limit on a job's working directory."""
PATH_OPTIONS = (
    "out",
    "hydra.run.dir",
    "hydra.sweep.dir",
    "run",
    "logs",
    "panel",
    "pois",
    "policy.lessons",
    "policy.history",
    "world.roads",
)
"""The options whose value is a path, besides those that end in `.path`."""
CONFIG_DIRECTORY_FLAGS = ("--config-dir", "-cd", "--config-path", "-cp")


class JobBundle:
    """Fills the empty `directory` with fleet's packages, and with each of `extra_paths` under its base name.

    The constructor and `rewrite_argument` raise FleetError if a file is missing, two files have the same
    base name, or the bundle exceeds MAX_UPLOAD_BYTES.
    """

    def __init__(self, directory: Path, extra_paths: Sequence[str] = ()) -> None:
        self._directory, self._byte_count = directory, 0
        self._source_paths: list[Path] = []
        for package in PACKAGES:
            self._add_path(Path(__file__).parents[2] / package)
        self._write_metadata()
        for path in extra_paths:
            self._add_path(path)

    def rewrite_command(self, command: list[str]) -> list[str]:
        """Return `command` with `rewrite_argument` applied, after joining each config flag to its value."""
        arguments = iter(command)
        joined = (
            f"{item}={next(arguments, '')}" if item in CONFIG_DIRECTORY_FLAGS else item for item in arguments
        )
        return [self.rewrite_argument(argument) for argument in joined]

    def rewrite_argument(self, argument: str) -> str:
        """Return a command-line argument as the job needs it.

        A policy, a platform mechanism, a config directory, or an experiment or region file is added to the
        bundle. Other paths become absolute.
        """
        prefixed_key, equals_sign, text = argument.partition("=")
        key = prefixed_key.lstrip("+")
        if not equals_sign or text == "null" or SWEEP_FUNCTION.fullmatch(text):
            return argument
        if key == "policy":
            text = ",".join(map(self._add_policy, split_sweep_values(text)))
        elif key == "policy.mix":
            entries = (entry.strip().rpartition(":") for entry in split_sweep_values(text.strip("{}")))
            text = "{" + ",".join(f"{self._add_policy(name)}:{share}" for name, _, share in entries) + "}"
        elif key.removeprefix("intervention.") in [f"platform.{option}" for option in MECHANISM_OPTIONS]:
            names = split_sweep_values(text)
            text = ",".join(self._add_policy(name) if is_mechanism_file(name) else name for name in names)
        elif key in CONFIG_DIRECTORY_FLAGS:
            text = self._add_config_directory(key, text)
        elif key.removeprefix("intervention.") in (f"platform.{name}" for name in MECHANISM_OPTIONS):
            text = ",".join(map(self._add_mechanism, split_sweep_values(text)))
        elif key in ("experiment", "cargo.region") and text.endswith((".yaml", ".yml")):
            text = self._add_path(text)
        elif key in PATH_OPTIONS or key.endswith((".path", ".prompt")):
            paths = [text] if key == "out" or Path(text).exists() else split_sweep_values(text)
            text = ",".join(self._resolve_job_path(path.strip("'\"")) for path in paths)
        return f"{prefixed_key}={text}"

    def _write_metadata(self) -> None:
        """Add fleet's metadata, so that the cluster needs only its dependencies and can check them."""
        headers, keys = metadata("fleet"), ("Metadata-Version", "Name", "Version", "Requires-Python")
        lines = [f"{key}: {headers[key]}" for key in keys]
        lines += [f"Requires-Dist: {requirement}" for requirement in requires("fleet") or ()]
        (dist_info := self._directory / f"fleet-{headers['Version']}.dist-info").mkdir()
        (dist_info / "METADATA").write_text("\n".join(lines) + "\n")

    def _resolve_job_path(self, path: str) -> str:
        """Return the relative path of the user's file if it is in the bundle, and else its absolute path."""
        location = to_absolute_location(path)
        for source_path in self._source_paths:
            if source_path.name not in PACKAGES and Path(location).is_relative_to(source_path):
                return str(Path(location).relative_to(source_path.parent))
        return location

    def _add_policy(self, name: str) -> str:
        """Add a policy's file, module or package, unless it is installed. Return its name in the job."""
        if policy_file := read_policy_files([name]).get(name):
            return self._add_path(policy_file.path) + policy_file.suffix
        package = name.partition(":")[0].partition(".")[0]
        is_user_package = package.isidentifier() and package not in (*list_built_in_policies(), *PACKAGES)
        if is_user_package and (spec := importlib.util.find_spec(package)):
            source_path = Path(next(iter(spec.submodule_search_locations or ()), spec.origin or ""))
            if not source_path.is_relative_to(sysconfig.get_path("purelib")):
                self._add_path(source_path)
        return name

    def _add_mechanism(self, name: str) -> str:
        """Add the file of a mechanism given as FILE.py or FILE.py:CLASS. Return its name in the job."""
        if not is_mechanism_file(name):
            return name
        stem, _, class_suffix = name.rpartition(".py")
        return self._add_path(f"{stem}.py") + class_suffix

    def _add_config_directory(self, flag: str, path: str) -> str:
        """Add the directory under a name of its own, as users often call it `conf`, like fleet's."""
        if not (path and (source_path := Path(path).expanduser()).is_dir()):
            raise FleetError(f"{flag}={path} is not a directory")
        self._copy_directory(source_path, target_path := self._directory / f"user-{flag.lstrip('-')}")
        return target_path.name

    def _add_path(self, path: str | Path) -> str:
        """Copy a file or a directory into the bundle, once, and return its name there."""
        source_path = Path(to_absolute_location(str(path)))
        if source_path in self._source_paths:
            return source_path.name
        if not source_path.exists():
            raise FleetError(f"cannot ship {source_path}: no such file or directory")
        if (target_path := self._directory / source_path.name).exists():
            raise FleetError(f"cannot ship {source_path}: another shipped file is named {source_path.name}")
        if source_path.is_dir():
            self._copy_directory(source_path, target_path)
        else:
            self._copy_file(str(source_path), str(target_path))
        self._source_paths.append(source_path)
        return source_path.name

    def _copy_directory(self, source: Path, target: Path) -> None:
        ignore = shutil.ignore_patterns("__pycache__", ".*")
        shutil.copytree(source, target, ignore=ignore, copy_function=self._copy_file)

    def _copy_file(self, source: str, target: str) -> None:
        self._byte_count += Path(source).stat().st_size
        check_limit(self._byte_count, MAX_UPLOAD_BYTES, "bytes to upload; put data on shared storage", source)
        shutil.copy(source, target)
