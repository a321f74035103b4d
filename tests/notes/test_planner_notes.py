"""The planner prices estimates of notes, and the true effects where the world discloses them."""

from dataclasses import replace

import pytest

from fleet.domain.notes import NoteEstimate
from fleet.domain.records import Outcome
from fleet.policies.planner import Planner, SearchPlan
from fleet.preferences.rule_sets import RuleSet
from tests.builders import HOME, build_cargo, build_preference, run_and_score
from tests.notes.builders import NO_SMELLY_LOADS, build_noted_listing

UNREAD_PREFERENCE = replace(build_preference(NO_SMELLY_LOADS, fine=900.0), parsed=RuleSet(source="unread"))
searched_planners = []


class PausedPlanner(Planner):
    """Searches once, and hands a planner in that state to the test."""

    async def decide(self):
        self.continue_current_plan()
        await self.run_search(SearchPlan(*HOME, 100, 0.0))
        searched_planners.append(self)
        raise SystemExit


def build_planner(listing_count=8):
    """Row `i` has the note number `i + 1`, and a lower fare than the row before."""
    listings = [
        build_noted_listing(f"note {row}", price_yuan=900.0 - row, drop=HOME) for row in range(listing_count)
    ]
    run_and_score(build_cargo(listings), f"{__name__}:PausedPlanner", driver_preferences=[UNREAD_PREFERENCE])
    return searched_planners.pop()


def get_take(planner):
    return next(option for option in planner.rank_options() if option.kind == "take")


def test_estimate_reprices_a_cached_listing():
    planner = build_planner(1)
    blind = get_take(planner)
    planner.set_note_estimate(1, NoteEstimate(minutes=45, cost=70))
    informed = get_take(planner)
    assert (informed.ends, informed.net_yuan) == (blind.ends + 45, blind.net_yuan - 70)
    assert informed.value_yuan < blind.value_yuan - 70


def test_risk_of_cancellation_lowers_the_value_of_a_good_load():
    planner, values_yuan = build_planner(1), []
    for probability in (0, 0.3, 0.6):
        planner.set_note_estimate(1, NoteEstimate(cancellation=probability))
        values_yuan.append(get_take(planner).value_yuan)
    assert values_yuan[0] > values_yuan[1] > values_yuan[2]


def test_property_rule_adds_its_expected_fine_to_earlier_estimates():
    planner = build_planner(1)
    planner.set_note_estimate(1, NoteEstimate(properties={"smelly": 0.5, "dirty": 0.5, "fragile": 1}))
    assert (get_take(planner).fine_yuan, planner.list_unread_preferences()) == (0, [0])
    planner.set_property_rule(0, ["dirty", "smelly"], fine_yuan=200, weight=0.8)
    assert get_take(planner).fine_yuan == pytest.approx(200 * 0.8 * 0.75)
    assert planner.list_unread_preferences() == []


def test_reading_a_bad_note_promotes_an_unread_one():
    planner = build_planner()
    assert planner.list_unread_notes(1) == [1]
    planner.set_note_estimate(1, NoteEstimate(cost=500))
    assert planner.list_unread_notes(1) == [2]
    planner.set_note_estimate(2, NoteEstimate())
    assert planner.list_unread_notes(1) == []


def test_checkpoint_restores_estimates_and_rules():
    planner = build_planner()
    planner.set_property_rule(0, ["smelly"], fine_yuan=10)
    planner.set_note_estimate(1, NoteEstimate(0.4, 1 / 3, 0.001, {"smelly": 0.01}))
    restored = Planner(planner.settings, planner.view)
    restored.set_state(planner.get_state())
    assert restored.estimator.notes.tolist() == planner.estimator.notes.tolist()
    assert restored.list_unread_notes() == planner.list_unread_notes()
    assert restored.list_unread_preferences() == []


@pytest.mark.parametrize("fields", [{"minutes": -1}, {"cost": float("nan")}, {"cancellation": 30}])
def test_estimate_rejects_values_out_of_range(fields):
    with pytest.raises(ValueError, match=next(iter(fields))):
        NoteEstimate(**fields)


@pytest.mark.parametrize(
    "effect", [{"note_minutes": 600}, {"note_cost": 400.0}, {"note_properties": "smelly"}], ids=str
)
def test_only_the_oracle_avoids_a_higher_fare_with_a_bad_note(effect):
    listings = [
        build_noted_listing(
            "", price_yuan=900.0, removed=60, **{name: type(effect[name])() for name in effect}
        ),
        build_noted_listing("a bad note", price_yuan=1000.0, removed=60, **effect),
    ]
    for notes, expected_row in (("hidden", 1), ("disclosed", 0)):
        [(log, _)] = run_and_score(
            build_cargo(listings), "planner", driver_preferences=[UNREAD_PREFERENCE], world={"notes": notes}
        )
        assert log.steps["listing"]["row"][log.steps["outcome"] == Outcome.HAULED].tolist() == [expected_row]
