"""A process for a test to kill. It serves the `model.command` in its argument until its stdin closes."""

import sys

from fleet.model.server import serve_model
from fleet.model.settings import ModelSettings

if __name__ == "__main__":
    with serve_model(ModelSettings(kind="vllm", command=sys.argv[1])):
        print("ready", flush=True)
        sys.stdin.read()
