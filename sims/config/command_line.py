"""Separates a command's arguments into Hydra's flags and its overrides."""

import argparse
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn, Self

from fleet.core.errors import FleetError

_DISPLAY_FLAGS = ("cfg", "info", "hydra_help", "version", "package", "resolve")


@dataclass(frozen=True)
class CommandLine:
    """The arguments of a command that Hydra configures."""

    overrides: dict[str, str]
    """The text of each `key=value` argument, by its key without a prefix. The last of a repeated key wins."""
    prefixes: dict[str, str]
    """The `+` or `++` before a key, or an empty string."""
    deletions: list[str]
    """The `~key` arguments."""
    config_name: str | None
    config_path: Path | None
    config_directory: Path | None
    is_multirun: bool
    display_flags: list[str]
    """The flags that make Hydra print something instead of running, such as `--cfg=job`."""

    @classmethod
    def from_arguments(cls, arguments: list[str]) -> Self:
        """Parse `arguments`, in which flags may stand anywhere. Raise FleetError if one is invalid."""
        flags, others = _build_flag_parser().parse_known_args(arguments)
        deletions = [argument for argument in others if argument.startswith("~")]
        assignments = [argument for argument in others if argument not in deletions]
        overrides = parse_overrides(assignments)
        for deletion in deletions:
            overrides.pop(deletion[1:], None)
        prefixes = {
            argument.lstrip("+").partition("=")[0]: argument.removesuffix(argument.lstrip("+"))
            for argument in assignments
        }
        display_flags = [
            f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")
            for name in _DISPLAY_FLAGS
            if (value := getattr(flags, name))
        ]
        if (flags.package or flags.resolve) and not flags.cfg:
            raise FleetError("--package and --resolve need --cfg")
        if sum(map(bool, (flags.run, flags.multirun, flags.cfg, flags.info))) > 1:
            raise FleetError("give only one of --run, --multirun, --cfg and --info")
        locations = flags.config_name, flags.config_path, flags.config_dir
        return cls(overrides, prefixes, deletions, *locations, flags.multirun, display_flags)


def parse_overrides(arguments: list[str]) -> dict[str, str]:
    """Map each argument's key, without Hydra's `+` prefix, to its text. The last of a repeated key wins."""
    for argument in arguments:
        if "=" not in argument or argument.startswith("-"):
            raise FleetError(f"expected key=value, got {argument!r}")
    return dict(argument.lstrip("+").split("=", 1) for argument in arguments)


class _FlagParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise FleetError(message)


def _build_flag_parser() -> argparse.ArgumentParser:
    """Declare Hydra's flags. Its own parser is private, and takes no flag between two overrides."""
    parser = _FlagParser(add_help=False)
    for names in (("--multirun", "-m"), ("--run", "-r"), ("--resolve",), ("--hydra-help",), ("--version",)):
        parser.add_argument(*names, action="store_true")
    parser.add_argument("--config-name", "-cn")
    parser.add_argument("--config-path", "-cp", type=_to_existing_directory)
    parser.add_argument("--config-dir", "-cd", type=_to_existing_directory)
    parser.add_argument("--cfg", "-c", choices=("job", "hydra", "all"))
    parser.add_argument("--package", "-p")
    topics = ("all", "config", "defaults", "defaults-tree", "plugins", "searchpath")
    parser.add_argument("--info", "-i", nargs="?", const="all", choices=topics)
    return parser


def _to_existing_directory(text: str) -> Path:
    if not (path := Path(text).expanduser().absolute()).is_dir():
        raise argparse.ArgumentTypeError(f"{text} is not a directory")
    return path
