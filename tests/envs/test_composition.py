from pathlib import Path

import pytest

from fleet.core.errors import FleetError
from fleet.scenario.composition import compose_scenario
from fleet.scenario.option_fields import list_group_choices
from fleet.scenario.options import Scenario
from sims.config.options import parse_options

GROUP_CHOICES = [(group, choice) for group in Scenario.model_fields for choice in list_group_choices(group)]


def compose_with_hydra(*arguments):
    return parse_options(Scenario, list(arguments), None, "run").model_dump()


@pytest.mark.slow
@pytest.mark.parametrize(("group", "choice"), GROUP_CHOICES)
def test_group_choice_matches_hydra(group, choice):
    try:
        expected = compose_with_hydra(f"{group}={choice}")
    except FleetError as error:  # the choice needs further options
        with pytest.raises(FleetError) as raised:
            compose_scenario({group: choice})
        assert str(raised.value) == str(error)
    else:
        assert compose_scenario({group: choice}).model_dump() == expected


def test_choices_dotted_keys_and_sections_match_hydra():
    options = {"cargo.per_day": 500, "cargo": "us", "world": "private", "drivers": {"count": 3}}
    options |= {"policy": "greedy", "policy.search_size": "20", "policy.mix.hourly": 1}
    arguments = "cargo=us cargo.per_day=500 world=private drivers.count=3 policy=greedy policy.search_size=20"
    expected = compose_with_hydra(*arguments.split(), "policy.mix={hourly:1}")
    assert compose_scenario(options).model_dump() == expected


def test_explicit_value_overrides_choice_in_any_order():
    assert compose_scenario({"world.regulation": "eu", "cargo": "us"}).world.regulation == "eu"


def test_paths_and_policy_files_are_accepted():
    scenario = compose_scenario({"cargo.path": Path("loads.csv"), "policy": Path("mine.py")})
    assert (scenario.cargo.path, scenario.policy.name) == ("loads.csv", "mine.py")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"drivers": {"cuont": 3}}, "unknown option drivers.cuont; did you mean drivers.count"),
        ({"cargo": "loads.csv"}, "unknown cargo=loads.csv; .*set cargo.path"),
        ({"world": "privat"}, "did you mean private"),
        ({"days": 0}, "option days: .*got 0"),
    ],
)
def test_invalid_option_is_named(options, message):
    with pytest.raises(FleetError, match=message):
        compose_scenario(options)
