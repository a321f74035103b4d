"""What `fleet submit` uploads and asks a dashboard, without a cluster."""

import socket
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from actors.submission import query_authentication_mode
from fleet.core.errors import FleetError
from sims.config.command_line import CommandLine
from sims.workflows import job_bundle
from sims.workflows.job_bundle import JobBundle


@pytest.mark.parametrize("flag", [["--config-dir", "conf"], ["--config-dir=conf"], ["-cd", "conf"]])
def test_bundle_has_the_users_config_directory_and_mechanism(tmp_path, monkeypatch, flag):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(job_bundle, "PACKAGES", ("conf",))
    for name in ("conf/mine.yaml", "rules/prices.py"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text("# mine")
    (directory := tmp_path / "bundle").mkdir()
    options = "platform.pricing=fixed,rules/prices.py:Peak", "++world.roads=map.pbf", "hydra.run.dir=run"
    command = JobBundle(directory).rewrite_command([*flag, *options])

    monkeypatch.chdir(directory)
    command_line = CommandLine.from_arguments(command)
    assert command_line.config_directory.parent == directory
    assert [path.name for path in command_line.config_directory.iterdir()] == ["mine.yaml"]
    assert (directory / "prices.py").read_text() == "# mine"
    assert command_line.overrides == {
        "platform.pricing": "fixed,prices.py:Peak",
        "world.roads": str(tmp_path / "map.pbf"),
        "hydra.run.dir": str(tmp_path / "run"),
    }


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ('{"authentication_mode": "disabled"}', "disabled"),
        ('{"authentication_mode": "token"}', "token"),
        ("<html>Sign in</html>", "token"),
    ],
)
def test_token_is_sent_unless_the_dashboard_uses_none(tmp_path, monkeypatch, body, expected):
    monkeypatch.delenv("RAY_AUTH_MODE")
    (tmp_path / "api").mkdir()
    (tmp_path / "api/authentication_mode").write_text(body)
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        assert query_authentication_mode(f"http://127.0.0.1:{server.server_port}") == expected


def test_closed_dashboard_port_is_reported():
    with socket.socket() as closed_port, pytest.raises(FleetError, match="no Ray cluster responds"):
        closed_port.bind(("127.0.0.1", 0))
        query_authentication_mode(f"http://127.0.0.1:{closed_port.getsockname()[1]}")
