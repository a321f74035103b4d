import pytest

from fleet.core.errors import FleetError
from fleet.scenario.options import Scenario
from sims.workflows.bounds import compute_scenario_bounds


def test_bound_refuses_a_platform():
    options = {"days": 1, "cargo": {"per_day": 100}, "platform": {"pricing": "surge"}}
    with pytest.raises(FleetError, match="a bound needs list prices"):
        compute_scenario_bounds(Scenario.validate_input(options))
