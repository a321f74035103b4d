"""Totals and subtotals are left out of a panel, and real units are not."""

import numpy as np
import pandas as pd
import pytest

from fleet.core.errors import FleetError
from fleet.review.data.totals import find_total_units
from fleet.review.data.validation import validate_panel
from fleet.review.workflow import review
from tests.review.generated_panels import PanelDesign, generate_table

CITIES = [f"city {index:03}" for index in range(30)]


def sum_cities(table, name, cities=CITIES):
    """Return the rows of a unit whose sales and treatment flags are the sums of those of `cities`."""
    return (
        table[table.city.isin(cities)].groupby("day", as_index=False)[["sales", "on"]].sum().assign(city=name)
    )


def get_dropped_totals(validated):
    return next((note.examples for note in validated.notes if note.kind == "total_units"), ())


@pytest.mark.parametrize(
    "name",
    ["TOTAL", "Grand Total:", "North sub-total", "Total (EU)", "All stores", "合 计", "华南小计", "全国"],
)
def test_total_is_recognised_by_name_alone(build_request, name):
    table = generate_table()
    means = table.groupby("day", as_index=False).sales.mean().assign(city=name)
    validated = validate_panel(build_request(pd.concat([table, means]), exclude=[name]))
    assert (list(validated.panel.units), get_dropped_totals(validated)) == (CITIES, (name,))


@pytest.mark.parametrize("name", ["Total Fitness", "All Saints", "Totalán", "Sumter", "合肥", "联合计量"])
def test_unit_with_a_similar_name_is_kept(build_request, name):
    assert name in validate_panel(build_request(generate_table().replace("city 020", name))).panel.units


def test_named_treated_unit_is_kept(build_request):
    table = generate_table().replace("city 000", "Total")
    validated = validate_panel(build_request(table, treated=None, treated_units="Total", start="7"))
    assert validated.panel.get_unit_names(validated.panel.is_treated) == ("Total",)


@pytest.mark.parametrize("is_shuffled", [False, True])
@pytest.mark.parametrize("decimals", [0, 2, 12])
def test_nested_totals_are_recognised_by_value(build_request, is_shuffled, decimals):
    table = generate_table().eval("sales = sales * 100")
    north, south = sum_cities(table, "North", CITIES[:12]), sum_cities(table, "South", CITIES[12:])
    table = pd.concat([sum_cities(table, "Country"), table[:144], north, table[144:], south]).round(decimals)
    validated = validate_panel(build_request(table.sample(frac=1, random_state=0) if is_shuffled else table))
    assert list(validated.panel.units) == CITIES
    assert get_dropped_totals(validated) == ("Country", "North", "South")


@pytest.mark.parametrize("is_included", [False, True])
def test_total_is_recognised_if_its_parts_have_missing_values(build_request, is_included):
    complete = generate_table()
    table = complete.drop(index=[150, 200, 301])
    total = sum_cities(complete if is_included else table, "Country")
    assert get_dropped_totals(validate_panel(build_request(pd.concat([table, total])))) == ("Country",)


def test_totals_over_periods_are_dropped_and_errors_keep_their_line(build_request):
    table = generate_table()
    totals = table.groupby("city", as_index=False).sales.sum().assign(day="Total")
    table = pd.concat([totals, table], ignore_index=True)
    assert validate_panel(build_request(table)).panel.outcome.shape == (30, 12)
    table.loc[40, "on"] = 2
    with pytest.raises(FleetError, match="line 42: on must be 0 or 1"):
        validate_panel(build_request(table))


@pytest.mark.parametrize("period_count", [2, 4, 12])
@pytest.mark.parametrize("mean_count", [0.5, 5, 500])
def test_chance_sums_of_counts_are_not_totals(period_count, mean_count):
    rng = np.random.default_rng(0)
    outcome = rng.poisson(mean_count * rng.lognormal(size=(30, 1)), (30, period_count))
    assert not find_total_units(CITIES, outcome.astype(float)).any()


def test_units_with_proportional_values_are_not_totals():
    assert not find_total_units(CITIES, np.outer(np.arange(1.0, 31), np.arange(100, 112))).any()


@pytest.mark.parametrize("has_region", [False, True])
def test_subtotals_among_many_shuffled_units_are_found_by_their_region(build_request, has_region):
    table = generate_table(PanelDesign(10, 110))
    table["region"] = np.take(["East", "North", "West"], table.index // 12 % 3)
    totals = table.groupby(["region", "day"], as_index=False).sales.sum()
    totals = totals.assign(city=totals.region, region=totals.region if has_region else "")
    validated = validate_panel(build_request(pd.concat([table, totals]).sample(frac=1, random_state=0)))
    assert get_dropped_totals(validated) == ("East", "North", "West")


@pytest.mark.parametrize("language", ["en", "zh"])
def test_verified_report_lists_the_dropped_totals(build_request, tmp_path, empty_charts, language):
    table = generate_table()
    table = pd.concat([table, sum_cities(table, "Country"), table[:1].assign(day="小计")])
    report = review(build_request(table, language=language), tmp_path).report
    assert report.passed
    assert "`Country`" in report.markdown and "`小计`" in report.markdown
