"""A client of the Ray Jobs API, with token authentication if the cluster uses it."""

import asyncio
import contextlib
import logging
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from fleet.core.errors import FleetError

CONNECT_TIMEOUT_SECONDS = 30
_TOKEN_HINT = "put the cluster's token in $RAY_AUTH_TOKEN, or name its file in $RAY_AUTH_TOKEN_PATH"


@dataclass(frozen=True)
class RayJobStatus:
    """The state of a submitted job."""

    name: str
    """Ray's name for the state, in lower case, such as `running` or `failed`."""
    has_ended: bool
    exit_code: int
    """The code that a shell would report. It is 0 while the job runs, and 130 if it was stopped."""
    message: str
    """Why the job failed, if its log does not say."""


def query_authentication_mode(url: str) -> str:
    """Return the `RAY_AUTH_MODE` of the dashboard at `url`, which rejects a token if it uses none.

    If the dashboard does not say, as behind some proxies, return `$RAY_AUTH_MODE` or else `token`.

    Raises:
        FleetError: Nothing responds at `url`.
    """
    import requests  # imported late to keep --help quick

    try:
        response = requests.get(f"{url}/api/authentication_mode", timeout=CONNECT_TIMEOUT_SECONDS)
    except requests.exceptions.SSLError as error:
        raise FleetError(f"TLS to address={url} failed; $REQUESTS_CA_BUNDLE names a CA: {error}") from None
    except requests.RequestException:
        raise FleetError(f"no Ray cluster responds at address={url}") from None
    try:
        return "disabled" if response.json()["authentication_mode"] == "disabled" else "token"
    except (ValueError, LookupError, TypeError):
        return os.environ.get("RAY_AUTH_MODE", "token")


class RayJobClient:
    """Submits, follows and stops jobs on the cluster whose dashboard is at `address`.

    The constructor and every method raise FleetError if the cluster is unreachable or rejects the request.
    """

    def __init__(self, address: str) -> None:
        for variable in ("RAY_ADDRESS", "RAY_API_SERVER_ADDRESS"):  # Ray would prefer these to `address`
            os.environ.pop(variable, None)
        self._url = (address if "://" in address else f"http://{address}").rstrip("/")
        if not self._url.startswith(("http://", "https://")):
            raise FleetError(f"address={address} is not a dashboard URL, such as http://127.0.0.1:8265")
        os.environ["RAY_AUTH_MODE"] = query_authentication_mode(self._url)
        from ray.job_submission import JobSubmissionClient  # Ray reads the variables above on import

        for logger_name in ("ray", "ray.dashboard.modules.dashboard_sdk", "ray.dashboard.modules.job.sdk"):
            logging.getLogger(logger_name).setLevel(logging.ERROR)
        with self._translate_errors():
            self._client = JobSubmissionClient(self._url)

    def submit_job(self, entrypoint: str, working_directory: Path) -> str:
        """Upload `working_directory`, start the shell command `entrypoint` in it, and return the job's id.

        Nothing is installed on the cluster, so it needs no internet access.
        """
        runtime_env = {"working_dir": str(working_directory)}
        with self._translate_errors():
            return str(self._client.submit_job(entrypoint=entrypoint, runtime_env=runtime_env))

    def get_status(self, job_id: str) -> RayJobStatus:
        with self._translate_errors():
            info = self._client.get_job_info(job_id)
        name, exit_code = info.status.value.lower(), info.driver_exit_code or 0
        if name == "succeeded" or not info.status.is_terminal():
            exit_code = 0
        elif exit_code <= 0:  # a negative code is the number of the signal that ended the process
            exit_code = 130 if name == "stopped" else 128 - exit_code if exit_code else 1
        # If the command itself exited, Ray's message only repeats its log.
        message = info.message if name == "failed" and info.driver_exit_code is None else None
        return RayJobStatus(name, info.status.is_terminal(), exit_code, message or "")

    def follow_job(self, job_id: str, print_log: bool) -> RayJobStatus:
        """Wait until the job ends, and return its status.

        If `print_log` is true, stream the log from its start to stdout, also across a dropped connection.
        """
        printed_length = 0

        async def stream_log() -> None:
            nonlocal printed_length
            received_length = 0  # every connection sends the log from its start
            async for text in self._client.tail_job_logs(job_id):
                if print_log:
                    print(text[max(printed_length - received_length, 0) :], end="", flush=True)
                received_length += len(text)
                printed_length = max(printed_length, received_length)
            await asyncio.sleep(0.2)

        with self._translate_errors():
            while not (status := self.get_status(job_id)).has_ended:
                asyncio.run(stream_log())
            if print_log:
                print(self._client.get_job_logs(job_id)[printed_length:], end="", flush=True)
        return status

    def stop_job(self, job_id: str) -> None:
        with self._translate_errors():
            self._client.stop_job(job_id)

    @contextlib.contextmanager
    def _translate_errors(self) -> Iterator[None]:
        """Raise an error of the Ray client as a one-line FleetError."""
        from aiohttp import ClientError  # imported late to keep --help quick
        from ray.exceptions import AuthenticationError

        try:
            yield
        except AuthenticationError:
            raise FleetError(f"{self._url} refused the request: {_TOKEN_HINT}") from None
        except (ClientError, OSError):
            raise FleetError(f"no Ray cluster responds at address={self._url}") from None
        except RuntimeError as error:
            raise FleetError(f"{self._url}: {' '.join(str(error).split())[:300]}") from None
