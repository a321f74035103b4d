"""The script that runs a contestant's agent for one driver, in its own process because agents keep globals.

`AgentProcess` starts it in a directory that contains `agent/`. It imports only the standard library, so
that it starts quickly and uses little memory. Each message on its socket is one line of JSON.
"""

import importlib
import json
import os
import random
import shutil
import signal
import socket
import sys
import threading
import traceback
import types
from pathlib import Path
from typing import Any, TypedDict

ContestJson = dict[str, Any]
"""A JSON object that crosses the contest's untyped API, whose keys the contest defines."""


class AgentMessage(TypedDict, total=False):
    """A message to the simulation. It has `call` and `arguments`, or else exactly one of the other keys."""

    call: str
    arguments: ContestJson
    ready: bool
    decision: object
    failure: str


class SimulationApiPort:
    """The contest's API, with the contest's names. Each call blocks until the simulation has answered."""

    def __init__(self, socket_descriptor: int) -> None:
        self._stream, self._lock = socket.socket(fileno=socket_descriptor).makefile("rwb"), threading.Lock()

    def get_driver_status(self, driver_id: str) -> ContestJson:
        """Return the driver's identity, position, time and visible preferences."""
        return self._call_api("get_driver_status", driver_id=driver_id)

    def query_cargo(self, driver_id: str, latitude: float, longitude: float, k: int = 100) -> ContestJson:
        """Return the `k` listings with the nearest pickups, as `items`. This takes simulated time."""
        return self._call_api("query_cargo", driver_id=driver_id, latitude=latitude, longitude=longitude, k=k)

    def query_decision_history(self, driver_id: str, step: int) -> ContestJson:
        """Return the last `step` lines of the driver's action log, or all if it is -1, as `records`."""
        return self._call_api("query_decision_history", driver_id=driver_id, step=step)

    def model_chat_completion(self, payload: ContestJson) -> ContestJson:
        """Return the model's reply to an OpenAI chat request."""
        return self._call_api("model_chat_completion", payload=payload)

    def send_message(self, message: AgentMessage) -> ContestJson:
        """Send `message`, and return the simulation's reply. An agent may call from several threads."""
        with self._lock:
            self._stream.write(json.dumps(message, default=_to_json_value).encode() + b"\n")
            self._stream.flush()
            return json.loads(self._stream.readline())

    def _call_api(self, name: str, **arguments: object) -> ContestJson:
        reply = self.send_message({"call": name, "arguments": arguments})
        if "error" in reply:
            raise RuntimeError(reply["error"])
        return reply["result"]


def run_agent(socket_descriptor: int, parent_pipe: int, seed: int, driver_id: str, entry_file: str) -> None:
    """Load the agent, and make one decision for each reply until the agent raises or is killed."""
    directory, entry_path = Path.cwd(), Path("agent", entry_file)
    threading.Thread(target=_exit_with_parent, args=(parent_pipe, directory), daemon=True).start()
    api = SimulationApiPort(socket_descriptor)
    if not (directory / "simkit/ports.py").is_file():
        _register_simkit_modules(directory / "simkit")
    random.seed(seed)
    sys.path[:] = [str(directory), *sys.path, str(directory / "agent"), str(directory / entry_path.parent)]
    try:
        module = importlib.import_module(".".join(entry_path.with_suffix("").parts))
        if "numpy" in sys.modules:
            sys.modules["numpy"].random.seed(seed)
        service = module.ModelDecisionService(api)
        api.send_message({"ready": True})
        while True:
            api.send_message({"decision": service.decide(driver_id)})
    except BaseException as error:
        api.send_message({"failure": _describe_exception(error, directory)})


def _to_json_value(value: object) -> object:
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _describe_exception(error: BaseException, directory: Path) -> str:
    """Return the exception's message, with the last line that ran in a file under `directory`."""
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if (file := Path(frame.filename)).is_relative_to(directory):
            return f"{type(error).__name__}: {error} ({file.relative_to(directory)}, line {frame.lineno})"
    return f"{type(error).__name__}: {error}"


def _exit_with_parent(parent_pipe: int, directory: Path) -> None:
    """Wait for the pipe to close, then delete `directory` and kill this process group.

    The pipe closes however the simulation ends, and this thread runs even if the agent is in an endless loop.
    """
    os.read(parent_pipe, 1)
    shutil.rmtree(directory, ignore_errors=True)
    os.killpg(0, signal.SIGKILL)


def _register_simkit_modules(simkit_directory: Path) -> None:
    """Provide the kit's `simkit.ports`. Its other modules come from `simkit_directory`, if that exists."""
    package, ports = types.ModuleType("simkit"), types.ModuleType("simkit.ports")
    vars(ports).update(SimulationApiPort=SimulationApiPort, AgentDecisionPort=object)
    vars(package).update(ports=ports, __path__=[str(simkit_directory)])
    sys.modules.update({"simkit": package, "simkit.ports": ports})


if __name__ == "__main__":
    run_agent(*json.loads(sys.argv[1]))
