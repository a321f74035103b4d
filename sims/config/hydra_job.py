"""Runs a function as a Hydra job: with a `.hydra` directory, callbacks, logging and `hydra.job` settings."""

import contextlib
import shutil
from collections.abc import Callable, Iterator

from hydra.core.utils import run_job
from hydra.experimental.callback import Callback
from hydra.types import HydraContext, RunMode
from hydra.utils import instantiate
from omegaconf import DictConfig, OmegaConf

from fleet.storage.run_directory import RunDirectory
from sims.config.composer import Composer, OptionsT
from sims.config.hydra_state import convert_hydra_errors, use_hydra_config


class CallbackGroup(Callback):
    """Forwards each event to the callbacks under `hydra.callbacks`. Hydra's class for this is private."""

    def __init__(self, config: DictConfig) -> None:
        with convert_hydra_errors():
            self._callbacks = [instantiate(node) for node in config.hydra.callbacks.values()]

    def notify_callbacks(self, event: str, **arguments: object) -> None:
        for callback in reversed(self._callbacks) if event.endswith("_end") else self._callbacks:
            getattr(callback, event)(**arguments)

    def on_job_start(self, config: DictConfig, **arguments: object) -> None:
        self.notify_callbacks("on_job_start", config=config, **arguments)

    def on_job_end(self, config: DictConfig, job_return: object, **arguments: object) -> None:
        self.notify_callbacks("on_job_end", config=config, job_return=job_return, **arguments)


def run_single_job(
    composer: Composer[OptionsT], config: DictConfig, start_run: Callable[[OptionsT], object]
) -> RunDirectory:
    """Validate `config`, call `start_run` with its options, and return the run's directory.

    The directory is the option `out`, or else `hydra.run.dir`. It is removed if the run does not start.

    Raises:
        FleetError: An option is invalid, or the directory is not empty. Errors of `start_run` propagate.
    """
    config.hydra.mode = RunMode.RUN
    directory = RunDirectory(resolve_config_value(config, "out", "hydra.run.dir"))
    absolute_location = str(directory.path or directory)
    config.hydra.runtime.output_dir = escape_interpolations(absolute_location)
    location = absolute_location if config.hydra.job.chdir else directory.location
    options = composer.build_options(config).model_copy(update={"out": location})
    directory.ensure_empty()
    errors: list[Exception] = []

    def run_task(_: DictConfig) -> None:
        try:
            start_run(options)
        except Exception as error:  # JobReturn would print a line of its own before raising it
            errors.append(error)
            raise

    callbacks = CallbackGroup(config)
    callbacks.notify_callbacks("on_run_start", config=config, config_name=config.hydra.job.config_name)
    with _prepare_directory(config, directory), convert_hydra_errors():
        context = HydraContext(composer.loader, callbacks)  # type: ignore[arg-type]
        job_return = run_job(run_task, config, "hydra.run.dir", None, context)
    callbacks.notify_callbacks(
        "on_run_end", config=config, config_name=config.hydra.job.config_name, job_return=job_return
    )
    if errors:
        raise errors[0]
    return directory


def resolve_config_value(config: DictConfig, *keys: str) -> str:
    """Return the resolved value of the first of `keys` that is set, or else an empty string."""
    with convert_hydra_errors(), use_hydra_config(config):
        values = (OmegaConf.select(config, key, throw_on_missing=True) for key in keys)
        return next((str(value) for value in values if value not in (None, "")), "")


def format_hydra_files(config: DictConfig) -> dict[str, bytes]:
    """Return the files that Hydra writes for a job by their relative paths, as it cannot write to a URI."""
    if (subdirectory := config.hydra.output_subdir) is None:
        return {}
    nodes = {
        "config": OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"]),
        "hydra": OmegaConf.masked_copy(config, "hydra"),
        "overrides": config.hydra.overrides.task,
    }
    return {f"{subdirectory}/{name}.yaml": OmegaConf.to_yaml(node).encode() for name, node in nodes.items()}


@contextlib.contextmanager
def _prepare_directory(config: DictConfig, directory: RunDirectory) -> Iterator[None]:
    """Point Hydra at `directory`, and afterwards remove what Hydra created there if no run has started."""
    path, remote_files = directory.path, {} if directory.path else format_hydra_files(config)
    new_paths = (
        [parent for parent in (path / ".hydra", path, *path.parents) if not parent.exists()] if path else []
    )
    config.hydra.run.dir = escape_interpolations(str(path or "."))
    if path is None:
        config.hydra.output_subdir = None
    try:
        yield
    finally:
        if directory.is_started:
            for name, content in remote_files.items():
                directory.write_bytes(name, content)
        elif path and new_paths:
            shutil.rmtree(new_paths[0], ignore_errors=True)
            for new_path in new_paths[1:]:
                with contextlib.suppress(OSError):
                    new_path.rmdir()


def escape_interpolations(text: str) -> str:
    """Return a config value that resolves to `text`."""
    return text.replace("${", r"\${")
