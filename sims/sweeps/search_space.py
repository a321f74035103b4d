"""Parses a sweep's arguments, in Hydra's override syntax: `a,b`, `choice`, `range`, `glob` and `interval`."""

import copy
import itertools
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal, Self, cast, get_args

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Glob, IntervalSweep
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from pydantic import Field, model_validator

from fleet.core.errors import FleetError
from fleet.core.limits import check_limit
from fleet.core.validation import FrozenModel
from fleet.report.sweep_metrics import METRICS, MetricName
from fleet.scenario.option_fields import list_fields
from fleet.scenario.options import Scenario
from sims.config.command_line import CommandLine
from sims.config.composer import Composer
from sims.config.fork_options import OPTIONS_BY_COMMAND
from sims.config.quoting import format_scalar, is_lossless_scalar
from sims.config.sweep_syntax import HYDRA_PREFIXES, SWEEP_FUNCTION, is_swept, split_sweep_values
from sims.sweeps.storage import SweepRow

MAX_JOBS = 10_000
DEFAULT_TRIAL_COUNT = 20
SWEEPERS = ("grid", "basic", "optuna")
_SWEEPER_KEYS = {"trials": "n_trials", "batch": "n_jobs", "seed": "sampler.seed", "direction": "direction"}
"""The key under `hydra.sweeper` that gives the default of each `sweep.*` option."""

GridRunner = Callable[[list[dict[str, str]]], list[SweepRow]]
"""Runs a job for each set of options, and returns their rows in the same order."""


class SweepSettings(FrozenModel):
    """The `sweep.*` options."""

    jobs: int | None = Field(None, ge=1)
    """The number of concurrent jobs. By default it is one for each core, or more with a model."""
    trials: int | None = Field(None, ge=1, le=MAX_JOBS)
    """If set, tune with Optuna for this many trials."""
    batch: int = Field(4, ge=1)
    """The number of trials sampled together. It is fixed, so every machine tries the same values."""
    seed: int = Field(0, ge=0, lt=2**32)
    """The seed of Optuna's sampler."""
    metric: MetricName = "net"
    """The figure that the comparison leads with, and that tuning or a target aims at."""
    direction: Literal["maximize", "minimize"] | None = None
    """By default, that in which `metric` usually improves."""
    target: float | None = None
    """If set, find the least value in an option's range at which the mean of `metric` reaches this."""

    @model_validator(mode="after")
    def _check_target(self) -> Self:
        if self.target is not None and self.trials:
            raise ValueError("target and sweep.trials exclude each other")
        if METRICS[self.metric].unit == "share" and not 0 <= (self.target or 0) <= 1:
            raise ValueError(f"target: {self.metric} is a share from 0 to 1 (got {self.target:g})")
        return self

    @property
    def is_minimized(self) -> bool:
        return self.direction == "minimize" if self.direction else METRICS[self.metric].is_minimized


@dataclass(frozen=True)
class TuningRange:
    """The range of a numeric option, written `interval(low,high)`, from which Optuna samples."""

    low: float
    high: float
    is_integer: bool
    is_logarithmic: bool


