import pytest

from fleet.domain.records import Outcome
from fleet.engine.scoring import score_driver_log
from tests.builders import build_cargo, build_driver, build_listing, build_spec, run_and_score
from tests.policy_fixtures import SCRIPTED

CARGO = build_cargo([build_listing((23.1, 113), removed=50, opens=0, closes=100)])
STEPS = [(0, "wait", 10), (0, "take", 0), (0, "move", 23, 113)]


@pytest.mark.parametrize(
    ("step_index", "field", "value", "expected_error"),
    [
        (1, "began", 9, "step 2 does not begin when"),
        (1, "from_lat", 23.1, "step 2 does not begin where"),
        (1, "acted", 60, "step 2 claims a listing that is not on the board"),
        (1, "outcome", Outcome.MISSED, "step 2 is wrong about the load window"),
        (1, "ended", 300, "step 2 ends at the wrong time"),
        (0, "to_lng", 114, "step 1 ends in the wrong place"),
        (2, "deadhead_km", 1, "step 3 states the wrong distance"),
        (1, "price_yuan", 9999, "step 2 names a listing that is not in the cargo"),
    ],
)
def test_altered_step_scores_zero(step_index, field, value, expected_error):
    [(log, original_score)] = run_and_score(CARGO, SCRIPTED, steps=STEPS)
    (log.steps["listing"] if field == "price_yuan" else log.steps)[field][step_index] = value
    score = score_driver_log(log.steps, build_driver(), (), CARGO.listings, build_spec(CARGO, [], "").context)
    assert original_score.net > 0
    assert score.validation_error.startswith(expected_error)
    assert score.net == 0
