"""The market and the scorer apply notes' effects, which no policy sees before it hauls."""

import pickle

import numpy as np
import pyarrow as pa
import pytest

from fleet.core.errors import FleetError
from fleet.domain.cargo import NOTE_EFFECT_COLUMNS, Cargo
from fleet.domain.clock import DAY_MINUTES
from fleet.domain.notes import decode_properties
from fleet.domain.records import Outcome
from fleet.domain.world_settings import WorldSettings
from fleet.engine.inline import run_inline
from fleet.engine.market_server import answer_lookup
from fleet.engine.messages import LookupRequest
from fleet.engine.scoring import score_driver_log
from fleet.engine.simulator import Simulator
from fleet.engine.upper_bound import compute_upper_bounds
from fleet.market.haul_effects import draw_haul_effects
from tests.builders import (
    HOME,
    build_cargo,
    build_driver,
    build_listing,
    build_preference,
    build_random_cargo,
    build_spec,
    run_and_score,
)
from tests.notes.builders import NO_SMELLY_LOADS, build_noted_listing
from tests.policy_fixtures import RANDOM, SCRIPTED
from tests.preferences.reference_scorer import ReferenceScorer

TAKE_FIRST_ROW = {"steps": [(0, "take", 0)]}
DISTANT_PICKUP = (23.1, 113.0)


def test_haul_takes_extra_minutes_costs_money_and_is_fined_for_its_properties():
    effect = {"note_minutes": 90, "note_cost": 40.0, "note_properties": "fragile,smelly"}
    preferences = [build_preference(NO_SMELLY_LOADS, fine=250.0)]
    [(_, plain_score)], [(log, score)] = (
        run_and_score(build_cargo([listing]), SCRIPTED, driver_preferences=preferences, **TAKE_FIRST_ROW)
        for listing in (build_listing(), build_noted_listing("fish in jars", **effect))
    )
    step = log.steps[0]
    assert (step["ended"], step["extra_minutes"], step["extra_cost_yuan"]) == (390, 90, 40)
    assert decode_properties(step["properties"]) == ("fragile", "smelly")
    assert (plain_score.fines, score.fines) == (0, 250)
    assert score.net == pytest.approx(plain_score.net - 40 - 250)


def test_cancelled_load_ends_at_the_pickup_and_costs_only_the_drive():
    listing = build_noted_listing("unsure", pickup=DISTANT_PICKUP, note_cancellation=1.0, note_cost=40.0)
    [(log, score)] = run_and_score(build_cargo([listing]), SCRIPTED, steps=[(0, "take", 0)] * 2)
    assert log.steps["outcome"][:2].tolist() == [Outcome.CANCELLED, Outcome.GONE]
    assert log.steps[["ended", "to_lat"]][0].item() == (12, DISTANT_PICKUP[0])
    assert score.net == pytest.approx(-11.12 * 1.5)


def test_late_truck_misses_the_window_of_a_cancelled_load():
    listing = build_noted_listing("unsure", pickup=DISTANT_PICKUP, opens=0, closes=5, note_cancellation=1.0)
    [(log, _)] = run_and_score(build_cargo([listing]), SCRIPTED, **TAKE_FIRST_ROW)
    assert log.steps["outcome"][0] == Outcome.MISSED


def test_cancellation_depends_on_the_seed_and_the_id_but_not_on_the_row():
    cargo = build_cargo([build_noted_listing("unsure", note_cancellation=0.3)] * 2000)
    reversed_cargo = Cargo.from_table(cargo.table.take(np.arange(2000)[::-1]))
    is_cancelled = draw_haul_effects(cargo, 1)["is_cancelled"]
    assert is_cancelled.mean() == pytest.approx(0.3, abs=0.04)
    assert (draw_haul_effects(reversed_cargo, 1)["is_cancelled"][::-1] == is_cancelled).all()
    assert (draw_haul_effects(cargo, 2)["is_cancelled"] != is_cancelled).any()


