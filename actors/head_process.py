"""The program that hosts a local Ray, so that Ray starts while the command loads its inputs.

Its argument is the keyword arguments of `ray.init`, as JSON. It prints Ray's address, and exits when its
standard input closes. Ray's processes end with it.
"""

import contextlib
import json
import logging
import os
import signal
import sys
import threading
from pathlib import Path

import psutil

_UNUSED_SERVICES = {"dashboard.py", "monitor.py"}
"""The usage reporter and the autoscaler, which `ray.init` always starts. They take 2 s of CPU and 200 MB."""
_POLL_INTERVAL_SECONDS = 0.03


def host_ray(init_options_json: str) -> None:
    # Ray must survive Ctrl-C until the journal is flushed. Workers would inherit SIG_IGN, but not a handler.
    signal.signal(signal.SIGINT, lambda *_: None)
    address_file = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    import ray  # this takes long enough for a Ctrl-C to arrive

    has_started = threading.Event()
    threading.Thread(target=_kill_unused_services, args=(has_started,), daemon=True).start()
    ray.init("local", logging_level=logging.CRITICAL, **json.loads(init_options_json))
    has_started.set()
    print(ray.get_runtime_context().gcs_address, file=address_file, flush=True)
    sys.stdin.read()
    os._exit(0)  # Ray's own shutdown takes seconds


def _kill_unused_services(has_started: threading.Event) -> None:
    remaining_services = set(_UNUSED_SERVICES)
    while remaining_services and not has_started.wait(_POLL_INTERVAL_SECONDS):
        for child in psutil.Process().children():
            with contextlib.suppress(psutil.Error):
                if names := remaining_services & {Path(argument).name for argument in child.cmdline()[:3]}:
                    child.kill()
                    remaining_services -= names


if __name__ == "__main__":
    host_ray(sys.argv[1])
