"""The `fleet` program. It dispatches to a module in `sims.commands`, and prints a user error as one line."""

import ast
import gc
import importlib
import os
import pkgutil
import signal
import sys
from pathlib import Path

from fleet.core.errors import FleetError, suggest_names
from fleet.core.terminal import print_escaped

COMMANDS_DIRECTORY = Path(__file__).parent / "commands"


def main(arguments: list[str] | None = None) -> int:
    """Run the command that `arguments` names. By default the arguments are those of the process.

    Returns:
        The command's exit code, 2 after a user error, or 130 after an interrupt.
    """
    command, *command_arguments = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    command_names = [module.name for module in pkgutil.iter_modules([str(COMMANDS_DIRECTORY)])]
    if command in ("-h", "--help", "help"):
        print("usage: fleet COMMAND [key=value ...]\n")
        print("\n".join(f"  {name:<10}{_read_summary_line(name)}" for name in command_names))
        print("\n`fleet COMMAND --help` lists a command's options.")
        return 0
    # No command multiplies large matrices, and idle BLAS threads slow the start of every process.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    _install_signal_handlers()
    try:
        if command not in command_names:
            raise FleetError(f"unknown command {command!r}; {suggest_names(command, command_names)}")
        return importlib.import_module(f"sims.commands.{command}").main(command_arguments)
    except (FleetError, OSError) as error:
        print_escaped(f"fleet: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("fleet: interrupted", file=sys.stderr)
        return 130


def run_console_script() -> int:
    """Call `main` with less garbage collection, which saves 0.15 s at the start and 0.5 s at the exit."""
    gc.set_threshold(200_000)
    try:
        return main()
    finally:
        gc.freeze()


def _install_signal_handlers() -> None:
    """Make SIGINT, SIGTERM and SIGHUP raise KeyboardInterrupt, so that a stopped run cleans up."""
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:  # as in a shell's background job
        signal.signal(signal.SIGINT, signal.default_int_handler)
    for signal_number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(signal_number) == signal.SIG_DFL:
            signal.signal(signal_number, lambda *_: signal.raise_signal(signal.SIGINT))


def _read_summary_line(command: str) -> str:
    """Read the first line of a command's docstring without an import, as importing all takes seconds."""
    package_path = COMMANDS_DIRECTORY / command / "__init__.py"
    source_path = package_path if package_path.exists() else COMMANDS_DIRECTORY / f"{command}.py"
    return (ast.get_docstring(ast.parse(source_path.read_bytes())) or "").partition("\n")[0]


if __name__ == "__main__":
    sys.exit(run_console_script())
