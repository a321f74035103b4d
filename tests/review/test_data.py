"""Validation of users' tables: rejected input, period formats, treatment columns, gaps and outliers."""

import numpy as np
import pandas as pd
import pytest

from fleet.core.errors import FleetError
from fleet.review.data.preparation import prepare_panel
from fleet.review.data.validation import validate_panel
from fleet.review.study import Study
from tests.review.generated_panels import PanelDesign, generate_table

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(scope="module")
def validate_table(build_request):
    """A function that saves a table as CSV and validates it with the given options."""
    return lambda table, **options: validate_panel(build_request(table, **options))


@pytest.fixture(scope="module")
def baseline(validate_table):
    """The default generated table, validated."""
    return validate_table(generate_table())


def get_note_counts(validated):
    return {note.kind: note.count for note in validated.notes}


def estimate_did_effect(validated):
    return Study(validated.panel, "did").effect.value


def assert_same_panel(actual, expected):
    assert np.array_equal(actual.panel.outcome, expected.panel.outcome)
    assert np.array_equal(actual.panel.starts, expected.panel.starts)


def get_group_flags(table):
    """Return 1 for each row of a city that is ever treated, and 0 for the other rows."""
    return table.groupby("city")["on"].transform("max")


@pytest.mark.parametrize(
    ("edit_table", "options", "message"),
    [
        (lambda table: table[get_group_flags(table) == 1], {}, "no control group"),
        (lambda table: table[table.day > 6], {}, "no period before treatment.*add start="),
        (
            lambda table: table[(table.day > 6) | (get_group_flags(table) == 0)],
            {},
            "no period before treatment",
        ),
        (lambda table: table.assign(on=0), {}, "no unit is treated"),
        (lambda table: table.assign(on=table.on * 2), {}, "line 8: on must be 0 or 1"),
        (lambda table: table.assign(sales=np.nan), {}, "sales is empty"),
        (lambda table: table.assign(sales="many"), {}, "line 2: sales is not a number"),
        (lambda table: table.assign(sales=0), {"scale": "log"}, "above zero"),
        (
            lambda table: pd.concat([table, table[3:4].assign(sales=1)]),
            {},
            "line 362: duplicate rows for unit 'city 000' in 4: sales differs from line 5",
        ),
        (lambda table: table.assign(day=(table.day + 8) % 12 + 1), {}, "from 12 to 1 of the next year"),
        (
            lambda table: table.assign(day=[f"week {(day + 47) % 52 + 1}" for day in table.day])[::-1],
            {},
            "from week 52 to week 1 of the next year",
        ),
        (lambda table: table, {"outcome": "sale"}, "did you mean sales"),
        (lambda table: table, {"exclude": "city 77"}, "no unit 'city 77'"),
        (lambda table: table, {"controls": "city 000"}, "is treated"),
        (lambda table: table, {"start": "3"}, "disagrees with on"),
        (lambda table: table, {"since": "20"}, "leave no period"),
        (lambda table: table, {"segments": "day"}, "the same in all of a unit's rows"),
        (lambda table: table.assign(day=[f"{day}/02/2026" for day in table.day]), {}, "dates=day_first"),
        (
            lambda table: table.assign(first=table.day),
            {"treated": None, "first_treated": "first"},
            "only one",
        ),
        (
            lambda table: pd.DataFrame({"city": range(3000), "day": range(3000), "sales": 1, "on": 0}),
            {},
            "limit",
        ),
    ],
)
def test_validation_rejects_invalid_panel(validate_table, edit_table, options, message):
    with pytest.raises(FleetError, match=message):
        validate_table(edit_table(generate_table()), **options)


@pytest.mark.parametrize(
    "format_day",
    [
        lambda day: f"2026-03-{day:02}",
        lambda day: f"2026/3/{day}",
        lambda day: f"202603{day:02}",
        lambda day: f"{day + 12}.03.2026",
        lambda day: f"2026年3月{day}日",
        lambda day: f"week {day}",
        lambda day: f"{2025 + (day + 5) // 12}-{(day + 5) % 12 + 1}",
        lambda day: f"{2020 + day // 4}Q{day % 4 + 1}",
        lambda day: f"Q{day % 4 + 1} {2020 + day // 4}",
        lambda day: f"{(day + 5) % 12 + 1:02}/{2025 + (day + 5) // 12}",
        lambda day: f"{2025 + (day + 5) // 12}.{(day + 5) % 12 + 1}",
        lambda day: f"{2025 + (day + 5) // 12}.{(day + 5) % 12 + 1:02}",
        lambda day: day - 1,
        lambda day: day - 7,
    ],
)
def test_periods_are_ordered_in_every_format(validate_table, baseline, format_day):
    table = generate_table().sample(frac=1, random_state=0)
    first_treated = np.where(get_group_flags(table), str(format_day(7)), "")
    table = table.assign(day=table.day.map(format_day), first=first_treated)
    for options in ({}, {"treated": None, "first_treated": "first"}):
        validated = validate_table(table, **options)
        assert_same_panel(validated, baseline)
        assert validated.notes == ()


