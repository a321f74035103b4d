"""Generated notes, and the notes and effects in users' files."""

from random import Random

import numpy as np
import pytest

from fleet.core.errors import FleetError
from fleet.domain.notes import NoteEffect, decode_properties
from fleet.domain.world_settings import WorldSettings
from fleet.generators.notes import load_phrasings, read_phrasings
from fleet.io.options import CargoSettings, DriverSettings
from fleet.io.sources import generate_drivers, load_cargo, load_note_pool, select_preferences
from fleet.io.writing import write_cargo

PHRASINGS_HEADER = "kind\tfamily\tlanguage\ttext\tminutes\tcost\tcancellation\tproperties\n"
SETTINGS = CargoSettings(per_day=3000, notes=0.5, phrasings="train", note_texts=200)
FILE_HEADER = (
    "Origin,Destination,Pickup Date,Rate,Comments,Note Minutes,Note Cost,Note Cancellation,Note Properties\n"
)


@pytest.fixture(scope="module")
def cargo():
    return load_cargo(SETTINGS, None, 1, 7)


def load_file(tmp_path, *note_cells, **settings):
    rows = [f'"Dallas, TX","Austin, TX",2026-03-02 08:00,$900,{cells}\n' for cells in note_cells]
    (path := tmp_path / "loads.csv").write_text(FILE_HEADER + "".join(rows))
    return load_cargo(CargoSettings(path=str(path), **settings), None, 1, 0)


def test_phrasing_renders_its_slot_into_its_effect(tmp_path):
    path = tmp_path / "own.tsv"
    path.write_text(PHRASINGS_HEADER + 'note\tq\ten\t"maybe" {hours}h queue\tslot\t25\t30\tdirty,fragile\n')
    text, effect = read_phrasings(path)[0].render_text(Random(1))
    assert (text, effect) == ('"maybe" 3h queue', NoteEffect(180, 25, 0.3, ("fragile", "dirty")))


def test_phrasing_with_no_slot_for_its_effect_is_refused(tmp_path):
    (path := tmp_path / "own.tsv").write_text(PHRASINGS_HEADER + "note\tfee\ten\ta fee\t0\tslot\t0\t\n")
    with pytest.raises(FleetError, match=r"own.tsv, line 2: cost=slot needs \{amount\}"):
        read_phrasings(path)


def test_splits_share_no_family_and_no_text():
    splits = [load_phrasings(split) for split in ("train", "validation", "test")]
    for field in ("family", "text"):
        sets = [{getattr(phrasing, field) for phrasing in phrasings} for phrasings in splits]
        assert sum(map(len, sets)) == len(set.union(*sets))


def test_listings_draw_notes_from_the_pool_in_both_languages_and_half_are_harmless(cargo):
    pool = {note.text: note for note in load_note_pool(SETTINGS)}
    has_note, effects = cargo.listings["notes"] > 0, cargo.read_note_effects()
    notes = [pool[cargo.vocabulary.notes[number]] for number in cargo.listings["notes"][has_note]]
    assert (len(pool), has_note.mean()) == (200, pytest.approx(0.5, abs=0.04))
    assert np.mean([note.effect == NoteEffect() for note in notes]) == pytest.approx(0.5, abs=0.05)
    assert np.mean([note.phrasing.language == "zh" for note in notes]) == pytest.approx(0.5, abs=0.05)
    stored = [NoteEffect(*amounts, decode_properties(mask)) for *amounts, mask in effects[has_note].tolist()]
    assert stored == [note.effect for note in notes]


def test_notes_raise_only_the_fares_of_loads_with_effects_and_do_not_depend_on_days(cargo):
    plain = load_cargo(CargoSettings(per_day=3000), None, 1, 7)
    effects, premiums = cargo.read_note_effects(), cargo.listings["price_yuan"] - plain.listings["price_yuan"]
    assert ((premiums > 0) == (effects["minutes"] + effects["cost_yuan"] + effects["properties"] > 0)).all()
    longer = load_cargo(SETTINGS, None, 2, 7)
    assert longer.table[: len(cargo.table)].to_pylist() == cargo.table.to_pylist()


def test_generated_drivers_gain_one_preference_about_properties(cargo):
    plain = load_cargo(CargoSettings(per_day=3000), None, 1, 7)
    drivers, plain_drivers = (
        generate_drivers(12, 7, each, SETTINGS, WorldSettings()) for each in (cargo, plain)
    )
    assert [len(driver.preferences) - 1 for driver in drivers] == [
        len(each.preferences) for each in plain_drivers
    ]
    refused_by_text = {item.text: set(item.properties) for item in load_phrasings("train")}
    selected = select_preferences(drivers, DriverSettings(preferences="judgement"))
    records = [record for driver in selected for record in driver.preferences]
    assert 6 <= len(records) <= 12
    for record in records:
        assert set(record.rule[0].orders.properties) == refused_by_text[record.content]
        assert record.penalty_amount > 0


@pytest.mark.parametrize("suffix", [".jsonl", ".csv", ".parquet"])
def test_written_file_has_the_same_notes_and_effects(cargo, tmp_path, suffix):
    write_cargo(cargo.table, path := tmp_path / f"cargo{suffix}")
    read = load_cargo(CargoSettings(path=str(path)), cargo.start, 1, 7)
    assert read.vocabulary.notes == cargo.vocabulary.notes
    assert (read.listings[["notes", "price_yuan"]] == cargo.listings[["notes", "price_yuan"]]).all()
    assert (read.read_note_effects() == cargo.read_note_effects()).all()


def test_file_states_effects_with_units_and_empty_cells(tmp_path):
    cargo = load_file(
        tmp_path, 'hides,90 min,$120,30%,"Smelly, dirty"', "call ahead,,,,n/a", ",15,0,0.5,fragile"
    )
    assert cargo.read_note_effects().tolist() == [(90, 120, 0.3, 6), (0, 0, 0, 0), (15, 0, 0.5, 1)]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ("a,-5,,,", "Note Minutes.*is not from 0 to"),
        ("a,soon,,,", "Note Minutes.*not a number"),
        ("a,,-20,,", "Note Cost.*is negative"),
        ("a,,€20,,", "convert them to one currency"),
        ("a,,,30,", "Note Cancellation.*such as 0.3 or 30%"),
        ("a,,,,heavy", "Note Properties.*other than fragile, smelly, dirty, hazardous"),
    ],
)
def test_invalid_effect_is_refused(tmp_path, cells, message):
    with pytest.raises(FleetError, match=message):
        load_file(tmp_path, cells)


def test_file_gets_generated_notes_only_if_its_own_are_omitted(tmp_path):
    with pytest.raises(FleetError, match="has its own") as error:
        load_file(tmp_path, "a,5,,,", notes=1)
    columns = dict.fromkeys(["notes", "note_minutes", "note_cost", "note_cancellation", "note_properties"])
    assert ",".join(f"{name}:null" for name in columns) in str(error.value)
    cargo = load_file(tmp_path, *["a,5,,,"] * 20, notes=1, columns=columns)
    assert cargo.listings["notes"].all() and "a" not in cargo.vocabulary.notes
    assert (cargo.listings["price_yuan"] == 900).all()
