"""Detects damage in Numba's cache files, which Numba would unpickle and execute unchecked.

A checksum is appended to each file, where pickle ignores it. Numba replaces a file whole, so one that it has
just written has no checksum, and is told from a truncated one by its pickle syntax.
"""

import io
import os
import pickletools
from contextlib import suppress
from pathlib import Path

from fleet.core.cache import compute_checksum, verify_checksum


def verify_kernel_files(directory: Path) -> None:
    """Add checksums to the new files under `directory`, and delete the damaged ones for Numba to rebuild."""
    for path in sorted(directory.rglob("*.nb[ci]")):
        with suppress(OSError):  # another process may have deleted the file
            if not _verify_file(path):
                # A new index reuses the names of its data files, so those are deleted with it.
                for damaged_path in sorted(path.parent.glob(f"{path.stem}.*nb[ci]")):
                    damaged_path.unlink(missing_ok=True)


def _verify_file(path: Path) -> bool:
    """Return whether the file is intact, and append its checksum if it has none."""
    with path.open("r+b") as file:
        content = file.read()
        if verify_checksum(content):
            return True
        if is_complete := _is_pickle_sequence(content):
            # With an explicit offset, concurrent processes write the same bytes to the same position.
            os.pwrite(file.fileno(), compute_checksum(content), len(content))
        return is_complete


def _is_pickle_sequence(content: bytes) -> bool:
    """Return whether `content` is one or more complete pickles and nothing else, without loading them."""
    stream = io.BytesIO(content)
    with suppress(ValueError, OverflowError):
        while list(pickletools.genops(stream)):
            if stream.tell() == len(content):
                return True
    return False