def test_all_treatment_options_give_the_same_panel(validate_table, baseline):
    table = generate_table()
    flags = get_group_flags(table)
    table = table.assign(group=flags, first=7 * flags, first_or_inf=np.where(flags, 7, np.inf))
    table = table.assign(chinese=table.on.map({0: "否", 1: "是"}))
    for options in (
        {"treated": "group", "start": "7"},
        {"treated": "chinese"},
        {"treated": None, "first_treated": "first"},
        {"treated": None, "first_treated": "first_or_inf"},
        {"treated": None, "treated_units": baseline.panel.units[:10], "start": "7"},
    ):
        assert_same_panel(validate_table(table, **options), baseline)


def test_identical_rows_count_once_unless_summed(validate_table, baseline):
    table = pd.concat([generate_table(), generate_table()])
    deduplicated, summed = validate_table(table), validate_table(table, duplicates="sum")
    assert_same_panel(deduplicated, baseline)
    assert get_note_counts(deduplicated) == {"repeated_rows": 360}
    assert estimate_did_effect(summed) == pytest.approx(2 * estimate_did_effect(baseline))


def test_missing_values_in_large_units_do_not_bias_the_effect(validate_table, baseline):
    table = generate_table()
    is_large = table.city.isin(["city 000", "city 001"])
    table = table.assign(sales=table.sales + 1000 * is_large)[~(is_large & (table.day > 9))]
    validated = validate_table(table[(table.city != "city 029") | (table.day > 6)])
    assert get_note_counts(validated) == {"gaps": 6, "dropped_units": 1}
    assert estimate_did_effect(validated) == pytest.approx(estimate_did_effect(baseline), abs=0.3)


def test_unit_without_its_first_treated_rows_gets_the_common_start(validate_table, baseline):
    table = generate_table().drop(index=[6, 7, 17, 18])
    table.loc[30, ["sales", "on"]] = np.nan
    assert np.array_equal(validate_table(table).panel.starts, baseline.panel.starts)


def test_spellings_of_a_name_are_merged_unless_they_share_a_period(validate_table, baseline):
    table = generate_table().replace({"city": {"city 028": "z", "city 029": "Z"}})
    table.loc[[0, 4, 8], "city"] = ["CITY 000", "city 000.", "ｃｉｔｙ 000"]
    validated = validate_table(table)
    assert (len(validated.panel.units), validated.notes) == (30, ())
    assert estimate_did_effect(validated) == pytest.approx(estimate_did_effect(baseline))


def test_skipped_period_is_noted_as_calendar_break(validate_table):
    assert get_note_counts(validate_table(generate_table().query("day != 3"))) == {"calendar_breaks": 1}


@pytest.mark.parametrize("city_count", [3, 10])
def test_periods_after_treatment_ends_are_excluded(validate_table, baseline, city_count):
    table, untreated = generate_table(), generate_table(effect=0)
    has_ended = (table.city < f"city {city_count:03}") & (table.day > 9)
    validated = validate_table(table.mask(has_ended, untreated.assign(on=0)))
    assert get_note_counts(validated)["switched_off"] == city_count
    assert estimate_did_effect(validated) == pytest.approx(estimate_did_effect(baseline), abs=0.4)


def test_last_cohort_becomes_the_controls_if_all_units_are_treated(validate_table):
    validated = validate_table(generate_table(PanelDesign(18, 0, 12, (4, 6, 9))))
    assert get_note_counts(validated) == {"last_as_controls": 6}
    assert (validated.panel.control_count, validated.panel.periods[-1]) == (6, "9")


def test_options_select_controls_units_and_periods(validate_table):
    options = {"controls": "city 010,city 011", "exclude": "city 000", "since": "3", "until": "9"}
    validated = validate_table(generate_table(), **options)
    assert validated.panel.outcome.shape == (11, 7)
    assert (validated.panel.first_start, validated.other_controls_panel.control_count) == (4, 18)


def test_outliers_are_kept_dropped_or_clipped(validate_table, baseline):
    table = generate_table()
    table.loc[9, "sales"] += 600
    validated = validate_table(table)
    panels = {handling: prepare_panel(validated, handling) for handling in ("keep", "drop", "clip")}
    bias = {
        name: estimate_did_effect(panel) - estimate_did_effect(baseline) for name, panel in panels.items()
    }
    assert validated.outliers.examples == ("city 000 @ 10",)
    assert bias["keep"] == pytest.approx(10)
    assert abs(bias["drop"]) < 0.1 < bias["clip"] < 1
