"""Commission, pricing, ranking and users' files."""

import re
from pathlib import Path

import numpy as np
import pytest

from fleet.core.errors import FleetError, RunAbortedError
from fleet.domain.actions import Wait
from fleet.engine.scoring import score_driver_log
from fleet.market.intervention_settings import InterventionSettings
from fleet.market.settings import PlatformSettings
from fleet.policies.policy import Policy
from tests.builders import HOME, build_cargo, build_driver, build_listing, build_random_cargo, build_spec
from tests.market.platform_runs import run_platform
from tests.policy_fixtures import SCRIPTED

FAR_AWAY = (26.0, 113.0)
MONEY_KEYS = "shipper_payments", "subsidy_cost", "driver_fares", "platform_revenue"


class RecordingPolicy(Policy):
    """Searches once for two listings, and notes them with the fares that a lookup gives."""

    async def decide(self):
        listings = await self.view.search(k=2)
        for listing, record in zip(listings, await self.view.records(listings["row"]), strict=True):
            self.view.note(
                "seen", {"row": listing["row"], "fares": (listing["price_yuan"], record["price_yuan"])}
            )
        return Wait(100_000)


def list_seen(cargo, **platform):
    [log] = run_platform(cargo, policy=f"{__name__}:RecordingPolicy", platform=platform).logs
    return log.tables["seen"].rows


def write_file(directory, source):
    path = directory / "mechanism.py"
    path.write_text(f"from fleet.market.mechanisms import *\n{source}")
    return str(path)


@pytest.mark.parametrize(
    ("intervention", "expected_amounts"),
    [
        (None, [900, 0, 720, 180]),
        ({"kind": "subsidy", "rate": 0.1, "yuan": 5, "cities": "all"}, [900, 55, 775, 180]),
        ({"kind": "subsidy", "rate": 0.1, "unit": "driver", "share": 1}, [900, 50, 770, 180]),
        ({"kind": "subsidy", "rate": 0.1, "unit": "driver", "share": 0}, [900, 0, 720, 180]),
        ({"kind": "commission", "rate": 0.1, "cities": "all"}, [900, 0, 670, 230]),
        (
            {"kind": "platform", "platform": {"commission": 0.5}, "cities": "all", "hours": 0},
            [900, 0, 450, 450],
        ),
        (
            {"kind": "platform", "platform": {"commission": 0.5}, "cities": "all", "hours": 1},
            [900, 0, 720, 180],
        ),
    ],
)
def test_payment_is_divided_between_driver_and_platform(intervention, expected_amounts):
    platform = {"commission": 0.2, "hour_multipliers": {0: 1.5, 1: 9}, "place_multipliers": {"Aton": 1.2}}
    run = run_platform(build_cargo([build_listing()]), platform=platform, intervention=intervention)
    assert [run.figures[key] for key in MONEY_KEYS] == expected_amounts
    assert run.gross == expected_amounts[2]


def test_search_and_lookup_show_the_fare_after_commission():
    assert list_seen(build_cargo([build_listing()]), commission=0.1) == [{"row": 0, "fares": (450, 450)}]


def test_scorer_rejects_a_fare_that_the_platform_did_not_set():
    cargo, driver = build_cargo([build_listing()]), build_driver()
    arguments = (
        run_platform(cargo).steps,
        driver,
        (),
        cargo.listings,
        build_spec(cargo, [driver], "greedy").context,
    )
    score = score_driver_log(*arguments, lambda rows, minutes: np.full(len(rows), 450.0))
    assert score.validation_error.startswith("step 1 ")


def test_surge_follows_each_zones_open_listings_and_idle_trucks():
    listings = [build_listing(pickup) for pickup in (HOME, FAR_AWAY) for _ in range(15)]
    listings += [build_listing(pickup, created=30) for pickup in (HOME, FAR_AWAY, (20.0, 113.0))]
    run = run_platform(
        build_cargo(listings),
        [build_driver(index) for index in range(3)],
        SCRIPTED,
        steps=[(1, "wait", 5000)],
        platform={"pricing": "surge", "surge_sensitivity": 0.5, "max_surge": 3.5},
    )
    assert run.state.price_multipliers.tolist() == [1] * 30 + [(16 / 4) ** 0.5, 3.5, 1]