@dataclass(frozen=True)
class SearchSpace:
    """The values that a sweep tries, and its settings."""

    axes: dict[str, list[str] | TuningRange]
    """Each option's values as they were typed, or its range."""
    settings: SweepSettings
    composer: Composer[Scenario]
    config: DictConfig
    """The config without the swept options. Its `hydra` node applies to every job."""

    @classmethod
    def from_arguments(cls, arguments: list[str], command: str = "run") -> Self:
        """Parse a sweep's arguments, which override `hydra.sweeper.params`. Raise FleetError if invalid."""
        composer = Composer(OPTIONS_BY_COMMAND[command], command, CommandLine.from_arguments(arguments))
        config = composer.compose_fixed_config()
        if parameters := _read_parameters(config):
            composer = Composer(
                OPTIONS_BY_COMMAND[command], command, CommandLine.from_arguments([*parameters, *arguments])
            )
            config = composer.compose_fixed_config()
        if (sweeper := config.hydra.runtime.choices["hydra/sweeper"]) not in SWEEPERS:
            raise FleetError(f"fleet cannot use hydra/sweeper={sweeper}; choose from {', '.join(SWEEPERS)}")
        defaults = {name: OmegaConf.select(config.hydra.sweeper, key) for name, key in _SWEEPER_KEYS.items()}
        settings = {name: value for name, value in defaults.items() if value is not None}
        axes = {}
        for key, text in composer.command_line.overrides.items():
            if key.startswith("sweep."):
                settings[key.removeprefix("sweep.")] = text
            elif key != "out" and not key.startswith(HYDRA_PREFIXES):
                axes[key] = _parse_axis(composer, key, text)
        if "target" not in settings and any(isinstance(axis, TuningRange) for axis in axes.values()):
            settings.setdefault("trials", DEFAULT_TRIAL_COUNT)
        return cls(axes, SweepSettings.validate_input(settings, "option sweep."), composer, config)

    @property
    def swept_keys(self) -> list[str]:
        """The options that distinguish the groups. `seed` and a fork's `run` only repeat a group's run."""
        keys = (key for key, axis in self.axes.items() if isinstance(axis, TuningRange) or len(axis) > 1)
        return [key for key in keys if key not in ("seed", "run")]

    @property
    def first_values(self) -> dict[str, str]:
        """The first value of each list, and the lower end of each range."""
        axes = self.axes.items()
        return {key: str(axis.low) if isinstance(axis, TuningRange) else axis[0] for key, axis in axes}

    @property
    def last_values(self) -> dict[str, str]:
        """The last value of each list, and the upper end of each range."""
        axes = self.axes.items()
        return {key: str(axis.high) if isinstance(axis, TuningRange) else axis[-1] for key, axis in axes}

    def compose_job(self, overrides: Mapping[str, str], index: int) -> DictConfig:
        """Return the config of the sweep's job number `index`.

        Hydra takes 0.15 s to compose one, so a job that differs from a recent one only in its seed is a copy.
        """
        seed_text = overrides.get("seed", "")
        if not (seed_text.isdecimal() and is_lossless_scalar(seed_text)):
            config = self.composer.compose_config(overrides, self.config)
        else:
            config = copy.deepcopy(self._compose_cached(tuple({**overrides, "seed": "0"}.items())))
            _replace_seed(config, seed_text)
        config.hydra.job.id = config.hydra.job.num = index
        return config

    @cached_property
    def _compose_cached(self) -> Callable[[tuple[tuple[str, str], ...]], DictConfig]:
        return lru_cache(64)(lambda items: self.composer.compose_config(dict(items), self.config))

    def expand_grid(self, fixed_values: Mapping[str, str | None] | None = None) -> list[dict[str, str]]:
        """Return the options of every combination of values.

        Args:
            fixed_values: Replaces some axes, which must include every range, with one value each. The
                value None leaves an option at its default.

        Raises:
            FleetError: There are more than MAX_JOBS combinations.
        """
        fixed_axes = {key: [text] for key, text in (fixed_values or {}).items()}
        axes = cast(dict[str, list[str | None]], self.axes | fixed_axes)
        check_limit(math.prod(map(len, axes.values())), MAX_JOBS, "jobs in a sweep")
        return [
            {key: text for key, text in zip(axes, combination, strict=True) if text is not None}
            for combination in itertools.product(*axes.values())
        ]


def _replace_seed(config: DictConfig, seed_text: str) -> None:
    """Make a config that was composed with `seed=0` equal to one that was composed with this seed."""
    job, arguments = config.hydra.job, cast(list[str], OmegaConf.to_container(config.hydra.overrides.task))
    config.seed, config.hydra.overrides.task[arguments.index("seed=0")] = int(seed_text), f"seed={seed_text}"
    prefix, item_separator = f"seed{job.config.override_dirname.kv_sep}", job.config.override_dirname.item_sep
    items = cast(dict[str, str], OmegaConf.to_container(job))["override_dirname"].split(item_separator)
    job.override_dirname = item_separator.join(
        prefix + seed_text if item == f"{prefix}0" else item for item in items
    )


def _read_parameters(config: DictConfig) -> list[str]:
    """Return `hydra.sweeper.params` as arguments."""
    if (node := config.hydra.sweeper.get("params")) is None:
        return []
    if not isinstance(parameters := OmegaConf.is_config(node) and OmegaConf.to_container(node), dict):
        raise FleetError(f"hydra.sweeper.params must map options to their values, but is {node}")
    for key, value in parameters.items():
        if isinstance(value, list | dict):
            raise FleetError(
                f"hydra.sweeper.params: write {key!s} as on the command line, in quotes if it has brackets"
            )
    return [
        f"{key!s}={'null' if value is None else format_scalar(value)}" for key, value in parameters.items()
    ]


def _parse_axis(composer: Composer[Scenario], key: str, text: str) -> list[str] | TuningRange:
    """Return the distinct values that the argument `key=text` lists, or its range."""
    if not SWEEP_FUNCTION.fullmatch(text):
        return list(dict.fromkeys(split_sweep_values(text))) if is_swept(key, text) else [text]
    try:
        override = OverridesParser.create().parse_override(f"{key}={text}")
    except HydraException as error:
        raise FleetError(f"option {key}: cannot parse {text}: {str(error).splitlines()[0]}") from None
    value = override.value()
    if isinstance(value, IntervalSweep):
        low, high, is_logarithmic = value.start, value.end, "log" in value.tags
        assert low is not None and high is not None
        if key == "seed" or low >= high or (is_logarithmic and low <= 0):
            raise FleetError(f"option {key}: {text} is not an interval that can be tuned")
        field = list_fields(composer.options_class).get(key)
        types = {field.annotation, *get_args(field.annotation)} if field else set()
        if isinstance(low, int) or (int in types and float not in types):
            return TuningRange(math.ceil(low), math.floor(high), True, is_logarithmic)
        return TuningRange(low, high, False, is_logarithmic)
    if isinstance(value, Glob):
        values = value.filter(composer.formatter.list_group_choices(key))
    elif override.is_sweep_override():
        values = list(itertools.islice(override.sweep_string_iterator(), MAX_JOBS + 1))
    else:
        values = [str(value)]
    if not values:
        raise FleetError(f"option {key}: {text} has no values")
    return list(dict.fromkeys(values))
