"""Identifies the weights of a model that is served from a directory, as its name does not."""

import hashlib
from pathlib import Path

from fleet.io.input_file import hash_file
from fleet.model.settings import ModelSettings


def hash_weights(settings: ModelSettings) -> str | None:
    """Return the SHA-256 of the hashes of the weight files, or None unless `model.name` is their directory.

    `hash_file` caches each hash, so the jobs of a sweep do not read the weights again.
    """
    if settings.kind != "vllm" or not settings.name:
        return None
    paths = sorted(Path(settings.name).expanduser().glob("*.safetensors"))
    return hashlib.sha256("".join(map(hash_file, paths)).encode()).hexdigest() if paths else None
