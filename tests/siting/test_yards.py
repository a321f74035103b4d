"""The selection of yards, and their trial on held-out cargo."""

import json
from datetime import date, datetime
from itertools import chain

import numpy as np
import pyarrow as pa
import pytest
from pyarrow.parquet import write_table

from fleet.core.errors import FleetError
from fleet.domain.cargo import CARGO_SCHEMA, Cargo
from fleet.domain.clock import DAY_MINUTES
from fleet.io.options import CargoSettings
from fleet.io.sources import load_cargo
from fleet.scenario.options import Scenario
from fleet.siting.yard_selection import find_busiest_districts, select_yards
from fleet.siting.yard_simulation import YardSettings
from sims.cli import main
from sims.workflows.yard_trial import CargoSplit, estimate_mean


def build_listings(count, lat, price_yuan, drop_lat=None, origin="north", haul_minutes=700):
    """Return `count` identical listings that are live for one morning."""
    listing = {
        "created": datetime(2026, 3, 1),
        "removed": datetime(2026, 3, 1, 11),
        **{"category": "steel", "origin": origin, "destination": "", "trucks": ""},
        **{"pickup_lat": lat, "pickup_lng": 113, "drop_lat": drop_lat or lat, "drop_lng": 113.01},
        **{"haul_minutes": haul_minutes, "price_yuan": price_yuan},
    }
    return [listing] * count


def build_cargo(*listing_groups):
    rows = [listing | {"cargo_id": str(index)} for index, listing in enumerate(chain(*listing_groups))]
    return Cargo.from_table(pa.Table.from_pylist(rows, CARGO_SCHEMA))


def get_cargo_ids(cargo):
    return set(cargo.table["cargo_id"].to_pylist())


def test_select_yards_prefers_feasible_round_trips_to_listing_count():
    too_far = build_listings(200, 20, 900, drop_lat=30)
    too_slow = build_listings(100, 23, 900, haul_minutes=DAY_MINUTES)
    cargo = build_cargo(too_far, too_slow, build_listings(20, 26, 400, origin="south"))
    [yard] = select_yards(cargo, 1, YardSettings())
    assert (yard.lat, yard.round_trips_per_day) == pytest.approx((26, 20), abs=0.01)
    assert yard.daily_yuan == pytest.approx(400, abs=5)
    assert find_busiest_districts(cargo, 2) == [(20, 113), (26, 113)]


def test_select_yards_accounts_for_competition_between_yards():
    cargo = build_cargo(build_listings(4, 23, 1000), build_listings(1, 23.05, 1), build_listings(4, 37, 900))
    yards = select_yards(cargo, 2, YardSettings(drivers_per_yard=4), spacing_km=0)
    assert [round(yard.lat) for yard in yards] == [23, 37]


def test_select_yards_rejects_cargo_without_round_trips():
    with pytest.raises(FleetError, match="only 0 bases"):
        select_yards(build_cargo(build_listings(9, 23, 900, haul_minutes=DAY_MINUTES)), 1, YardSettings())


def test_estimate_mean_gives_students_t_interval():
    assert estimate_mean(np.array([1.0, 2, 3])).interval == pytest.approx((2 - 2.484, 2 + 2.484), abs=1e-3)


def test_trial_markets_are_disjoint_from_history(tmp_path):
    cargo = load_cargo(CargoSettings(per_day=300), date(2026, 5, 1), 6, 0)
    write_table(cargo.table, tmp_path / "cargo.parquet")
    scenario = Scenario(cargo=CargoSettings(path=str(tmp_path / "cargo.parquet")))
    split = CargoSplit(scenario, cargo, trial_days=7)
    first_ids, second_ids = (get_cargo_ids(market) for _, market in split.generate_markets(2))
    assert split.trial_days == 3
    assert first_ids != second_ids
    assert len(first_ids) > 600
    assert not (first_ids | second_ids) & get_cargo_ids(split.history)


def test_yards_command_uses_cargo_of_stored_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "drivers.csv").write_text("driver_id,current_lat,current_lng\nD1,31.2,121.4\n")
    scenario = "cargo=yangtze", "cargo.per_day=2000", "days=2", "drivers.path=drivers.csv"
    assert main(["run", *scenario, "policy=greedy", "engine=inline", "out=run"]) == 0
    assert main(["site", "yards", "run=run", "seeds=0", "k=2", "out=yards"]) == 0
    yards = json.loads((tmp_path / "yards/yards.json").read_bytes())
    assert [yard["lat"] > 28 for yard in yards] == [True, True]


@pytest.mark.slow
def test_recommended_yards_beat_random_yards_with_few_fines(tmp_path):
    assert main(["site", "yards", "cargo.per_day=4000", "seeds=4", f"out={tmp_path}"]) == 0
    arms = json.loads((tmp_path / "trial.json").read_bytes())["arms"]
    assert arms["recommended"]["net"]["mean"] > max(arms["random"]["net"]["mean"], 0)
    assert arms["recommended"]["fines"] < 100
