"""The keyword reader of notes and preferences."""

import random

import pytest

from fleet.domain.notes import NoteEffect
from fleet.generators.notes import load_phrasings
from fleet.policies.note_keywords import read_note, read_preference


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("WAIT 2.5 HRS AT DOOR 7", NoteEffect(minutes=150)),
        ("卸货等一个半小时", NoteEffect(minutes=90)),
        ("call 25 min before, no overnight", NoteEffect()),
        ("18吨，过磅费８０元自理", NoteEffect(cost=80)),
        ("lumper $1,100 reimbursed", NoteEffect()),
        ("lumper $1,100 not reimbursed", NoteEffect(cost=1100)),
        ("不臭，但是易碎，经常撤单", NoteEffect(cancellation=0.6, properties=("fragile",))),
        ("", NoteEffect()),
    ],
)
def test_note_is_read_with_negations_and_numbers(text, expected):
    assert read_note(text) == expected


def test_preference_refuses_only_properties_that_it_does_not_accept():
    assert read_preference("Mud is fine, but nothing flammable") == ("hazardous",)


def test_vocabulary_covers_most_training_notes():
    rng = random.Random(0)
    notes = [item.render_text(rng) for item in load_phrasings("train") if item.kind == "note"]
    assert sum(read_note(text) == effect for text, effect in notes) > 0.9 * len(notes)