@pytest.mark.parametrize(
    "effect",
    [{"note_minutes": 5}, {"note_cost": 5.0}, {"note_cancellation": 1.0}, {"note_properties": "dirty"}],
)
def test_scorer_rejects_a_log_that_omits_an_effect(effect):
    plain_cargo, cargo = (build_cargo([build_noted_listing("a note", **each)]) for each in ({}, effect))
    [(log, _)] = run_and_score(plain_cargo, SCRIPTED, **TAKE_FIRST_ROW)
    context, effects = build_spec(cargo, [], "").context, draw_haul_effects(cargo, 0)
    score = score_driver_log(log.steps, build_driver(), (), cargo.listings, context, effects=effects)
    assert score.validation_error == "step 1 is wrong about the effect of the listing's note"


def test_policy_inputs_are_the_same_whatever_the_effects():
    def collect_policy_inputs(**effect):
        cargo = build_cargo([build_noted_listing("a note", **effect)])
        records = answer_lookup(cargo, LookupRequest(0, 0, (0,)), None)
        spec = build_spec(cargo, [build_driver()], SCRIPTED)
        return cargo.listings.tobytes(), records, pickle.dumps(spec.context)

    effect = dict(zip(NOTE_EFFECT_COLUMNS, (60, 20.0, 0.5, "dirty"), strict=True))
    assert collect_policy_inputs(**effect) == collect_policy_inputs()


def test_disclosed_effect_is_the_mean_over_the_listings_with_a_text():
    listings = [
        build_noted_listing("slow", note_minutes=60, note_properties="dirty"),
        build_noted_listing("slow", note_minutes=120, note_properties="dirty,smelly"),
        build_noted_listing("slow", note_minutes=None, note_properties=""),
    ]
    context = build_spec(build_cargo(listings), [], "", world={"notes": "disclosed"}).context
    effect = context.disclosed_notes[context.vocabulary.notes.index("slow")]
    assert (effect["minutes"], decode_properties(effect["properties"])) == (60, ("dirty",))


def test_contest_world_refuses_effects():
    with pytest.raises(FleetError, match="use world=private"):
        build_spec(
            build_cargo([build_noted_listing("slow", note_minutes=5)]), [], "", world={"kind": "contest"}
        )


def test_upper_bound_counts_costs_and_minutes():
    listings = [
        build_noted_listing("fee", drop=HOME, note_cost=100.0),
        build_noted_listing("too slow to end in the run", drop=HOME, note_minutes=DAY_MINUTES),
    ]
    assert compute_upper_bounds(build_cargo(listings), [build_driver()], WorldSettings(), DAY_MINUTES) == [
        400
    ]


@pytest.mark.parametrize("world", [{}, {"kind": "private"}, {"regulation": "eu"}], ids=str)
def test_inline_engine_equals_the_sequential_simulator(world):
    cargo, rng = build_random_cargo(3, 600, 2), np.random.default_rng(3)
    choices = [0, 45, 600], [0.0, 30.0], [0.0, 0.6], ["", "smelly"]
    table = cargo.table
    for name, values in zip(NOTE_EFFECT_COLUMNS, choices, strict=True):
        column = pa.array(rng.choice(values, len(table)))
        table = table.append_column(name, column.dictionary_encode() if name == "note_properties" else column)
    cargo, drivers = Cargo.from_table(table, cargo.start), list(map(build_driver, range(12)))
    spec, effects = build_spec(cargo, drivers, RANDOM, world=world, seed=5), draw_haul_effects(cargo, 5)
    simulator, (logs, _) = Simulator(spec, cargo), run_inline(spec, cargo)
    simulator.run()
    preference = build_preference(NO_SMELLY_LOADS, fine=100.0)
    for driver, log in zip(drivers, logs, strict=True):
        assert log.steps.tolist() == simulator.logs[log.driver_index].steps.tolist()
        score = score_driver_log(
            log.steps, driver, [preference], cargo.listings, spec.context, effects=effects
        )
        assert score.validation_error is None
        reference = ReferenceScorer(preference.ground_truth.rules[0], log.steps, cargo, spec.context.clock)
        assert score.fines == 100 * reference.count_violations()
    steps = np.concatenate([log.steps for log in logs])
    assert Outcome.CANCELLED in steps["outcome"] and steps["extra_minutes"].any()
