"""The order of periods that are written as two numbers or as quarters."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

from fleet.core.errors import FleetError
from fleet.review.data.validation import validate_panel

MONTHS = [date(2019 + index // 12, index % 12 + 1, 1) for index in range(7, 19)]
QUARTERS = [(1998 + index // 4, index % 4 + 1) for index in range(2, 12)]


def format_days(template, first_day, step_days=1, count=12):
    return [template.format(first_day + timedelta(step_days * index)) for index in range(count)]


@pytest.fixture(scope="module")
def validate_periods(build_request):
    """A function that validates a panel whose outcome is the index of its period in `periods`."""

    def validate_table(periods, is_shuffled=True, **options):
        rows = [(city, period, index) for city in "abc" for index, period in enumerate(periods)]
        table = pd.DataFrame(rows, columns=["city", "day", "sales"])
        table = table.sample(frac=1, random_state=0) if is_shuffled else table
        options = {"treated": None, "treated_units": "a", "start": periods[3]} | options
        return validate_panel(build_request(table, **options))

    return validate_table


def assert_ordered(validated, periods):
    assert validated.panel.outcome[0].tolist() == list(range(len(periods)))
    assert validated.panel.first_start == 3


@pytest.mark.parametrize("is_shuffled", [False, True])
@pytest.mark.parametrize(
    "periods",
    [
        *([f"{month:{spec}}" for month in MONTHS] for spec in ("%m.%Y", "%m%Y", "%m.%y", "%y.%m", "%m/%y")),
        [f"{month.month}.{month.year}" for month in MONTHS],
        *([str(float(f"{month:{spec}}")) for month in MONTHS] for spec in ("%m.%Y", "%Y.%m")),
        [f"{quarter}.{year}" for year, quarter in QUARTERS],
        [f"2025.{week}" for week in range(7, 19)],
        ["49.25", "50.25", "51.25", "52.25", "01.26", "02.26"],
        format_days("{0.month}.{0.day}", date(2025, 6, 4)),
        format_days("{0.month}.{0.day}", date(2025, 11, 20), 7),
        format_days("{0.day}.{0.month}.", date(2025, 4, 25)),
        format_days("{0:%d.%m}", date(2025, 12, 26)),
        format_days("{0.month}/{0.day}", date(2025, 1, 27), 2),
        format_days("{0.month}月{0.day}日", date(2025, 9, 27)),
        ["5.6", "5.7", "5.8", "5.9", "5.1", "5.11", "5.12"],
        ["1.25", "1.5", "1.75", "2.0", "2.25", "2.5"],
        ["2020.25", "2020.5", "2020.75", "2021.0", "2021.25"],
        [f"Q{quarter}{year}" for year, quarter in QUARTERS],
        [f"{quarter}Q{year % 100:02}" for year, quarter in QUARTERS],
        [f"Q{quarter}'{year % 100:02}" for year, quarter in QUARTERS],
        [f"FY{year % 100:02} Q{quarter}" for year, quarter in QUARTERS],
        [f"{year}年第{'一二三四'[quarter - 1]}季度" for year, quarter in QUARTERS],
    ],
    ids=lambda periods: periods[0],
)
def test_evenly_spaced_periods_are_ordered(validate_periods, periods, is_shuffled):
    validated = validate_periods(periods, is_shuffled)
    assert_ordered(validated, periods)
    assert validated.notes == ()


@pytest.mark.parametrize("template", ["{0.month}.{0.day}", "{0.day}.{0.month}", "{0:%m.%d}", "{0:%d.%m}"])
def test_random_days_in_row_order_keep_their_order(validate_periods, template):
    rng = np.random.default_rng(0)
    for _ in range(15):
        offsets = rng.integers(365) + rng.choice([1, 1, 1, 2, 3, 7], 14).cumsum()
        periods = [template.format(date(2025, 1, 1) + timedelta(int(offset))) for offset in offsets]
        assert_ordered(validate_periods(periods, is_shuffled=False), periods)


def test_ambiguous_day_and_month_need_the_row_order_or_the_option(validate_periods):
    periods = ["4.5", "9.5", "6.6", "7.6", "5.8", "11.8"]
    with pytest.raises(FleetError, match=r"day is ambiguous.*dates=day_first"):
        validate_periods(periods)
    assert_ordered(validate_periods(periods, dates="day_first"), periods)
    assert_ordered(validate_periods(periods, is_shuffled=False), periods)


def test_start_between_dotted_periods_selects_the_next_one(validate_periods):
    periods = format_days("{0.month}.{0.day}", date(2025, 7, 2), 3)
    assert_ordered(validate_periods(periods, start="7.9"), periods)


def test_quarters_that_cross_a_new_year_need_the_year(validate_periods):
    with pytest.raises(FleetError, match="from Q4 to Q1 of the next year"):
        validate_periods(["Q3", "Q4", "Q1", "Q2"], is_shuffled=False)


def test_invalid_dotted_date_is_not_read_as_a_decimal(validate_periods):
    with pytest.raises(FleetError, match="neither valid dates"):
        validate_periods(["2.7", "2.14", "2.21", "2.31", "3.7"], is_shuffled=False)


def test_working_days_sorted_as_text_are_not_read_as_years(build_request):
    periods = list(pd.bdate_range("2025-04-21", periods=15).strftime("%d.%m"))
    rows = sorted((city, period, index) for city in "abc" for index, period in enumerate(periods))
    table = pd.DataFrame(rows, columns=["city", "day", "sales"])
    request = build_request(table, treated=None, treated_units="a", start=periods[3])
    assert_ordered(validate_panel(request), periods)
