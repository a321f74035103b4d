"""Damaged, read-only and full cache directories."""

import os
import pickle
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from fleet.core.cache import get_cache_directory
from fleet.core.kernel_cache import verify_kernel_files
from fleet.io import cargo as cargo_module
from fleet.io.cargo import read_cargo
from fleet.io.input_file import hash_file
from fleet.io.options import CargoSettings
from fleet.io.sources import load_cargo
from fleet.io.writing import write_cargo

KERNEL_SCRIPT = """
from fleet.core.jit import kernel
__name__ = "fleet.market"
double = kernel(lambda number: 2 * number)
print(double(21), len(double.stats.cache_hits))
"""


def flip_middle_bit(content):
    index = len(content) // 2
    return content[:index] + bytes([content[index] ^ 0x10]) + content[index + 1 :]


CORRUPTIONS = {
    "empty": lambda content: b"",
    "truncated": lambda content: content[: len(content) // 2],
    "zeroed": lambda content: bytes(len(content)),
    "bit flip": flip_middle_bit,
}


@pytest.fixture
def cache_root(tmp_path, monkeypatch):
    monkeypatch.setenv("FLEET_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return tmp_path / "cache"


def corrupt_files(paths, corruption):
    for path in list(paths):
        content = path.read_bytes()
        path.unlink()  # a table may still map the file
        path.write_bytes(CORRUPTIONS[corruption](content))


@pytest.mark.parametrize("corruption", CORRUPTIONS)
def test_damaged_cargo_entry_and_file_hash_are_rebuilt(cache_root, tmp_path, monkeypatch, corruption):
    monkeypatch.setattr("fleet.io.input_file._TIMESTAMP_RESOLUTION_SECONDS", 0)
    monkeypatch.setattr("fleet.io.input_file._MIN_CACHED_HASH_BYTES", 0)
    path = tmp_path / "cargo.parquet"
    write_cargo(load_cargo(CargoSettings(per_day=5000), None, 1, 0).table, path)
    expected_table, expected_hash = read_cargo(path), hash_file(path)
    entries = list(cache_root.glob("*/*"))
    assert len(entries) == 2
    corrupt_files(entries, corruption)
    assert hash_file(path) == expected_hash
    assert read_cargo(path).equals(expected_table)
    monkeypatch.setattr(cargo_module, "open_table", None)
    assert read_cargo(path).equals(expected_table)


@pytest.mark.parametrize("corruption", CORRUPTIONS)
@pytest.mark.parametrize(
    ("damaged_name", "expected_names"),
    [("a.1.nbc", ["a.nbi", "b.nbi"]), ("a.nbi", ["b.nbi"])],
)
def test_verify_kernel_files_deletes_only_damaged_kernel(tmp_path, corruption, damaged_name, expected_names):
    for name in ("a.1.nbc", "a.nbi", "b.nbi"):
        (tmp_path / name).write_bytes(pickle.dumps("version") + pickle.dumps(b"code" * 100))
    verify_kernel_files(tmp_path)
    corrupt_files([tmp_path / damaged_name], corruption)
    verify_kernel_files(tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == expected_names


def test_damaged_kernel_is_compiled_again_and_then_cached(cache_root, tmp_path):
    (script_path := tmp_path / "script.py").write_text(KERNEL_SCRIPT)

    def run_script():
        return subprocess.check_output([sys.executable, script_path], text=True).split()

    assert run_script() == ["42", "0"]
    for pattern, corruption in (("*.nbc", "bit flip"), ("*.nbi", "empty")):
        corrupt_files(cache_root.rglob(pattern), corruption)
        assert run_script() == ["42", "0"]
    assert run_script() == ["42", "1"]


@pytest.mark.parametrize("fault", ["uncreatable", "read-only", "full"])
def test_unusable_cache_falls_back_to_private_directory(cache_root, tmp_path, monkeypatch, fault):
    if fault == "uncreatable":
        cache_root.touch()
    elif fault == "read-only":  # permission bits do not restrict root
        monkeypatch.setattr(os, "access", lambda path, mode: not Path(path).is_relative_to(cache_root))
    else:
        monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=0))
    directory = get_cache_directory("kernels")
    assert directory == tmp_path / f"fleet-cache-{os.getuid()}" / "kernels"
    assert directory.is_dir() and directory.parent.stat().st_mode & 0o077 == 0


def test_fallback_skips_directory_that_other_users_can_write(cache_root, tmp_path):
    cache_root.touch()
    (shared_root := tmp_path / f"fleet-cache-{os.getuid()}").mkdir()
    shared_root.chmod(0o777)
    assert not get_cache_directory("kernels").is_relative_to(shared_root)
