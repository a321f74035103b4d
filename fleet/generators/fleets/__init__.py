"""The generator of drivers and their preferences."""

from fleet.generators.fleets.fleet import generate_fleet, select_first_day

__all__ = ["generate_fleet", "select_first_day"]
