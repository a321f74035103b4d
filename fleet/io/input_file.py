"""Opening, decoding and hashing an input file: a local path or a URI, with or without gzip compression."""

import hashlib
import io
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import NamedTuple

import pyarrow as pa
from pyarrow.fs import FileSystem

from fleet.core import limits
from fleet.core.cache import compute_checksum, get_cache_directory, verify_checksum
from fleet.core.errors import FleetError
from fleet.io.options import TableOptions

_URI_SCHEME = re.compile(r"[a-z][a-z0-9+]+://")
_MAX_COMPRESSION_RATIO = 1000
_MAX_NON_DATA_LINES = 100  # Titles, headers and blank lines do not count toward the row limit.
_TIMESTAMP_RESOLUTION_SECONDS = 2  # the coarsest of any common file system
_MIN_CACHED_HASH_BYTES = 4 << 20


@dataclass(frozen=True)
class InputFile:
    """A file to read, with its format options. Every method raises FleetError if the file is unreadable."""

    path: str
    options: TableOptions = field(default_factory=TableOptions)
    option_prefix: str = ""
    """What the user types before an option's name, such as "cargo.". Error messages show it."""

    @property
    def suffix(self) -> str:
        """The lower-case extension that gives the format, ignoring `.gz`."""
        return PurePath(self._normalized_path.removesuffix(".gz")).suffix

    @property
    def _normalized_path(self) -> str:
        return (self.path.partition("?")[0] if _URI_SCHEME.match(self.path) else self.path).lower()

    def build_error(self, message: str, location: str = "") -> FleetError:
        """Return an error that starts with the path and with `location`, such as "line 12"."""
        return FleetError(f"{self.path}{', ' * bool(location)}{location}: {message}")

    def check_document_size(self, byte_count: int) -> None:
        """Raise FleetError if `byte_count` is too large for a format that is parsed in memory."""
        limits.check_limit(byte_count, limits.MAX_DOCUMENT_BYTES, "bytes in this format", self.path)

    def check_size_limits(self) -> None:
        """Raise FleetError if the file has too many bytes or lines.

        A file that its first block shows to be well within the limits is not read further. Otherwise its
        lines are counted, which is much faster than parsing them.
        """
        with _open_raw_file(self.path) as raw_file, self.open_stream() as stream:
            block = stream.read(1 << 16)
            max_bytes = raw_file.size() * (1 if stream.seekable() else _MAX_COMPRESSION_RATIO)
            estimated_lines = max_bytes * block.count(b"\n") / max(len(block), 1)
            if max_bytes < limits.MAX_FILE_BYTES and estimated_lines <= limits.MAX_LISTINGS / 2:
                return
            byte_count = line_count = 0
            while block:
                byte_count, line_count = byte_count + len(block), line_count + block.count(b"\n")
                limits.check_limit(byte_count, limits.MAX_FILE_BYTES, "bytes", self.path)
                limits.check_limit(line_count - _MAX_NON_DATA_LINES, limits.MAX_LISTINGS, "rows", self.path)
                block = stream.read(1 << 22)

    def open_stream(self) -> pa.NativeFile:
        """Return a stream of the decompressed bytes."""
        file = _open_raw_file(self.path)
        return pa.CompressedInputStream(file, "gzip") if self._normalized_path.endswith(".gz") else file

    @contextmanager
    def open_text(self) -> Iterator[io.TextIOWrapper]:
        """Yield a stream of the decoded text, without any UTF-8 byte order mark."""
        encoding = self.options.encoding
        codec = "utf-8-sig" if encoding == "utf-8" else encoding
        try:
            with io.TextIOWrapper(self.open_stream(), codec) as file:
                yield file
        except UnicodeError:
            raise self.build_error(
                f"the text is not {encoding.upper()}; name its encoding, such as"
                f" {self.option_prefix}encoding=gb18030 (Chinese Windows), cp1252 (Western Windows) or utf-16"
            ) from None

    def read_bytes(self) -> bytes:
        """Return all the decompressed bytes, for a format that is parsed in memory."""
        blocks: list[bytes] = []
        with self.open_stream() as stream:
            while block := stream.read(1 << 24):
                blocks.append(block)
                self.check_document_size(sum(map(len, blocks)))
        return b"".join(blocks)

    def read_text(self) -> str:
        """Return all the text, for a format that is parsed in memory."""
        with self.open_text() as file:
            text = file.read(limits.MAX_DOCUMENT_BYTES + 1)
        self.check_document_size(len(text))
        return text

    def read_lines(self) -> Iterator[str]:
        """Yield each line with its newline. A line that is too long or contains NUL is an error."""
        max_length = limits.MAX_LINE_BYTES
        with self.open_text() as file:
            for line_number, line in enumerate(iter(lambda: file.readline(max_length + 1), ""), 1):
                if len(line) > max_length:
                    message = f"more than the limit of {max_length:,} bytes a line"
                    raise self.build_error(message, f"line {line_number}")
                if "\0" in line:
                    hint = f"if the file is UTF-16, set {self.option_prefix}encoding=utf-16-le"
                    raise self.build_error(f"contains a NUL byte; {hint}", f"line {line_number}")
                yield line


class FileSignature(NamedTuple):
    """Metadata that changes with every write to a local file, because no program can reset `ctime_ns`."""

    device: int
    inode: int
    size_bytes: int
    mtime_ns: int
    ctime_ns: int


def get_file_signature(path: str | Path) -> FileSignature | None:
    """Return the signature of a local file, or None for a URI or a missing file."""
    with suppress(OSError):
        stat = Path(path).expanduser().stat()
        return FileSignature(stat.st_dev, stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
    return None


def hash_file(path: str | Path) -> str:
    """Return the SHA-256 of a file as stored. A large local file's hash is cached under its signature."""
    signature, cache_path = get_file_signature(path), None
    # A file that changed very recently could change again without getting a new signature.
    is_stable = signature and time.time() - signature.ctime_ns / 1e9 > _TIMESTAMP_RESOLUTION_SECONDS
    if signature and is_stable and signature.size_bytes > _MIN_CACHED_HASH_BYTES:
        with suppress(OSError):
            cache_path = get_cache_directory("file-hashes") / "-".join(map(str, signature))
            if cached_digest := verify_checksum(cache_path.read_bytes()):
                return cached_digest.hex()
    digest = hashlib.sha256()
    with _open_raw_file(str(path)) as file:
        while block := file.read_buffer(1 << 20):
            digest.update(block)
    if cache_path:
        with suppress(OSError):
            cache_path.write_bytes(digest.digest() + compute_checksum(digest.digest()))
    return digest.hexdigest()


def _open_raw_file(path: str) -> pa.NativeFile:
    """Open a path or a URI without decompressing it."""
    try:
        if _URI_SCHEME.match(path):
            filesystem, filesystem_path = FileSystem.from_uri(path)
            return filesystem.open_input_file(filesystem_path)
        local_path = Path(path).expanduser()
        if local_path.exists() and not local_path.is_file():
            file_type = "directory" if local_path.is_dir() else "pipe or device"
            raise FleetError(f"{path}: a {file_type}, not a file")
        limits.check_limit(local_path.stat().st_size, limits.MAX_FILE_BYTES, "bytes", path)
        return pa.OSFile(os.fsencode(local_path))
    except FileNotFoundError:
        raise FleetError(f"{path}: no such file") from None
    except (OSError, pa.ArrowException) as error:
        raise FleetError(f"{path}: cannot be opened: {error}") from None
