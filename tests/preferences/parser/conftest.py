"""Fixtures that parse one driver's preferences."""

from datetime import date

import pytest

from fleet.domain.clock import Clock
from fleet.preferences.drivers import Driver
from fleet.preferences.parser import parse_fleet_preferences


@pytest.fixture(scope="session")
def parse_preferences():
    """A function that parses sentences or preference records for driver D7, who starts at (23, 113)."""

    def parse_for_driver(*preferences, cargo=None, **options):
        records = [{"content": item} if isinstance(item, str) else item for item in preferences]
        driver = Driver(driver_id="D7", current_lat=23, current_lng=113, preferences=records)
        return parse_fleet_preferences([driver], cargo, Clock(date(2026, 3, 1), 92), **options)[0]

    return parse_for_driver


@pytest.fixture(scope="session")
def parse_rule_set(parse_preferences):
    """A function that parses a single preference, and returns the rule set by which the scorer fines."""
    return lambda preference, **options: parse_preferences(preference, **options)[0].ground_truth
