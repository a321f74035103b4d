"""Atomic file writes: a reader sees either the old content or all of the new content."""

import contextlib
import os
import secrets
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def replace_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write to, and rename it to `path` unless the block raises.

    Raises:
        OSError: The file cannot be written, as on a full disk. The error names `path`.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f".{secrets.token_hex(4)}.{path.name}")
    try:
        yield temporary_path
        temporary_path.replace(path)
    except OSError as error:
        if error.errno and error.filename in (None, str(temporary_path)):
            raise OSError(error.errno, os.strerror(error.errno), str(path)) from error
        raise
    finally:
        with contextlib.suppress(OSError):  # on a read-only filesystem, this error would replace the first
            temporary_path.unlink()


def write_atomically(path: Path, content: bytes | memoryview, durable: bool = False) -> None:
    """Replace `path` with `content`. If `durable` is true, sync the content to disk first."""
    with replace_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        file.write(content)
        if durable:
            file.flush()
            os.fsync(file.fileno())
