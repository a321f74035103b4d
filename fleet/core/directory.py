"""A directory of JSON and Parquet files, on disk or at any URI that PyArrow's filesystems open."""

import json
from pathlib import Path
from typing import Any, Self

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow.fs import FileInfo, FileSelector, FileSystem, FileType, LocalFileSystem

from fleet.core.atomic_write import write_atomically
from fleet.core.errors import FleetError


class Directory:
    """A directory that need not exist yet. File names are relative to it, and every write is atomic.

    Attributes:
        location: The path or URI as it was given.
        path: The absolute local path, or None for a directory in an object store.
    """

    def __init__(self, location: str | Path) -> None:
        self.location = str(location)
        if "://" in self.location:
            try:
                self._filesystem, self._root = FileSystem.from_uri(self.location)
            except pa.ArrowInvalid as error:
                raise FleetError(f"cannot open {location}: {error}") from None
        else:
            self._filesystem, self._root = LocalFileSystem(), str(Path(location).expanduser().absolute())
        self.path = Path(self._root) if isinstance(self._filesystem, LocalFileSystem) else None

    def __str__(self) -> str:
        return self.location

    def __truediv__(self, name: str) -> Self:
        base, separator, query = self.location.partition("?")
        return type(self)(self.path / name if self.path else f"{base.rstrip('/')}/{name}{separator}{query}")

    def ensure_empty(self) -> None:
        """Raise FleetError if the location is a file, or has any file but hidden ones and Hydra's log."""
        is_file = self._get_info("").type == FileType.File
        if is_file or any(not name.endswith(".log") for name in self.list_files()):
            raise FleetError(f"{self} already exists and is not empty; choose another out=")

    def contains_file(self, name: str) -> bool:
        return self._get_info(name).type != FileType.NotFound

    def list_files(self, subdirectory: str = "") -> list[str]:
        """Return the sorted names in `subdirectory`, except hidden ones such as unfinished writes."""
        selector = FileSelector(self._get_path(subdirectory), allow_not_found=True)
        names = (info.base_name for info in self._filesystem.get_file_info(selector))
        return sorted(name for name in names if not name.startswith("."))

    def read_bytes(self, name: str) -> bytes:
        with self._filesystem.open_input_stream(self._get_path(name), compression=None) as file:
            return file.read()

    def write_bytes(self, name: str, content: bytes | bytearray | pa.Buffer, durable: bool = False) -> None:
        """Write a file. If `durable` is true, sync it to disk, as an object store always does."""
        if self.path:
            write_atomically(Path(self._get_path(name)), memoryview(content), durable)
        else:
            with self._filesystem.open_output_stream(self._get_path(name), compression=None) as file:
                file.write(content)

    def remove_file(self, name: str) -> None:
        self._filesystem.delete_file(self._get_path(name))

    def remove_directory(self, name: str) -> None:
        """Delete the subdirectory `name` and its files, if it exists."""
        if self.contains_file(name):
            self._filesystem.delete_dir(self._get_path(name))

    def read_json(self, name: str) -> Any:
        """Return a file's JSON value, or raise FleetError if it is not valid JSON."""
        try:
            return json.loads(self.read_bytes(name))
        except ValueError as error:
            raise FleetError(f"{self}/{name} is damaged: {error}") from None

    def read_versioned_json(self, name: str, supported_format: int) -> Any:
        """Return a file's JSON object, or raise FleetError if its `format` is not `supported_format`."""
        content = self.read_json(name)
        if content.get("format") != supported_format:
            raise FleetError(
                f"{self}/{name} has format {content.get('format')}, but this release reads"
                f" {supported_format}; upgrade fleet"
            )
        return content

    def write_json(self, name: str, value: object, indent: int | None = 1) -> None:
        self.write_bytes(name, json.dumps(value, ensure_ascii=False, indent=indent).encode() + b"\n")

    def read_table(self, name: str, columns: list[str] | None = None) -> pa.Table:
        """Return the given `columns`, or all columns, of the file `name`.parquet."""
        with self._filesystem.open_input_file(self._get_path(f"{name}.parquet")) as file:
            return pq.ParquetFile(file).read(columns)

    def write_table(self, name: str, table: pa.Table) -> None:
        """Write `table` to the file `name`.parquet."""
        sink = pa.BufferOutputStream()
        pq.write_table(table, sink, compression="zstd")
        self.write_bytes(f"{name}.parquet", sink.getvalue())

    def _get_path(self, name: str) -> str:
        return f"{self._root}/{name}".rstrip("/") or "/"

    def _get_info(self, name: str) -> FileInfo:
        return self._filesystem.get_file_info(self._get_path(name))
