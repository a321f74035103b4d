"""The parsing of `key=value` arguments."""

import pytest

from fleet.scenario.options import Scenario
from sims.config.options import parse_options

URL = "http://127.0.0.1:8000/v1"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"{{org/Model-1.5B:{URL}}}", {"org/Model-1.5B": URL}),
        (f"{{a: {URL}, b:{URL}}}", {"a": URL, "b": URL}),
        (f'{{"small:4b":{URL},b:"{URL}/x,y:z"}}', {"small:4b": URL, "b": f"{URL}/x,y:z"}),
    ],
)
def test_parse_options_keeps_colons_in_mapping_values(text, expected):
    assert parse_options(Scenario, [f"model.others={text}"], None, "run").model.others == expected
