"""Starts and stops the process that runs a contestant's agent, and exchanges messages with it."""

import asyncio
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from fleet.policies.contest.host import AgentMessage, ContestJson


class AgentError(Exception):
    """The agent raised, exited or exceeded one of the contest's limits. This terminates its driver."""


class AgentProcess:
    """A child process that runs host.py on a temporary copy of an agent, so that its files stay private."""

    def __init__(
        self, agent_directory: Path, entry_file: Path, driver_id: str, seed: int, key_variable: str
    ) -> None:
        """Copy the agent, with the kit's `simkit` if that is beside it, and start the process.

        Args:
            agent_directory: The directory that is imported as the package `agent`.
            entry_file: The module with `ModelDecisionService`, relative to `agent_directory`.
            driver_id: The driver that the agent decides for.
            seed: The seed of the agent's global random generators.
            key_variable: The environment variable with the model's key, which the process does not get.
        """
        self._directory = tempfile.TemporaryDirectory(prefix="fleet-agent-", ignore_cleanup_errors=True)
        ignore = shutil.ignore_patterns(".git", ".venv")
        shutil.copytree(agent_directory, Path(self._directory.name) / "agent", ignore=ignore)
        if (simkit_directory := agent_directory.parent / "simkit").is_dir():
            shutil.copytree(simkit_directory, Path(self._directory.name) / "simkit", ignore=ignore)
        self._socket, child_socket = socket.socketpair()
        pipe_reader, self._pipe_writer = os.pipe()  # the child exits when the writer closes
        environment = {name: value for name, value in os.environ.items() if name != key_variable}
        arguments = json.dumps([child_socket.fileno(), pipe_reader, seed, driver_id, str(entry_file)])
        with child_socket:
            self._process = subprocess.Popen(
                [sys.executable, "-P", Path(__file__).with_name("host.py"), arguments],
                cwd=self._directory.name,
                env=environment | {"PYTHONHASHSEED": "0", "PYTHONUTF8": "1"},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=(child_socket.fileno(), pipe_reader),
                start_new_session=True,
            )
        os.close(pipe_reader)
        self._socket.setblocking(False)

    async def send_reply(self, reply: ContestJson) -> None:
        """Answer the agent's last message. If the process has exited, `receive_message` reports that."""
        with suppress(ConnectionError):
            await asyncio.get_running_loop().sock_sendall(self._socket, json.dumps(reply).encode() + b"\n")

    async def receive_message(self) -> AgentMessage:
        """Return the next message. The agent waits for a reply to each, so at most one is pending.

        Raises:
            AgentError: The agent raised an exception, or its process exited.
        """
        line = bytearray()
        while not line.endswith(b"\n"):
            chunk = b""
            with suppress(ConnectionError):
                chunk = await asyncio.get_running_loop().sock_recv(self._socket, 1 << 16)
            if not chunk:
                raise AgentError("the agent's process ended")
            line += chunk
        message: AgentMessage = json.loads(line)
        if "failure" in message:
            raise AgentError(message["failure"])
        return message

    def close(self) -> None:
        """Kill the process and its children, and delete the copy of the agent."""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self._socket.close()
        os.close(self._pipe_writer)
        self._directory.cleanup()
