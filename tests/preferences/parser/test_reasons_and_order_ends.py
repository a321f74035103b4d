"""A reason never changes a rule's mode, measure or hours, and a word for one end of an order selects it."""

import pytest


@pytest.mark.parametrize(
    ("sentence", "plain_sentence"),
    [
        # A reason does not widen a ban on orders, but a demand does.
        ("No orders from 13:00 to 15:00, I take a nap.", "No orders from 13:00 to 15:00."),
        ("No orders from 13:00 to 15:00, that's my lunch break.", "No orders from 13:00 to 15:00."),
        ("I'm on my break from 13:00 to 15:00, so no new orders.", "No orders from 13:00 to 15:00."),
        ("晚上十点到早上五点手机关机，不接单。", "No orders from 22:00 to 05:00."),
        ("No orders from 22:00 to 05:00, engine off.", "Stay parked from 22:00 to 05:00."),
        ("I must sleep from 22:00 to 05:00, no orders.", "Stay parked from 22:00 to 05:00."),
        # A reason does not select the measure.
        ("Loading is a pain, so nothing under 30 km.", "No hauls under 30 km."),
        # Bare numbers after a weekday and a daypart are hours.
        ("Tuesday afternoons 2 to 5 I'm at the doctor, no work.", "No work on Tuesdays from 14:00 to 17:00."),
        ("周二下午2到5去医院，不出车。", "No work on Tuesdays from 14:00 to 17:00."),
        # A word for an end need not be adjacent to the place.
        ("I never load outside Foshan.", "I only pick up in Foshan."),
        ("Foshan is a mess, I won't load there.", "No pickups in Foshan."),
        ("I won't load anything going to Foshan.", "No drops in Foshan."),
        ("I won't load anything for Foshan.", "No drops in Foshan."),
        ("No deliveries anywhere other than Foshan.", "I only drop in Foshan."),
        ("I won't load or deliver in Foshan.", "No loads to or from Foshan."),
        ("No loading and no unloading in Foshan.", "No loads to or from Foshan."),
        ("No loading or unloading outside Foshan.", "Only loads that start and end in Foshan."),
    ],
)
def test_sentence_has_rules_of_plain_sentence(parse_rule_set, sentence, plain_sentence):
    assert parse_rule_set(sentence).rules == parse_rule_set(plain_sentence).rules


@pytest.mark.parametrize(
    "sentence",
    [
        "Nothing over 30 km, I hate driving empty.",
        "No more than 400 km a day, I hate driving empty.",
        "Monday 9 to 11 I'm at the doctor, no work.",
        "Mondays at 9 I'm at the doctor, no work.",
        "Monday mornings I'm at the doctor and can't work.",
        "No deliveries or pickups in Foshan.",
        "No loading, no unloading in Foshan.",
        "My deliveries have to stay within Foshan.",
    ],
)
def test_ambiguous_measure_time_or_end_is_refused(parse_rule_set, sentence):
    assert parse_rule_set(sentence, unreadable="ignore").rules == ()
