"""Reviews that release 0.1.0 stored still resume, and new ones store the same keys."""

import json
import shutil
from pathlib import Path

import pytest

from sims.cli import main
from tests.compatibility.added_keys import drop_added_keys

OPTIONS = ["panel=panel.csv", "unit=city", "time=week", "outcome=orders", "treated=treated"]


def read_rounded_json(path):
    return json.loads(Path(path).read_bytes(), parse_float=lambda text: round(float(text), 6))


@pytest.mark.parametrize("arguments", [["resume=review"], [*OPTIONS, "out=review"]])
def test_finished_review_reopens_unchanged(release, arguments):
    shutil.copytree("review", "recorded")
    assert main(["review", *arguments]) == 0
    assert read_rounded_json("review/review.json") == read_rounded_json("recorded/review.json")
    assert Path("review/report.md").read_bytes() == Path("recorded/report.md").read_bytes()


def test_waiting_review_resumes(release):
    assert main(["review", "resume=review-waiting", "accept=yes"]) == 0
    actual, expected = (read_rounded_json(f"{name}/review.json") for name in ("review-waiting", "review"))
    for key in ("method", "estimate", "interval", "grade", "passed"):
        assert actual[key] == expected[key]


def test_new_review_stores_the_released_nodes(release):
    assert main(["review", *OPTIONS, "out=new"]) == 0
    for recorded in [Path("review/request.json"), *Path("review/nodes").iterdir()]:
        actual, expected = (
            read_rounded_json("new" / recorded.relative_to("review")),
            read_rounded_json(recorded),
        )
        assert drop_added_keys(actual, expected) == expected, recorded
    assert read_rounded_json("new/review.json") == read_rounded_json("review/review.json")
