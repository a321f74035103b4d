"""Turns a command's arguments into its validated options."""

from typing import Any, TypeVar

from pydantic import BaseModel

from fleet.core.errors import FleetError
from fleet.core.validation import FrozenModel
from fleet.scenario.option_fields import find_field
from sims.config.command_line import CommandLine, parse_overrides
from sims.config.option_help import format_help
from sims.config.option_values import parse_value

OptionsT = TypeVar("OptionsT", bound=FrozenModel)
HELP_FLAGS = frozenset({"-h", "--help"})


def parse_options(
    options_class: type[OptionsT], arguments: list[str], description: str | None, config: str | None = None
) -> OptionsT:
    """Return a command's arguments as an instance of `options_class`.

    Args:
        options_class: Declares the options. A field that is itself a model is a section, such as `cargo`.
        arguments: The `key=value` arguments, and with `config` also Hydra's flags.
        description: The text that `--help` prints above the options.
        config: The name of a file in conf/ whose defaults list gives the command's groups, such as `model`.
            Hydra then composes the options. A command without groups does not load Hydra, and starts sooner.

    Raises:
        FleetError: An option is unknown or invalid.
        SystemExit: `arguments` asked for the help text or the config, which has been printed.
    """
    print_requested_help(options_class, arguments, description)
    if config is None:
        return options_class.validate_input(_build_tree(options_class, arguments), "option ")
    from sims.config.composer import Composer  # imported late to keep --help quick

    composer = Composer(options_class, config, command_line := CommandLine.from_arguments(arguments))
    if command_line.is_multirun:
        raise FleetError("this command does not take --multirun")
    composer.print_requested_config()
    return composer.build_options(composer.compose_config(command_line.overrides))


def print_requested_help(
    options_class: type[BaseModel], arguments: list[str], description: str | None
) -> None:
    """If `arguments` has a help flag, print `description` and the options, and raise SystemExit."""
    if HELP_FLAGS.intersection(arguments):
        print(f"{(description or '').strip()}\n\n{format_help(options_class)}")
        raise SystemExit(0)


def _build_tree(options_class: type[BaseModel], arguments: list[str]) -> dict[str, Any]:
    """Return the arguments' values, nested by section."""
    tree: dict[str, Any] = {}
    for key, text in parse_overrides(arguments).items():
        find_field(options_class, key)
        *sections, name = key.split(".")
        branch = tree
        for section in sections:
            if not isinstance(branch.get(section), dict):
                branch[section] = {}
            branch = branch[section]
        branch[name] = parse_value(options_class, key, text)
    return tree
