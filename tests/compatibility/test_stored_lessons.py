"""A lessons file that release 0.1.0 stored still loads, reports and accepts further rounds."""

from pathlib import Path

import yaml

from fleet.model.stand_in import run_mock_server
from sims.cli import main


def test_learn_continues_from_released_lessons(release):
    recorded = yaml.safe_load(Path("lessons.yaml").read_bytes())
    with run_mock_server() as server:
        model = ["model=endpoint", f"model.url={server.url}"]
        assert (
            main(
                [
                    "learn",
                    "run=team",
                    "lessons=lessons.yaml",
                    "tries=1",
                    "seeds=2",
                    "days=1",
                    *model,
                    "out=more",
                ]
            )
            == 0
        )
    continued = yaml.safe_load(Path("more/lessons.yaml").read_bytes())
    assert continued.keys() == recorded.keys()
    assert continued["lessons"]["decision"] == ["Choose the highest worth."]
    assert continued["rounds"][:-1] == recorded["rounds"]
    assert continued["rounds"][-1].keys() == recorded["rounds"][0].keys()
    assert "Prefer the load with the highest worth." in Path("more/report.html").read_text("utf-8")
