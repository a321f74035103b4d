import hashlib
import json
import shutil
from pathlib import Path

import pytest

RECORDED = Path(__file__).with_name("release-0.1.0")
RECORDED_DIRECTORY = "/example"


@pytest.fixture
def release(tmp_path, monkeypatch):
    """A copy of what release 0.1.0 stored, as if it had been recorded in the working directory."""
    directory = shutil.copytree(RECORDED, tmp_path / "release")
    monkeypatch.chdir(directory)
    for path in directory.rglob("*.json"):
        path.write_bytes(path.read_bytes().replace(RECORDED_DIRECTORY.encode(), bytes(directory)))
    for path in directory.glob("*/progress.json"):  # it holds the hashes of a review's nodes
        progress = json.loads(path.read_bytes())
        for node in path.parent.glob("nodes/*.json"):
            progress[node.stem]["sha256"] = hashlib.sha256(node.read_bytes()).hexdigest()
        path.write_text(json.dumps(progress))
    return directory
