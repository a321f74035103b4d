"""Sentences for markets outside China: their currencies, units, equipment and places."""

import pytest

from fleet.core.errors import FleetError
from fleet.domain.world_settings import WorldSettings
from tests.builders import build_cargo, build_listing

CITIES = {
    "Dallas, TX": (32.78, -96.8),
    "Houston, TX": (29.76, -95.37),
    "Portland, OR": (45.52, -122.68),
    "Portland, ME": (43.66, -70.26),
    "South Portland, ME": (43.64, -70.24),
    "Tulsa, OK": (36.15, -95.99),
    "St. Louis, MO": (38.63, -90.2),
    "Los Angeles, CA": (34.05, -118.24),
}


@pytest.fixture(scope="module")
def parse_texts(parse_rule_set):
    """A function that returns the text of each rule of a sentence, for a US market in some currency."""
    listings = [
        build_listing(point, point, origin=name, destination=name, weight_kg=9000.0, equipment="reefer")
        for name, point in CITIES.items()
    ]
    cargo = build_cargo(listings)

    def parse_in_currency(sentence, currency):
        rules = parse_rule_set(sentence, cargo=cargo, world=WorldSettings(currency=currency)).rules
        return [rule.to_text(currency).removeprefix("no orders with ") for rule in rules]

    return parse_in_currency


@pytest.mark.parametrize(
    ("currency", "sentence", "expected_texts"),
    [
        ("USD", "No loads under $1,200.", ["a fare under 1200 USD"]),
        ("USD", "Nothing under $2.50 a mile.", ["a fare under 1.55343 USD a km"]),
        ("USD", "No loads paying less than 90 cents per mile.", ["a fare under 0.559234 USD a km"]),
        ("CAD", "Nothing under 700 dollars.", ["a fare under 700 CAD"]),
        ("EUR", "At least 1,50 € per km.", ["a fare under 1.5 EUR a km"]),
        ("INR", "Nothing under ₹1,50,000.", ["a fare under 150000 INR"]),
        ("KES", "Nothing under 9000 KES.", ["a fare under 9000 KES"]),
        ("GBP", "No loads paying under 300 pounds.", ["a fare under 300 GBP"]),
        ("USD", "No loads over 40,000 pounds.", ["a weight over 18143.7 kg"]),
        ("USD", "No loads heavier than 20 tons.", ["a weight over 18143.7 kg"]),
        ("EUR", "No loads heavier than 20 tons.", ["a weight over 20000 kg"]),
        (
            "USD",
            "No hauls under 50 miles or over 300.",
            ["a haul under 80.4672 km", "a haul over 482.803 km"],
        ),
        ("USD", "Never go within 500 feet of (35.1, -90.2).", ["stay outside 0.1524 km of (35.1, -90.2)"]),
        ("USD", "No reefer or dry van loads.", ["equipment reefer or van"]),
        ("USD", "No loads to Texas.", ["drop in Texas, US"]),
        ("USD", "No loads to OR or OK.", ["drop in Portland, OR or Tulsa, OK"]),
        ("USD", "Avoid Portland, ME.", ["pickup or drop in Portland, ME, US"]),
        ("USD", "No loads from St. Louis to Denver.", ["pickup in St. Louis and drop in Denver"]),
        ("USD", "No Texas, except Dallas.", ["pickup or drop in Texas, US (but not Dallas)"]),
        (
            "USD",
            "After my first load to Tulsa, I take no steel.",
            ["category steel; after the first of the orders with pickup or drop in Tulsa"],
        ),
        ("USD", "No loads to Huston.", ["drop in Houston"]),
        ("USD", "No steel, fruit is OK.", ["category steel"]),
    ],
)
def test_sentence_parses_to_expected_rules(parse_texts, currency, sentence, expected_texts):
    assert parse_texts(sentence, currency) == expected_texts


@pytest.mark.parametrize(
    ("currency", "sentence", "expected_reason"),
    [
        ("USD", "No steel, fine 200 yuan.", "world.currency is USD"),
        ("EUR", "No steel, fine $200.", "world.currency is EUR"),
        ("GBP", "No loads under 300 pounds.", "money or weight"),
        ("EUR", "Nothing under 1 200 euros.", "no rule can check '1 200'"),
        ("EUR", "I'm off on 3/4.", "day or the month first"),
        ("USD", "Keep deadhead under 75.", "75 has no unit"),
        ("USD", "No loads over 48 feet.", "no rule can check '48 feet'"),
        ("USD", "No reefer or steel.", "together with trailer types"),
        ("USD", "Avoid Portland.", "Portland may be"),
        ("USD", "No loads to LA.", "LA may be"),
        ("USD", "No loads to West Texas.", "'west'"),
        ("USD", "No loads to the Dallas area.", "surroundings of Dallas"),
        ("USD", "NO LOADS TO ME OR TX", "may be a word"),
    ],
)
def test_refusal_names_its_cause(parse_texts, currency, sentence, expected_reason):
    with pytest.raises(FleetError) as error:
        parse_texts(sentence, currency)
    assert expected_reason in str(error.value).partition(f"{sentence!r}:")[2]
