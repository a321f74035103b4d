import itertools

import pytest

from fleet.review.request import Request


@pytest.fixture(scope="session")
def build_request(tmp_path_factory):
    """A function that saves a table from `generate_table` as CSV, and returns a request to review it."""
    directory, file_indexes = tmp_path_factory.mktemp("panels"), itertools.count()
    defaults = {"unit": "city", "time": "day", "outcome": "sales", "treated": "on", "refits": 20}

    def build_csv_request(table, **options):
        table.to_csv(path := directory / f"{next(file_indexes)}.csv", index=False)
        return Request(panel=str(path), **defaults | options)

    return build_csv_request


@pytest.fixture
def empty_charts(monkeypatch):
    """Skips drawing the SVG charts, which takes most of a small review's time."""
    monkeypatch.setattr("fleet.review.report.charts.ReviewChart.to_svg", lambda chart: b"")
