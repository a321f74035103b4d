"""Chooses where a command writes, so that no existing file is overwritten."""

import os
from datetime import datetime
from pathlib import Path

from fleet.core.errors import FleetError


def generate_output_path(label: str) -> Path:
    """Return a new path under outputs/, named by `label`, the current time and a random suffix."""
    return Path("outputs") / f"{label}-{datetime.now():%Y%m%d-%H%M%S}-{os.urandom(2).hex()}"


def choose_output_directory(out: Path | None, label: str) -> Path:
    """Return the option `out`, or a generated path if it is None. The directory is not created.

    Raises:
        FleetError: `out` is a file, or a directory that is not empty.
    """
    out = out and out.expanduser()
    if out and out.exists() and (out.is_file() or any(out.iterdir())):
        raise FleetError(f"out={out} exists and is not an empty directory; choose another")
    return out or generate_output_path(label)


def to_absolute_location(location: str) -> str:
    """Make a local path absolute, with `~` expanded. A URI is returned unchanged."""
    return location if "://" in location else str(Path(location).expanduser().absolute())
