"""Runs every example in the pages on review and siting, exactly as it is written."""

import json
import re
import shlex
from pathlib import Path

import pytest

from sims.cli import main

pytestmark = pytest.mark.slow

DOCS_DIRECTORY = Path(__file__).parents[2] / "docs"


@pytest.fixture
def run_page_examples(tmp_path, monkeypatch, capsys):
    """A function that runs a page's code blocks and returns their stdout. One process saves import time."""
    monkeypatch.chdir(tmp_path)

    def run_examples(page):
        text = (DOCS_DIRECTORY / page).read_text("utf-8")
        for language, block in re.findall(r"```(sh|python)\n(.*?)```", text, re.DOTALL):
            if language == "python":
                exec(block, {})
                continue
            for line in filter(None, block.splitlines()):
                program, *arguments = shlex.split(line, comments=True)
                assert (program, main(arguments)) == ("fleet", 0), line
        return capsys.readouterr().out

    return run_examples


def test_review_page_examples_pass_their_reviews(run_page_examples, tmp_path):
    assert run_page_examples("review.md").count("Truth from the twin") == 2
    assert [json.loads(path.read_bytes())["passed"] for path in tmp_path.rglob("review.json")] == [True] * 4


def test_siting_page_examples_print_and_write_their_results(run_page_examples, tmp_path):
    stdout = run_page_examples("siting.md")
    assert "Best sites for pharmacy within 2 km of Maple Row" in stdout
    assert "咖啡店在广东省广州市白云区的推荐位置" in stdout
    file_names = {path.name for path in tmp_path.rglob("*.json")}
    assert file_names >= {"recommend.json", "evaluation.json", "yards.json", "trial.json"}
