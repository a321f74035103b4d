"""A site model and a conversation that release 0.1.0 stored still load."""

import json
from pathlib import Path

from sims.cli import main

RECOMMEND = ["site", "recommend", "pois=places.csv.gz", "top=3"]


def read_rounded_json(path):
    return json.loads(Path(path).read_bytes(), parse_float=lambda text: round(float(text), 2))


def test_released_site_model_ranks_the_same_cells(release):
    assert main([*RECOMMEND, "trained=site", "out=again"]) == 0
    assert read_rounded_json("again/recommend.json") == read_rounded_json("site/recommend.json")


def test_new_site_model_stores_the_released_keys(release):
    assert main([*RECOMMEND, "category=cafe", "out=new"]) == 0
    assert read_rounded_json("new/site-model.json").keys() == read_rounded_json("site/site-model.json").keys()


def test_released_conversation_continues(release, capsys):
    options = ["pois=places.csv.gz", "question=广州", "conversation=conversation.json"]
    assert main(["site", "ask", *options]) == 0
    assert "白云区" in capsys.readouterr().out
    assert read_rounded_json("conversation.json")["waiting"] == ""
