import numpy as np
import pytest

from fleet.domain.records import Outcome
from fleet.engine.market_outcome import ListingStatus
from fleet.geo.coordinates import get_haversine_km
from tests.builders import build_cargo, build_driver, build_listing, build_random_cargo
from tests.market.platform_runs import run_arguments, run_platform
from tests.policy_fixtures import RANDOM, SCRIPTED


def list_statuses(run):
    return [ListingStatus(status).name.lower() for status in run.outcome.statuses]


@pytest.mark.parametrize("world", ["shared", "private"])
def test_each_unfilled_listing_has_its_reason(world):
    cases = [
        ("hauled", build_listing()),
        ("passed_over", build_listing(removed=100)),
        ("no_truck_in_reach", build_listing(created=50, removed=100)),
        ("no_truck_in_reach", build_listing(trucks="9.6")),
        ("no_truck_in_reach", build_listing((25, 113), opens=0, closes=60)),
        ("refused", build_listing(created=301, removed=400)),
        ("never_seen", build_listing(created=350, removed=400)),
        ("missed_window", build_listing(created=402, opens=402, closes=410)),
        ("open_at_end", build_listing(created=2000, removed=3000)),
        ("open_at_end", build_listing(created=2700, removed=2800)),
        ("outside_run", build_listing(created=2880, removed=3000)),
    ]
    steps = [(1, "take", 0), (1, "wait", 100), (0, "take", 7)]
    cargo = build_cargo([listing for _, listing in cases])
    run = run_platform(cargo, policy=SCRIPTED, steps=steps, world={"kind": world})
    merged_reasons = ("passed_over", "refused", "never_seen") if world == "private" else ()
    assert list_statuses(run) == ["not_taken" if reason in merged_reasons else reason for reason, _ in cases]
    assert [run.figures[key] for key in ("listings", "hauled", "match_minutes_mean", "empty_share")] == [
        10,
        1,
        1,
        0.5,
    ]


def test_reach_matches_a_scan_of_every_step():
    cargo, drivers = build_random_cargo(2, 400, 1, life=120), [build_driver(index) for index in range(6)]
    run = run_platform(cargo, drivers, RANDOM, days=1)
    steps, is_seen = run.steps, run.state.first_seen_minutes < 10_000
    is_idle = np.isin(steps["outcome"], [Outcome.WAITED, Outcome.REPOSITIONED])
    free_until, statuses = np.where(is_idle, steps["ended"] - 1, steps["acted"]), list_statuses(run)
    reasons = {"no_truck_in_reach", "never_seen", "passed_over", "refused"}
    assert reasons <= set(statuses)
    for listing, status in zip(cargo.listings, statuses, strict=True):
        km = get_haversine_km(
            steps["from_lat"], steps["from_lng"], listing["pickup_lat"], listing["pickup_lng"]
        )
        departures = np.maximum(steps["began"], listing["created"])
        is_in_reach = (departures <= np.minimum(free_until, listing["removed"])) & (
            departures + km <= listing["closes"]
        )
        is_in_reach &= km * drivers[0].cost_per_km <= listing["price_yuan"]
        is_in_reach &= listing["opens"] <= listing["closes"] and cargo.vocabulary.trucks[
            listing["trucks"]
        ] != (6.8,)
        expected = "refused" if (is_in_reach & is_idle).any() else "passed_over"
        expected = expected if is_seen[listing["row"]] else "never_seen"
        assert status not in reasons or status == (expected if is_in_reach.any() else "no_truck_in_reach")


def test_income_distribution_and_undefined_figures():
    drivers = [build_driver(index, cost_per_km=0) for index in range(4)]
    figures = run_platform(build_cargo([build_listing()]), drivers, days=1).figures
    assert [figures[f"income_{name}"] for name in ("mean", "median", "p90", "gini")] == [125, 0, 350, 0.75]
    figures = run_platform(build_cargo([build_listing(created=5000, removed=5001)]), days=1).figures
    assert [figures[key] for key in ("fill_rate", "match_minutes_p90", "empty_share", "income_gini")] == [
        None
    ] * 4


def test_stored_tables_add_up_to_the_summary(tmp_path):
    options = (
        "days=2 cargo.per_day=300 drivers.count=12 policy=greedy engine=inline shippers=responsive"
        " platform.commission=0.1 platform.hour_multipliers={9:2} intervention=subsidy"
        " intervention.unit=driver intervention.from_day=2"
    )
    run = run_arguments(tmp_path / "run", options)
    figures, hours, listings = run.summary["market"], run.table("market_hours"), run.table("market_listings")
    counts = figures["unfilled"] | {name: figures[name] for name in ("hauled", "priced_out")}
    assert min(figures["priced_out"], figures["subsidy_cost"], counts["cancelled"]) > 0
    for status, count in counts.items():
        assert sum(hours[status].to_pylist()) == listings["status"].to_pylist().count(status) == count
    for column, key in {
        "payment": "shipper_payments",
        "subsidy": "subsidy_cost",
        "revenue": "platform_revenue",
    }.items():
        for table in (hours, listings):
            assert sum(table[f"{column}_yuan"].to_pylist()) == pytest.approx(figures[key])
    assert figures["driver_fares"] == pytest.approx(run.summary["gross"])

    treated_ids = {row["driver_id"] for row in run.table("market_drivers").to_pylist() if row["treated"]}
    assert {row["driver_id"] for row in listings.to_pylist() if row["subsidy_yuan"]} <= treated_ids
    is_counted = [row["created"] >= 0 and row["status"] != "priced_out" for row in listings.to_pylist()]
    assert sum(run.table("panel")["listings"].to_pylist()) == sum(is_counted)