@pytest.mark.parametrize(
    ("platform", "expected_rows"),
    [
        ({"ranking": "nearest"}, [0, 1]),
        ({"ranking": "net"}, [3, 2]),
        ({"ranking": "net", "candidates": 3}, [2, 0]),
        ({"ranking": "urgent"}, [2, 3]),
    ],
)
def test_ranking_selects_and_orders_results(platform, expected_rows):
    fields = [{}, {"price_yuan": 5000.0, "trucks": "9.6", "removed": 50}]
    fields += [{"price_yuan": 700.0, "removed": 100}, {"price_yuan": 900.0, "removed": 200}]
    cargo = build_cargo([build_listing((23 + row / 100, 113), **item) for row, item in enumerate(fields)])
    assert [item["row"] for item in list_seen(cargo, **platform)] == expected_rows


def test_documented_mechanisms_run_from_one_file(tmp_path):
    page = (Path(__file__).parents[2] / "docs/platform.md").read_text("utf-8")
    path = write_file(tmp_path, re.search(r"```python\n(.*?)```", page, re.DOTALL)[1])
    platform = dict.fromkeys(["commission", "pricing", "ranking", "matching"], path)
    run = run_platform(
        build_random_cargo(0, 100, 1),
        [build_driver(index) for index in range(5)],
        days=1,
        platform=platform | {"parameters": {"cap": 7}, "batch_minutes": 30},
        intervention={"kind": "platform", "platform": {"kind": "dispatch"}, "unit": "listing"},
    )
    assert set(run.outcome.settlement.revenues) - {0} == {7}
    assert set(run.state.price_multipliers) == {1, 1.25}
    assert run.state.offers


@pytest.mark.parametrize(
    ("source", "error_class", "message"),
    [
        ("x = (", FleetError, "cannot load the mechanism file"),
        ("", FleetError, "must name one Pricing subclass, but names 0"),
        ("class A(Pricing): pass", FleetError, "needs a method get_multipliers"),
        ("class A(Pricing):\n def get_multipliers(*_): return 1 / 0", RunAbortedError, "Zero.*line 3"),
        (
            "class A(Pricing):\n def get_multipliers(*_): return [1, 2]",
            RunAbortedError,
            "must return 1 numbers",
        ),
        ("class A(Pricing):\n def get_multipliers(*_): return -1", RunAbortedError, "invalid value -1"),
        ("class A(Pricing):\n def get_multipliers(*_): pass", RunAbortedError, "invalid value nan"),
    ],
)
def test_faulty_file_gives_a_clear_error(tmp_path, source, error_class, message):
    with pytest.raises(error_class, match=message):
        run_platform(build_cargo([build_listing()]), platform={"pricing": write_file(tmp_path, source)})


@pytest.mark.parametrize(
    ("settings_class", "options", "message"),
    [
        (PlatformSettings, {"commission": "15"}, "0.1 is 10%"),
        (PlatformSettings, {"pricing": "surg"}, "did you mean surge"),
        (InterventionSettings, {"kind": "platform"}, "takes intervention.platform.KEY"),
        (InterventionSettings, {"kind": "demand", "unit": "driver"}, "needs unit=city or unit=time"),
        (
            InterventionSettings,
            {"kind": "platform", "platform": {"pricing": "surge"}, "unit": "driver"},
            "cannot vary",
        ),
    ],
)
def test_invalid_options_are_rejected(settings_class, options, message):
    with pytest.raises(FleetError, match=message):
        settings_class.validate_input(options)


def test_platform_needs_a_shared_market():
    with pytest.raises(FleetError, match="need world=shared, not world=private"):
        run_platform(build_cargo([build_listing()]), platform={"commission": 0.1}, world={"kind": "private"})
