"""Reviews of public panels reproduce their published estimates. docs/review.md cites each paper."""

import pytest

from fleet.review.request import Request
from fleet.review.workflow import review

pytestmark = [pytest.mark.usefixtures("empty_charts"), pytest.mark.slow]


@pytest.fixture
def review_public_panel(shared, tmp_path):
    """A function that reviews one of the public panels, and returns the findings of its verified report."""

    def review_file(file_name, **options):
        result = review(Request(panel=str(shared / "review" / file_name), refits=9, **options), tmp_path)
        assert result.report.passed
        return result.findings

    return review_file


def test_did_reproduces_minimum_wage_study(review_public_panel):
    options = {"unit": "store", "time": "post", "outcome": "fte", "treated": "nj", "start": "1"}
    findings = review_public_panel("card_krueger.csv", **options)
    assert findings.method == "did"
    assert (round(findings.estimate, 2), round(findings.standard_error, 2)) == (2.75, 1.34)
    trials = {trial.label: trial.value for trial in findings.checks["missing_data"].trials}
    assert trials["every_row"] == pytest.approx(2.76, abs=0.01)


@pytest.mark.parametrize(
    ("method", "expected"), [("auto", -19.514), ("did", -27.349), ("synthetic_did", -15.604)]
)
def test_methods_reproduce_tobacco_tax_study(review_public_panel, method, expected):
    """The synthetic control is the exact optimum. The synthdid package stops before it, at -19.62."""
    options = {"unit": "State", "time": "Year", "outcome": "PacksPerCapita", "treated": "treated"}
    findings = review_public_panel("california_prop99.csv", method=method, **options)
    assert round(findings.estimate, 3) == expected


def test_staggered_reproduces_teen_employment_study(review_public_panel):
    options = {"unit": "countyreal", "time": "year", "outcome": "lemp", "first_treated": "first.treat"}
    findings = review_public_panel("mpdta.csv", **options)
    assert (findings.method, round(findings.estimate, 4)) == ("staggered", -0.0772)


def test_twfe_reproduces_castle_doctrine_study(review_public_panel):
    options = {"unit": "sid", "time": "year", "outcome": "l_homicide", "first_treated": "effyear"}
    assert round(review_public_panel("castle.csv", method="twfe", **options).estimate, 4) == 0.0818


def test_predictors_reproduce_basque_country_weights(review_public_panel, shared):
    header = (shared / "review" / "basque.csv").read_text("utf-8").partition("\n")[0]
    findings = review_public_panel(
        "basque.csv",
        unit="regionname",
        time="year",
        outcome="gdpcap",
        treated_units="Basque Country (Pais Vasco)",
        start="1970",
        since="1960",
        exclude="Spain (Espana)",
        predictors=header.split(",")[4:],
    )
    expected = {"Cataluna": 0.851, "Madrid (Comunidad De)": 0.149}
    assert findings.estimation.weights == pytest.approx(expected, abs=5e-4)


def test_did_reproduces_organ_donation_study(review_public_panel):
    options = {"unit": "State", "time": "Quarter", "outcome": "Rate", "treated_units": "California"}
    assert round(review_public_panel("organ_donation.csv", start="Q32011", **options).estimate, 5) == -0.02246


@pytest.mark.parametrize(
    ("predictors", "max_fit_error"), [((), 60.85), ("trade,infrate,industry,schooling,invest80", 71)]
)
def test_placebos_reproduce_reunification_study(review_public_panel, predictors, max_fit_error):
    options = {"unit": "country", "time": "year", "outcome": "gdp", "treated_units": "West Germany"}
    checks = review_public_panel("germany.csv", start="1990", predictors=predictors, **options).checks
    assert checks["placebo_units"].p_value == pytest.approx(1 / 17)
    assert checks["pre_fit"].trials[0].value < max_fit_error
    assert all(trial.value < 0 for trial in checks["leave_one_out"].trials)
