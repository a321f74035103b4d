"""The start and the length of a run on a cargo file."""

from datetime import date, datetime, timedelta

import pyarrow as pa
import pytest

from fleet.domain.cargo import CARGO_SCHEMA, Cargo
from fleet.io.options import CargoSettings
from fleet.io.sources import resolve_days
from tests.io.test_cargo_files import FIRST_ROW

DAY_ZERO = datetime(2026, 6, 10, 9)
FILE_SETTINGS = CargoSettings(path="cargo.csv")


def build_cargo(counts_by_day, start=None, lead_days=0):
    """Return cargo with the given number of listings on each day, counted from DAY_ZERO."""
    rows = []
    for day, count in counts_by_day.items():
        created, opens = DAY_ZERO + timedelta(day), DAY_ZERO + timedelta(day + lead_days)
        rows += [FIRST_ROW | {"created": created, "removed": opens, "opens": opens, "closes": opens}] * count
    return Cargo.from_table(pa.Table.from_pylist(rows, CARGO_SCHEMA), start)


@pytest.mark.parametrize(
    ("counts_by_day", "expected_days"),
    [
        ({0: 1}, 1),
        (dict.fromkeys(range(5), 40), 5),
        (dict.fromkeys(range(50), 10), 31),
        (dict.fromkeys(range(-20, 0), 1) | {0: 80, 1: 80}, 2),  # old listings on most of the dates
        ({-60: 25, 0: 100, 1: 100}, 2),  # one batch of old listings
        ({-400: 1, -9: 1, 0: 6, 1: 5, 2: 6}, 3),  # a small file
        ({0: 50, 1: 50, 90: 2}, 2),  # a late outlier
        ({0: 50, 1: 50, 2: 1}, 3),  # a partial last day
        ({0: 30, 19: 30}, 20),  # too many listings to be outliers
        ({0: 1, 12: 1, 24: 1}, 25),
        ({0: 20, 1: 100, 2: 100, 3: 100}, 4),  # a quiet first day
        (dict.fromkeys(range(20), 20) | {9: 900}, 20),  # one peak day
    ],
)
def test_default_dates_are_the_span_without_outliers(counts_by_day, expected_days):
    cargo = build_cargo(counts_by_day)
    assert cargo.start == DAY_ZERO.date()
    assert resolve_days(None, FILE_SETTINGS, cargo) == expected_days


def test_default_days_count_from_given_start():
    cargo = build_cargo(dict.fromkeys(range(5), 10), start=date(2026, 6, 13))
    assert resolve_days(None, FILE_SETTINGS, cargo) == 2


def test_default_days_reach_the_load_windows_of_a_snapshot():
    assert resolve_days(None, FILE_SETTINGS, build_cargo({0: 10}, lead_days=3)) == 4


def test_given_days_and_generated_cargo_ignore_the_span():
    cargo = build_cargo({0: 10})
    assert (resolve_days(40, FILE_SETTINGS, cargo), resolve_days(None, CargoSettings(), cargo)) == (40, 31)
