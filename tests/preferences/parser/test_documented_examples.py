"""Runs the examples in docs/preferences.md exactly as they are written there."""

import re
from pathlib import Path

import pytest
import yaml

from fleet.preferences.rules import RULE_CLASSES
from sims.cli import main

DOC_TEXT = (Path(__file__).parents[3] / "docs" / "preferences.md").read_text("utf-8")
REFUSAL_TABLE_ROWS = DOC_TEXT.partition("| Refused | Example")[2].split("\n\n")[0].splitlines()[2:]


def find_code_blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", DOC_TEXT, re.DOTALL)


def test_rules_command_prints_documented_output(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("drivers.yaml").write_text(find_code_blocks("yaml")[0], "utf-8")
    (command,) = find_code_blocks("sh")
    arguments = command.split()[1:]
    assert main(arguments) == 1
    assert capsys.readouterr().out.startswith(f"{find_code_blocks('text')[0]}\n1 of 2 sentences read.\n")
    assert main([*arguments, "drivers.unreadable=ignore"]) == 0


def test_typed_rule_becomes_ground_truth(parse_rule_set):
    rule_set = parse_rule_set(yaml.safe_load(find_code_blocks("yaml")[1]))
    haul_filter, region_filter = (rule.orders for rule in rule_set.rules)
    assert (haul_filter.haul_km.over, region_filter.regions, rule_set.fine_yuan) == (150, ("深圳",), 200)


def test_every_rule_kind_has_example_that_parses_to_it(parse_rule_set):
    examples = re.findall(r"^\| `(\w+)` \| (.+?) \|", DOC_TEXT, re.MULTILINE)
    expected_kinds = {rule_class.model_fields["kind"].default for rule_class in RULE_CLASSES}
    assert {kind for kind, _ in examples} == expected_kinds
    for kind, sentence in examples:
        assert {rule.kind for rule in parse_rule_set(sentence).rules} == {kind}, sentence


@pytest.mark.parametrize("row", REFUSAL_TABLE_ROWS)
def test_parser_refuses_example_and_accepts_its_counterpart(parse_preferences, row):
    refused, accepted = parse_preferences(*row.strip("| ").split(" | ")[1:], unreadable="ignore")
    assert (refused.parsed.source, accepted.parsed.source) == ("unread", "parser")
